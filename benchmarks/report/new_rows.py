"""Texts fed in ten parts, topics that come late, and a model that only predicts."""

import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases.methods import ari
from benchmarks.data import load_suite
from benchmarks.report.parts import Header, Parts, Size, decimals
from fastmvc import FastMVC, load

SETS = "tweet89", "agnews", "banking77", "googlenews", "stackoverflow", "clinc150"


def _fed(n_clusters: Any, views: list[Any], parts: list[np.ndarray]) -> list[np.ndarray]:
    """The labels after each part."""
    model = FastMVC(n_clusters, random_state=0)
    return [model.partial_fit([view[rows] for view in views]).labels_ for rows in parts]


def in_parts(name: str, is_given: bool) -> list[Any]:
    views, truth, _ = load_suite(name)
    n_clusters = truth.max() + 1 if is_given else "auto"
    steps = _fed(n_clusters, views, np.array_split(np.arange(len(truth)), 10))
    kept = min(np.mean(new[: len(old)] == old) for old, new in pairwise(steps))
    whole = FastMVC(n_clusters, random_state=0).fit_predict(views)
    return [name, n_clusters, *decimals([ari(truth, whole), ari(truth, steps[-1]), 100 * kept])]


def late_topics(name: str) -> list[Any]:
    views, truth, _ = load_suite(name)
    is_late = truth % 5 == 0
    parts = np.array_split(np.flatnonzero(~is_late), 10)
    parts[-1] = np.append(parts[-1], np.flatnonzero(is_late))
    *_, before, after = _fed("auto", views, parts)
    shares = (
        np.mean(after[-is_late.sum() :] > before.max()),
        np.mean(after[: len(before)] == before),
    )
    return [name, before.max() + 1, after.max() + 1, *decimals(100 * np.array(shares))]


def serving(name: str, is_given: bool) -> list[Any]:
    views, truth, _ = load_suite(name)
    model = FastMVC(truth.max() + 1 if is_given else "auto", random_state=0).fit(views)
    with tempfile.TemporaryDirectory() as folder:
        path, sizes = Path(folder) / "model", []
        for samples in True, False:
            model.save(path, samples=samples)
            sizes.append(path.stat().st_size / 1e6)
        same = np.mean(load(path).predict(views) == model.labels_)
    return [name, model.n_clusters, *decimals([*sizes, 100 * same], 2)]


def run(size: Size) -> Parts:
    sets = SETS[:1] if size.quick else SETS
    yield Header(["Ten parts", "k", "ARI, one fit", "ARI, in parts", "Least kept in a step (%)"])
    yield from (in_parts(name, is_given) for is_given in (True, False) for name in sets)
    yield Header(
        ["A fifth of the topics last", "k before", "k after", "In new clusters (%)", "Kept (%)"]
    )
    yield late_topics(sets[-1])
    yield Header(["Model file", "k", "Whole (MB)", "Without samples (MB)", "Same labels (%)"])
    yield from (serving(sets[-1], is_given) for is_given in (True, False))
