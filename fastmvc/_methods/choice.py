"""The number of clusters for the methods that need it before they start."""

from collections.abc import Sequence

import numpy as np

from fastmvc._execution.executor import Executor
from fastmvc._methods.priors import Priors
from fastmvc._methods.sketching import Sketching
from fastmvc._methods.stream import Stream, fit_view
from fastmvc._solvers.neighbors import EXACT_SAMPLES
from fastmvc._views.intake import View
from fastmvc._views.reduction import prepare
from fastmvc._views.roster import Roster


def score_counts_on_sample(
    views: Sequence[View], scalings: Sequence[str], seed: int, executor: Executor
) -> np.ndarray:
    """FastMVC's rows (k, score), from a sample of the rows."""
    roster, rows = Roster().admit(views)
    method, stream = Sketching(), Stream.start(seed, roster, Priors(), EXACT_SAMPLES)
    for view, at, scaling in zip(views, rows, scalings, strict=True):
        stream = fit_view(stream, prepare(view, executor), at, method, scaling, executor)[0]
    return method.score_counts(stream, executor)
