"""One method's time, scores and memory on one input."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from benchmarks.cases.methods import accuracy, clustering, nmi, warm_up
from benchmarks.data import Labeled, synthetic
from benchmarks.measure import added_peak, in_fresh_process, timed


@dataclass(frozen=True)
class Fit:
    seconds: float
    accuracy: float
    nmi: float
    added_bytes: int | None = None


def fit(name: str, data: Labeled, repeats: int = 3, budget: float = 1.5, **options: Any) -> Fit:
    seconds, labels = timed(clustering(name, data, **options), repeats, budget)
    return Fit(seconds, accuracy(data[1], labels), nmi(data[1], labels))


def _fit_with_memory(name: str, n_samples: int) -> Fit:
    warm_up(name)
    data = synthetic(n_samples)
    action = clustering(name, data)
    n_bytes, (seconds, labels) = added_peak(partial(timed, action, 1))
    if seconds < 1:
        seconds = min(seconds, timed(action, 2)[0])
    return Fit(seconds, accuracy(data[1], labels), nmi(data[1], labels), n_bytes)


def fresh_fit(name: str, n_samples: int) -> Fit:
    """On the synthetic input in a new process, with the peak memory beyond the input."""
    return in_fresh_process(_fit_with_memory, name, n_samples)
