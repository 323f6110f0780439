"""The 29 labeled sets on which accuracy is averaged, and their scores."""

import csv
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix

from benchmarks.cases.methods import SEEDS, ari, model, n_classes
from benchmarks.data import (
    BENCHMARK_NAMES,
    UNKNOWN,
    Labeled,
    data_folder,
    load_benchmark,
    load_suite,
)

GROUPS = {
    "classic": BENCHMARK_NAMES,
    "cells": (
        *("asap_adt_4batch", "cbmc_rna", "pbmc_3chem", "rnamix_celseq2", "rosmap"),
        *("snare_cortex", "teaseq", "teaseq_adt"),
    ),
    "text": ("agnews", "banking77", "clinc150", "googlenews", "stackoverflow", "tweet89"),
}
SETS = [name for names in GROUPS.values() for name in names]
MEASURES = ("ARI, k given", "F1, k given", "ARI, no k", "F1, no k", "Best F1 at any level")


@cache
def load_set(name: str) -> Labeled:
    return load_benchmark(name) if name in BENCHMARK_NAMES else load_suite(name)[:2]


def f1_table(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The F1 score of each class, in rows, with each cluster, in per cent."""
    table = contingency_matrix(truth[truth != UNKNOWN], labels[truth != UNKNOWN])
    return 200 * table / (table.sum(1)[:, None] + table.sum(0))


def matched_f1(truth: np.ndarray, labels: np.ndarray) -> float:
    """The classes' mean F1 when each has at most one cluster. A rare one counts as much as any."""
    table = f1_table(truth, labels)
    return float(table[linear_sum_assignment(-table)].sum() / len(table))


def measure(name: str, seeds: tuple[int, ...] = SEEDS) -> np.ndarray:
    """FastMVC's `MEASURES`, and the number of clusters that it finds, averaged over the seeds."""
    (views, truth), runs = load_set(name), []
    for seed in seeds:
        fitted = model("FastMVC", n_classes(truth), seed).fit(views)
        # Below 200 clusters the memory does not depend on k, so this is a fresh fit's result.
        given, found = fitted.labels_, fitted.recluster("auto").labels_
        best = np.max([f1_table(truth, level).max(1) for level in fitted.levels_], 0).mean()
        scores = [score(truth, labels) for labels in (given, found) for score in (ari, matched_f1)]
        runs.append([*scores, best, fitted.n_clusters_])
    return np.mean(runs, 0)


def best_peer(name: str, k_given: bool, score: str) -> float:
    """The highest recorded score of a peer on this set (suite/peers.tsv)."""
    lines = (data_folder() / "suite" / "peers.tsv").read_text().splitlines()
    rows = (row for row in csv.DictReader(lines, delimiter="\t") if row["set"] == name)
    return max(float(row[score]) for row in rows if row["method"].endswith("no k") != k_given)
