"""Telling a view's signal from its noise, without labels and without the other views."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fastmvc._backend.arrays import (
    center_rows,
    distinct_rows,
    lift_rows,
    multiply,
    squared_norms,
)
from fastmvc._backend.assign import most_similar
from fastmvc._backend.rows import sample_rows
from fastmvc._preprocessing.projection import Noise, Projection
from fastmvc._preprocessing.scalers import DenseScaler
from fastmvc._solvers.algebra import principal_axes

# Even a direction that looks like noise keeps this share of its variance. Among very many rows it
# keeps more, since they hold clusters too rare to raise a variance: as much as the view's own share
# of signal, for each so many rows.
_LEAST_SIGNAL, _MOST_HIDDEN, _HIDING_ROWS = 0.1, 0.5, 25_000
# A direction that has 1/_SATURATION of the view's signal gets half of the most that one can.
_SATURATION = 10
# The directions within this ratio of the first are kept, and a few more; or else this many for
# each that has signal, since rare clusters hide in the next ones.
_COMPARABLE, _SPARE, _HIDDEN = 20, 8, 4
_TAIL_ROWS = 6
_PROBES, _CANDIDATES = 128, 8192
# A smooth density that is not Gaussian has about this squared clumping.
_BY_CHANCE = 0.06
_LIFT, _MAX_LIFT, _FLAT, _MAX_FLAT = 16.0, 4.0, 75, 2.5


@dataclass(frozen=True)
class Signal:
    """(components − mean) @ `denoising` is where neighbors are sought, and has these `variances`.

    The same with `embedding` is what the sketch takes in, and `share` of that is signal. `total`
    is the sum of the directions' shares.
    """

    mean: np.ndarray
    denoising: np.ndarray
    variances: np.ndarray
    embedding: np.ndarray
    share: float
    total: float


def lift_for(variances: np.ndarray) -> float:
    """The constant that joins each row before it gets unit length.

    It is next to nothing where many directions matter, so that rows are compared by angle. Where
    one or two do, it is large, and the angles are Euclidean distances. So too among few directions
    of like variance, where a small cluster may stand out by its length alone.
    """
    if not (top := variances.max(initial=0)):
        return 0.0
    share = top / variances.sum()
    flatness = min((_FLAT / share / len(variances) ** 2) ** 2, _MAX_FLAT)
    return float(np.clip(_LIFT * share**2, flatness, _MAX_LIFT) * top**0.5)


def lift_of(points: np.ndarray) -> float:
    """`lift_for` centered rows whose columns are their principal axes."""
    return lift_for(squared_norms(points.T) / len(points))


def find_signal(
    points: np.ndarray,
    present: np.ndarray,
    projection: Projection,
    edge: float,
    rng: np.random.Generator,
) -> Signal:
    """`points` are the components, and are centered in place. Noise has variances up to `edge`."""
    mean, covariance = center_rows(points, present)
    without_lift = np.eye(len(mean))
    if isinstance(projection.scaler, DenseScaler) and projection.scaler.lift:
        without_lift -= np.outer(projection.components[-1], projection.components[-1])
    deviations, axes = principal_axes(without_lift @ covariance @ without_lift)
    axes, variances = (
        (without_lift @ axes)[:, deviations > 1e-6],
        deviations[deviations > 1e-6] ** 2,
    )

    shares, tails = np.maximum(1 - edge / variances, 0), np.ones(len(variances))
    if isinstance(projection.scaler, DenseScaler) and (bulk := shares < _LEAST_SIGNAL).any():
        rows = np.flatnonzero(present)
        sample = multiply(points[rows[sample_rows(len(rows), _CANDIDATES, rng)]], axes)
        shares = np.maximum(shares, _bulk_clumping(sample, variances, bulk, rng) ** 2 - _BY_CHANCE)
        tails = _tail_weights(sample, variances)
    rest = _rest_of_noise(variances / (edge or np.inf), projection.noise, present.sum())
    credited = np.maximum(shares, 1 - rest * edge / variances)
    total = max(variances.sum(), projection.noise.variance * projection.noise.n_columns)
    least = variances @ shares / (total or 1) * present.sum() / _HIDING_ROWS
    signal = variances * np.maximum(shares, np.clip(least, _LEAST_SIGNAL, _MOST_HIDDEN))
    n_comparable = np.count_nonzero(signal * _COMPARABLE > (tails * signal).max(initial=0))
    kept = slice(max(n_comparable + _SPARE, _HIDDEN * np.count_nonzero(shares)))
    saturated = (signal / (signal + signal.sum() / _SATURATION))[kept]
    return Signal(
        mean,
        (axes * np.sqrt(signal / variances))[:, kept],
        signal[kept],
        axes[:, kept] * np.sqrt(saturated / variances[kept]),
        float(saturated @ credited[kept] / (saturated.sum() or 1)),
        float(shares.sum()),
    )


def _rest_of_noise(strengths: np.ndarray, noise: Noise, n_rows: int) -> float:
    """The share of the view's variance that is left without the excess of its strong directions.

    `strengths` are variances over the noise's edge. Among few columns that excess is a large part,
    and the view would look noisier than it is.
    """
    excess = strengths[strengths > 1] * noise.edge(n_rows) / (noise.variance or 1) - 1
    return float(np.clip(1 - excess.sum() / (noise.n_columns or 1), 0, 1))


def _tail_weights(sample: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """By what factor, from 1 up, each column's variance understates its farthest rows.

    A rare cluster adds little variance to its direction, however far off it lies, and many
    directions of noise beside it would hide it.
    """
    if len(sample) < 4 * _TAIL_ROWS:
        return np.ones(len(variances))
    squares = np.partition(np.square(sample.T, order="C"), -_TAIL_ROWS)[:, -_TAIL_ROWS]
    gaussian = variances * NormalDist().inv_cdf(_TAIL_ROWS / 2 / len(sample)) ** 2
    return np.maximum(squares / gaussian, 1)


def _bulk_clumping(
    sample: np.ndarray, variances: np.ndarray, bulk: np.ndarray, rng: np.random.Generator
) -> float:
    """The `clumping` against Gaussian `bulk` columns.

    Clusters in one or two columns, or more clusters than columns, raise no variance above the rest.
    """
    sample = sample[rng.permutation(distinct_rows(sample)[0])]
    gaussian, lift = sample.copy(), 2 * variances[0] ** 0.5
    noise = rng.standard_normal((len(sample), np.count_nonzero(bulk)), np.float32)
    gaussian[:, bulk] = noise * np.sqrt(variances[bulk], dtype=np.float32)
    return clumping(lift_rows(sample, lift), lift_rows(gaussian, lift), _PROBES)


def clumping(points: np.ndarray, reference: np.ndarray, n_probes: int) -> float:
    """From 0 to 1, how much nearer the first rows' neighbors are than in the `reference`.

    Both have unit rows, of which none repeats another.
    """
    if len(points) < 3:
        return 0.0

    def log_distance(rows: np.ndarray) -> float:
        second = most_similar(rows[:n_probes], rows, 2, own=0)[:, -1]
        return float(np.log(squared_norms(rows[:n_probes] - rows[second]) + 1e-14).mean())

    return float(max(1 - np.exp(log_distance(points) - log_distance(reference)), 0))
