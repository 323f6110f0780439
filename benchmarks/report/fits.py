"""One method's time, scores and memory on one input."""

from dataclasses import astuple, dataclass
from functools import partial
from statistics import fmean, median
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


def typical(fits: list[Fit]) -> Fit:
    """Over the seeds: the median time, the mean scores and the highest peak."""
    seconds, accuracies, nmis, peaks = zip(*map(astuple, fits), strict=True)
    peak = None if None in peaks else max(peaks)
    return Fit(median(seconds), fmean(accuracies), fmean(nmis), peak)


def _fit_with_memory(name: str, data: Labeled, seed: int) -> Fit:
    action = clustering(name, data, seed=seed)
    n_bytes, (seconds, labels) = added_peak(partial(timed, action, 1))
    if seconds < 1:
        seconds = min(seconds, timed(action, 2)[0])
    return Fit(seconds, accuracy(data[1], labels), nmi(data[1], labels), n_bytes)


def _fits_with_memory(name: str, n_samples: int, seeds: tuple[int, ...]) -> list[Fit]:
    warm_up(name)
    data = synthetic(n_samples)
    return [_fit_with_memory(name, data, seed) for seed in seeds]


def fresh_fits(name: str, n_samples: int, seeds: tuple[int, ...] = (0,)) -> list[Fit]:
    """On the synthetic input in a new process, with the peak memory beyond the input."""
    return in_fresh_process(_fits_with_memory, name, n_samples, seeds)
