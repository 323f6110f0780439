"""The lattice on which ratings, categories and rounded measurements lie."""

import numpy as np

from fastmvc._backend.arrays import squared_norms
from fastmvc._backend.blocks import Block, stack
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.scalers import DenseScaler, as_dense

# Among this many rows, a discrete column takes at most this many values. A gap of this many
# standard deviations is no step, but leads to outliers.
LATTICE_ROWS, _MOST_VALUES, _WIDEST_GAP = 256, 32, 8
_MOST_STEPS = 64


def lattice_steps(projection: Projection, sample: list[Block]) -> np.ndarray:
    """For each scaled column of few values, how a step to its next value moves the components."""
    scaler = projection.scaler
    if not isinstance(scaler, DenseScaler) or scaler.by_total or not scaler.lift:
        return np.zeros((0, projection.width), np.float32)
    rows = as_dense(stack(sample))
    scores = np.sort(scaler.scores(rows), 0)
    gaps = np.diff(scores, axis=0)
    n_gaps = np.count_nonzero(gaps > 0, 0)
    is_discrete = (n_gaps > 0) & (n_gaps < min(_MOST_VALUES, len(rows) / 2))
    columns = np.flatnonzero(is_discrete & (gaps.max(0, initial=0) < _WIDEST_GAP * scores.std(0)))
    usual = np.array([_usual_gap(column) for column in scores.T[columns]])
    scaled, present = scaler(rows)
    shrinkage = scaled[:, -1].sum() / max(present.sum(), 1) / scaler.lift
    lengths = (shrinkage * usual).astype(np.float32)
    return longest(lengths[:, None] * projection.components[columns])


def _usual_gap(column: np.ndarray) -> float:
    """The median gap, weighted by the rows on its emptier side. Logarithms make gaps unequal."""
    values, counts = np.unique(column, return_counts=True)
    weights = np.minimum(counts[:-1], counts[1:])
    return float(np.quantile(np.diff(values), 0.5, method="inverted_cdf", weights=weights))


def longest(steps: np.ndarray) -> np.ndarray:
    return steps[np.argsort(-squared_norms(steps), kind="stable")[:_MOST_STEPS]]
