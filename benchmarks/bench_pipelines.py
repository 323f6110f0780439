"""Describing clusters, and the input of pipelines: one matrix, list columns, lacking features."""

import warnings

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.data import synthetic
from benchmarks.measure import added_peak
from fastmvc import FastMVC, Features, describe

SIZES = [2_000, 200_000]


def _counts(truth, width=20_000, length=50):
    """Sparse counts in which each class prefers its own tenth of the columns."""
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(len(truth)), length)
    columns = (truth[rows] * (width // 10) + rng.geometric(20 / width, len(rows))) % width
    return sp.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(truth), width))


class _Case:
    params = [SIZES, ["dense", "sparse"]]
    param_names = ["n_samples", "storage"]
    number, repeat, rounds, warmup_time = 1, (1, 3, 10.0), 1, 0

    def setup(self, n_samples, storage):
        views, truth = synthetic(n_samples)
        matrix = views[0] if storage == "dense" else _counts(truth)
        names = np.char.add("f", np.arange(matrix.shape[1]).astype(str))
        self.views = [Features(matrix, feature_names=names)]
        self.query = [Features(matrix[:, 5:], feature_names=names[5:])]
        self.model = FastMVC(10, max_samples=5000, random_state=0).fit(self.views)


class Describe(_Case):
    def time_describe(self, *_):
        describe(self.model, self.views)

    def track_added_peak(self, *_):
        return added_peak(lambda: describe(self.model, self.views))[0]

    track_added_peak.unit = "bytes"


class LackingFeatures(_Case):
    def time_predict(self, *_):
        with warnings.catch_warnings(action="ignore"):
            self.model.predict(self.query)


class OneMatrix:
    params = [SIZES, ["array", "series"]]
    param_names = ["n_samples", "container"]

    def setup(self, n_samples, container):
        views = synthetic(n_samples)[0]
        joined, widths = np.hstack(views), [view.shape[1] for view in views]
        self.model = FastMVC(10, view_widths=widths, random_state=0).fit(joined[: SIZES[0]])
        self.joined = joined if container == "array" else pd.Series(list(joined))

    def time_predict(self, *_):
        self.model.predict(self.joined)
