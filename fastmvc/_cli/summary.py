"""The account of a run, on standard error."""

import sys
from collections.abc import Mapping, Sequence
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from fastmvc import metrics

_MOST_SIZES = 30


def scores(truth: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": metrics.accuracy(truth, labels),
        "NMI": normalized_mutual_info_score(truth, labels),
        "ARI": adjusted_rand_score(truth, labels),
    }


def in_columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)


class Summary:
    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._clock = perf_counter()
        self._laps: list[str] = []

    def say(self, text: str) -> None:
        if not self._quiet:
            print(text, file=sys.stderr)

    def lap(self, stage: str) -> None:
        began, self._clock = self._clock, perf_counter()
        self._laps.append(f"{stage} {self._clock - began:.2f} s")

    def views(self, given: Mapping[str, Any], model: Any) -> None:
        weights = getattr(model, "view_weights_", None)
        rows = [["View", "Shape", "Scaling", "" if weights is None else "Weight"]]
        for place, (name, scaling) in enumerate(model.scaling_.items()):
            shape = "{:,} x {:,}".format(*given[name].shape) if name in given else "(earlier)"
            weight = "" if weights is None else f"{weights[place]:.2f}"
            rows.append([str(name), shape, scaling, weight])
        self.say(in_columns(rows))

    def clusters(self, model: Any, truth: np.ndarray | None, new: np.ndarray | None = None) -> None:
        """Of the fitted samples, or else of the labels that the model gave to `new` ones."""
        if self._quiet:
            return
        labels = model.labels_ if new is None else new
        unlabelled, *sizes = np.bincount(labels + 1, minlength=model.n_clusters_ + 1).tolist()
        chosen = ", chosen from the data" if new is None and model.k_scores_ else ""
        self.say(f"{type(model).__name__}: {len(labels):,} samples, {len(sizes)} clusters{chosen}")
        if len(sizes) <= _MOST_SIZES:
            self.say(f"Cluster sizes: {' '.join(map(str, sizes))}")
        else:
            self.say(f"Cluster sizes: {min(sizes)} to {max(sizes)}, median {np.median(sizes):.0f}")
        if new is None and len(levels := getattr(model, "levels_", np.empty(0))) > 1:
            self.say(f"Clusters at each level: {' '.join(map(str, levels.max(1) + 1))}")
        if unlabelled:
            self.say(f"{unlabelled:,} sample(s) are absent from every view: their cluster is -1")
        if truth is not None:
            self._scores(truth, labels)
        self.say(f"Time: {', '.join(self._laps)}")

    def _scores(self, truth: np.ndarray, labels: np.ndarray) -> None:
        if truth.dtype == object:
            known = np.array([label is not None for label in truth], bool)
            truth, labels = truth[known].astype(str), labels[known]
        if len(truth):
            found = scores(np.unique(truth, return_inverse=True)[1], labels)
            listed = ", ".join(f"{name} {value:.3f}" for name, value in found.items())
            self.say(f"Scores on {len(truth):,} labelled samples: {listed}")
