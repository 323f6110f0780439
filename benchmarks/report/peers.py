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
from benchmarks.peers import sparse_if_counts
from benchmarks.report import pictures
from benchmarks.report.fits import Fit, fit, fresh_fits, typical
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures, gigabytes, spread, times


def _table(
    title: str,
    names: list[str],
    measure: Callable[[str], list[Fit]],
    results: dict[str, dict[str, Fit]],
    peers: tuple[str, str] = (SPECTRAL, KMEANS),
) -> Parts:
    runs = {name: measure(name) for name in peers}
    fits = results[title] = {name: typical(runs[name]) for name in peers}
    has_memory = fits[SPECTRAL].added_bytes is not None
    columns = ["Seconds", f"Speed against {peers[0]}", f"Against {peers[1]}", "Accuracy (%)", "NMI"]
    yield Header([title, *columns, *["Peak beyond the input (GB)"] * has_memory])
    for name in names:
        seeded = runs.get(name) or measure(name)
        own = fits[name] = typical(seeded)
        speeds = (fits[peer].seconds / own.seconds for peer in peers)
        ratios = [BLANK if speed == 1 else times(speed) for speed in speeds]
        scores = spread([one.accuracy for one in seeded]), spread([one.nmi for one in seeded], 3)
        row = [name, figures(own.seconds), *ratios, *scores]
        yield [*row, gigabytes(own.added_bytes)] if has_memory else row


def _summed(sets: list[Labeled], seeds: tuple[int, ...], name: str) -> list[Fit]:
    """For each seed, the sets' total time and mean scores."""
    totals = []
    for seed in seeds:
        fits = [fit(name, data, 1, seed=seed) for data in sets]
        scores = np.mean([(one.accuracy, one.nmi) for one in fits], 0)
        totals.append(Fit(sum(one.seconds for one in fits), *scores))
    return totals


def _synthetic(n_samples: int, seeds: tuple[int, ...], name: str) -> list[Fit]:
    """A graph of all rows takes a minute or more, so it gets one seed."""
    return fresh_fits(name, n_samples, seeds[:1] if name in (*ALL_ROWS, SPECTRAL) else seeds)


def run(size: Size) -> Parts:
    views, truth = load_fashion()
    n_fashion, n_synthetic, results = size(len(truth)), size(1_000_000), {}
    fashion = [view[:n_fashion] for view in views], truth[:n_fashion]
    loaded = map(load_benchmark, size.sets)
    sets = [([sparse_if_counts(view) for view in views], truth) for views, truth in loaded]
    # evoc takes long to compile. It and scikit-learn's k-means are slow on a million samples.
    fast_peers = [name for name in PEERS if name != "evoc"]
    names = [*ESTIMATORS, *(fast_peers if size.quick else PEERS)]
    names.remove(SAMPLED_SPECTRAL)  # On these inputs the sample is every row.
    for name in names:
        warm_up(name)
    yield from _table(
        f"Fashion-MNIST, {n_fashion:,}", names, partial(_summed, [fashion], size.seeds), results
    )
    yield from _table(
        f"{len(sets)} benchmark sets, summed", names, partial(_summed, sets, size.seeds), results
    )
    yield from _table(
        f"Synthetic, {n_synthetic:,}",
        [*ESTIMATORS, *ALL_ROWS, *(name for name in fast_peers if name != KMEANS)],
        partial(_synthetic, n_synthetic, size.seeds),
        results,
        (SAMPLED_SPECTRAL, SPECTRAL),
    )
    yield pictures.tradeoff(results)
