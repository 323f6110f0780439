"""The estimators and the peers, side by side."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.cases.methods import (
    ALL_ROWS,
    ESTIMATORS,
    KMEANS,
    PEERS,
    SAMPLED_SPECTRAL,
    SPECTRAL,
    warm_up,
)
from benchmarks.data import Labeled, load_benchmark, load_fashion
from benchmarks.report import pictures
from benchmarks.report.fits import Fit, fit, fresh_fit
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures, gigabytes, times


def _table(
    title: str,
    names: list[str],
    measure: Callable[[str], Fit],
    results: dict[str, dict[str, Fit]],
    peers: tuple[str, str] = (SPECTRAL, KMEANS),
) -> Parts:
    fits = results[title] = {name: measure(name) for name in peers}
    has_memory = fits[SPECTRAL].added_bytes is not None
    columns = ["Seconds", f"Speed against {peers[0]}", f"Against {peers[1]}", "Accuracy (%)", "NMI"]
    yield Header([title, *columns, *["Peak beyond the input (GB)"] * has_memory])
    for name in names:
        own = fits[name] = fits.get(name) or measure(name)
        speeds = (fits[peer].seconds / own.seconds for peer in peers)
        ratios = [BLANK if speed == 1 else times(speed) for speed in speeds]
        row = [name, figures(own.seconds), *ratios, f"{own.accuracy:.1f}", f"{own.nmi:.3f}"]
        yield [*row, gigabytes(own.added_bytes)] if has_memory else row


def _summed(sets: list[Labeled], name: str) -> Fit:
    fits = [fit(name, data, 2, 0.3) for data in sets]
    scores = np.mean([(one.accuracy, one.nmi) for one in fits], 0)
    return Fit(sum(one.seconds for one in fits), *scores)


def run(size: Size) -> Parts:
    views, truth = load_fashion()
    n_fashion, n_synthetic, results = size(len(truth)), size(1_000_000), {}
    fashion = [view[:n_fashion] for view in views], truth[:n_fashion]
    sets = [load_benchmark(name) for name in size.sets]
    # evoc takes long to compile, and is too slow for a million samples.
    fast_peers = [name for name in PEERS if name != "evoc"]
    names = [*ESTIMATORS, *(fast_peers if size.quick else PEERS)]
    names.remove(SAMPLED_SPECTRAL)  # On these inputs the sample is every row.
    for name in names:
        warm_up(name)
    yield from _table(
        f"Fashion-MNIST, {n_fashion:,}", names, partial(fit, data=fashion, budget=5), results
    )
    yield from _table(f"{len(sets)} benchmark sets, summed", names, partial(_summed, sets), results)
    yield from _table(
        f"Synthetic, {n_synthetic:,}",
        [*ESTIMATORS, *ALL_ROWS, *fast_peers],
        partial(fresh_fit, n_samples=n_synthetic),
        results,
        (SAMPLED_SPECTRAL, SPECTRAL),
    )
    yield pictures.tradeoff(results)
