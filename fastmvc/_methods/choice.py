"""The number of clusters for the methods that need it before they start."""

from collections.abc import Sequence

import numpy as np

from .._execution.executor import Executor
from .._solvers.neighbors import EXACT_SAMPLES
from .._views.intake import View
from .._views.reduction import prepare
from .._views.roster import Roster
from .priors import Priors
from .sketching import Sketching
from .stream import Stream, fit_view


def score_counts_on_sample(
    views: Sequence[View], scalings: Sequence[str], seed: int, executor: Executor
) -> np.ndarray:
    """FastMVC's rows (k, score), from a sample of the rows."""
    roster, rows = Roster().admit(views)
    method, stream = Sketching(), Stream.start(seed, roster, Priors(), EXACT_SAMPLES)
    for view, at, scaling in zip(views, rows, scalings, strict=True):
        stream = fit_view(stream, prepare(view, executor), at, method, scaling, executor)[0]
    return method.score_counts(stream, executor)
