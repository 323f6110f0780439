"""The number of clusters for the methods that need it before they start."""

from collections.abc import Sequence

import numpy as np

from fastmvc._backend.executor import Executor
from fastmvc._continual.constraints import Priors
from fastmvc._continual.coordinates import Stream, fit_view
from fastmvc._fastmvc.algorithm import Sketching
from fastmvc._input.intake import View
from fastmvc._input.sample_index import Roster
from fastmvc._preprocessing.reduction import prepare
from fastmvc._solvers.neighbors import EXACT_SAMPLES


def score_counts_on_sample(
    views: Sequence[View], scalings: Sequence[str], seed: int, executor: Executor
) -> np.ndarray:
    """FastMVC's rows (k, score), from a sample of the rows."""
    roster, rows = Roster().admit(views)
    method, stream = Sketching(), Stream.start(seed, roster, Priors(), EXACT_SAMPLES)
    for view, at, scaling in zip(views, rows, scalings, strict=True):
        stream = fit_view(stream, prepare(view, executor), at, method, scaling, executor)[0]
    return method.score_counts(stream, executor)
