"""Accuracy floors on the public data sets, with default settings."""

import numpy as np
import pytest

from benchmarks.data import load_benchmark
from fastmvc import CCMVCFSF, CICAG, FastMVC, read_views
from fastmvc.metrics import accuracy


@pytest.mark.parametrize(("estimator", "floor"), [(FastMVC, 0.72), (CCMVCFSF, 0.60), (CICAG, 0.65)])
def test_mean_accuracy_on_the_benchmark_sets(data_folder, estimator, floor):
    scores = []
    for path in sorted((data_folder / "benchmark").glob("*.mat")):
        views, truth = load_benchmark(path.stem, 0)
        scores.append(
            accuracy(truth, estimator(truth.max() + 1, random_state=0).fit_predict(views))
        )
    assert len(scores) == 15
    assert np.mean(scores) > floor


@pytest.mark.parametrize(
    ("name", "n_clusters", "floor"),
    [("3Sources_416.mat", 6, 0.88), ("tcga_brca", 3, 0.88), ("citeseq", 6, 0.85)],
)
def test_incomplete_views_and_raw_counts(data_folder, name, n_clusters, floor):
    data = read_views(data_folder / "special" / name)
    labels = FastMVC(n_clusters, random_state=0).fit_predict(data)
    known = data.labels.astype(str) != "unknown"
    assert accuracy(data.labels[known], labels[known]) > floor


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_clusters_without_a_tail_are_not_joined_into_a_giant(data_folder, seed):
    views, truth = load_benchmark("ProteinFold", 0)
    labels = FastMVC(27, random_state=seed).fit_predict(views)
    assert np.bincount(labels).max() < len(truth) / 3
