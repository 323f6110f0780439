"""Removing batch effects from coordinates, by an offset for each batch in each soft cluster.

As in Harmony (Korsunsky et al., 2019), clustering and regression on the batch take turns. Here
the clusters harden from round to round, and until they are hard a batch moves as a whole.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastmvc._backend.arrays import lift_rows, normalize_rows, squared_norms
from fastmvc._backend.assign import nearest_distances
from fastmvc._backend.rows import sample_rows
from fastmvc._solvers.kmeans import quantize

_ROWS, _LEAST_ROWS = 8192, 256
_CLUSTERS, _ROWS_PER_CLUSTER = 64, 30
# The softness of each round, over the variance of the unit rows. A large lift makes that small.
_SOFTNESS = (0.3, 0.2, 0.15, 0.12, 0.09, 0.09, 0.09, 0.09)
_HARD = 0.16
_MIX_STEPS = 10


@dataclass(frozen=True)
class Correction:
    """Batch b has the share `shares[b, c]` of its rows around `centers[c]` + `offsets[b, c]`.

    Rows are compared by angle, once the constant `lift` has joined them. A fall in cosine of
    `softness` divides a row's membership of a cluster by e.
    """

    lift: float
    softness: float
    centers: np.ndarray
    shares: np.ndarray
    offsets: np.ndarray

    @classmethod
    def none(cls, lift: float, width: int, n_batches: int) -> Correction:
        """One that leaves these batches where they are."""
        zeros = np.zeros((1 + n_batches, 1, width), np.float32)
        return cls(lift, 1.0, zeros[0], np.ones((n_batches, 1), np.float32), zeros[1:])

    @property
    def overall(self) -> np.ndarray:
        """Each batch's mean offset."""
        return np.einsum("bc,bcd->bd", self.shares, self.offsets)

    @cached_property
    def _directions(self) -> np.ndarray:
        """Where each batch has each cluster, scaled so that a product is a log membership."""
        places = (self.centers + self.offsets).astype(np.float32)
        directions = lift_rows(places.reshape(-1, places.shape[2]), self.lift) / self.softness
        return directions.reshape(*places.shape[:2], -1)

    def __call__(self, coordinates: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """The corrected rows. Without a column of `batches`, each may be of any. Zeros stay."""
        result, is_present = coordinates.copy(), squared_norms(coordinates) > 0
        batches = np.full(len(result), -1) if batches is None else batches.ravel().astype(int)
        points = lift_rows(coordinates, self.lift)
        for batch in np.unique(batches[is_present]) if len(self.shares) else ():
            rows = np.flatnonzero((batches == batch) & is_present)
            own = slice(None) if batch < 0 else slice(batch, batch + 1)
            scores = points[rows] @ np.concatenate(self._directions[own]).T
            scores += np.log(self.shares[own].ravel() + 1e-12)
            result[rows] -= _softmax(scores) @ np.concatenate(self.offsets[own])
        return result

    def extended(self, overall: np.ndarray) -> Correction:
        """With further batches, each of which has one offset in all clusters."""
        offsets = np.repeat(overall[:, None], len(self.centers), 1)
        shares = np.full(offsets.shape[:2], 1 / len(self.centers), np.float32)
        return replace(
            self,
            shares=np.vstack([self.shares, shares]),
            offsets=np.vstack([self.offsets, offsets]),
        )


def rows_by_batch(
    batches: np.ndarray, numbers: range, rng: np.random.Generator
) -> list[np.ndarray]:
    """A sample of the rows of each of the batches `numbers`, enough to estimate its offsets."""
    size = max(_ROWS // len(numbers), _LEAST_ROWS)
    groups = (np.flatnonzero(batches == number) for number in numbers)
    return [rows[sample_rows(len(rows), size, rng)] for rows in groups]


def offset_from(reference: np.ndarray, part: np.ndarray, lift: float) -> np.ndarray:
    """The one offset of a new batch, from some of its rows. It is nil unless it brings them closer.

    They are clustered together with the `reference` points, so that a class which those lack gets
    clusters of its own, and does not draw the batch toward another.
    """
    correction = fit_correction([reference, part], lift, np.random.default_rng(0), is_local=False)
    offset, targets = correction.overall[1] - correction.overall[0], lift_rows(reference, lift)
    part = part[squared_norms(part) > 0]
    before, after = (
        np.sqrt(nearest_distances(lift_rows(rows, lift), targets)).sum()
        for rows in (part, part - offset)
    )
    return offset * (after < before)


def fit_correction(
    parts: list[np.ndarray], lift: float, rng: np.random.Generator, is_local: bool = True
) -> Correction:
    """From some rows of each batch. Unless it `is_local`, a batch moves as a whole to the end."""
    parts = corrected = [part[squared_norms(part) > 0] for part in parts]
    n_rows = np.array([len(part) for part in parts], np.float32)
    n_clusters = int(np.clip(n_rows.sum() // _ROWS_PER_CLUSTER, 1, _CLUSTERS))
    variance = float(lift_rows(np.vstack(parts), lift).var(0).sum()) + 1e-6
    for softness in _SOFTNESS:
        points = lift_rows(np.vstack(corrected), lift)
        directions = normalize_rows(quantize(points, n_clusters, rng))
        memberships = _softmax(points @ (directions.T / (softness * variance)))
        weights = list(map(_by_own_mix, np.split(memberships, n_rows.cumsum(dtype=int)[:-1])))
        counts = np.array([own.sum(0) for own in weights])
        sums = np.array([own.T @ part for own, part in zip(weights, parts, strict=True)])
        centers, offsets = _regress(counts, sums, is_local and softness < _HARD)
        corrected = [x - w @ o for x, w, o in zip(parts, weights, offsets, strict=True)]
    shares = counts / np.maximum(n_rows, 1)[:, None]
    return Correction(lift, softness * variance, centers, shares, offsets)


def _by_own_mix(memberships: np.ndarray) -> np.ndarray:
    """One batch's, with its own mix of the clusters as the prior, by a few steps of EM.

    Else the clusters that a batch lacks would draw its rows toward them.
    """
    prior = np.ones(memberships.shape[1], np.float32)
    for _ in range(_MIX_STEPS):
        prior = prior * (1 / (memberships @ prior) @ memberships) + 1
    return memberships * prior / (memberships @ prior)[:, None]


def _regress(counts: np.ndarray, sums: np.ndarray, is_local: bool) -> tuple[np.ndarray, np.ndarray]:
    """Centers and offsets by ridge regression, from each batch's count and sum in each cluster.

    A batch's overall offset compares it with the others within clusters, so it does not depend on
    the mix of clusters. If they are to be `is_local`, each cluster adds what is left there.
    """
    # The centers are eliminated from the normal equations.
    spread = counts / (counts.sum(0) + 1e-9)
    normal = np.diag(counts.sum(1) + 1) - spread @ counts.T
    overall = np.linalg.solve(normal, sums.sum(1) - spread @ sums.sum(0))[:, None]
    counts, sums = counts[..., None], sums - counts[..., None] * overall
    shrinkage = 1 / (counts + 1)
    centers = (sums * shrinkage).sum(0) / ((counts * shrinkage).sum(0) + 1e-12)
    return centers, overall + (sums - counts * centers) * shrinkage * is_local


def _softmax(scores: np.ndarray) -> np.ndarray:
    scores = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -40))
    return scores / scores.sum(1, keepdims=True)
