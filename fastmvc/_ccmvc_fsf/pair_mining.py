"""Clustering then sample (section 3.2 of the CCMVC-FSF paper)."""

from math import ceil, sqrt

import numpy as np

from fastmvc._backend.arrays import Sparse, normalize_rows, top_k
from fastmvc._backend.assign import assign
from fastmvc._backend.blocks import row_blocks
from fastmvc._backend.graphs import signed_matrix
from fastmvc._backend.threads import parallel_map
from fastmvc._solvers.kmeans import kmeans
from fastmvc._solvers.pair_buffer import PairBuffer

POSITIVE, NEGATIVE = 5.0, -1.0
"""The weights w_p and −w_n of Eq. 10."""


def pair_counts(
    n_samples: int,
    n_clusters: int,
    n_candidates: int | None,
    n_positive: int | None,
    n_negative: int | None,
) -> tuple[int, int, int]:
    """r, m_p and m_n. The defaults are 2⌈√n⌉, 3k and 5k, with caps that keep the cost linear."""
    per_cluster = min(n_clusters, max(2, min(16, 64_000 // n_samples)))
    n_positive = 3 * per_cluster if n_positive is None else n_positive
    n_negative = 5 * per_cluster if n_negative is None else n_negative
    if n_candidates is None:
        n_candidates = max(min(2 * ceil(sqrt(n_samples)), 256), n_positive, ceil(n_negative / 2))
    return n_candidates, min(n_positive, n_samples - 1), min(n_negative, n_samples - 1)


def mine_pairs(
    partition: np.ndarray, n_clusters: int, counts: tuple[int, int, int], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's positive and negative partners, best first and padded with −1.

    Positives are the m_p nearest of r samples from its own k-means cluster, negatives the m_n
    farthest of 2r from the others. Zero rows take no part. A tile of samples shares one draw:
    each still meets a uniform subset, and the distances become a matrix product.
    """
    n_candidates, n_positive, n_negative = counts
    positives = np.full((len(partition), n_positive), -1, np.int32)
    negatives = np.full((len(partition), n_negative), -1, np.int32)
    points = normalize_rows(partition)
    rows = np.flatnonzero(np.einsum("ij,ij->i", points, points))
    if len(rows) < 2:
        return positives, negatives
    present = points if len(rows) == len(points) else points[rows]
    labels = assign(present, kmeans(present, n_clusters, rng, n_starts=3))
    shuffle = rng.permutation(len(rows))
    rows = rows[shuffle[np.argsort(labels[shuffle], kind="stable")]]
    bounds = np.cumsum([0, *np.bincount(labels)])

    # Small tiles on small input, where a shared draw would otherwise make hubs.
    tile = int(np.clip(min(len(rows) // 64, 2**18 // n_candidates), 16, 256))
    tiles = [
        (start, stop, slice(start + span.start, start + span.stop))
        for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)
        for span in row_blocks(stop - start, tile)
    ]
    seed = int(rng.integers(2**63))

    def mine(batch: slice) -> None:
        draw = np.random.default_rng([seed, batch.start])
        for start, stop, own in tiles[batch]:
            queries, size = points.take(rows[own], 0), stop - start
            inside = start + draw.choice(size, min(n_candidates, size), replace=False)
            scores = queries @ points.take(rows[inside], 0).T
            itself = np.flatnonzero((inside >= own.start) & (inside < own.stop))
            scores[inside[itself] - own.start, itself] = -np.inf
            if n_positive:
                positives[rows[own]] = top_k(scores, rows[inside], n_positive, -2)
            others = len(rows) - size
            if n_negative and others:
                outside = draw.choice(others, min(2 * n_candidates, others), replace=False)
                outside = rows[outside + size * (outside >= start)]
                scores = -queries @ points.take(outside, 0).T
                negatives[rows[own]] = top_k(scores, outside, n_negative, -2)

    parallel_map(mine, row_blocks(len(tiles), max(1, 2**20 // (tile * n_candidates))))
    return positives, negatives


def pair_matrix(buffer: PairBuffer) -> Sparse:
    """W. The buffer's source 0 holds the positive pairs, and 1 the negative ones."""
    used = np.count_nonzero(buffer.sources >= 0)
    partners = (
        buffer.partners if used == len(buffer.sources) else buffer.partners[:, buffer.sources >= 0]
    )
    return signed_matrix(
        partners, buffer.sources[buffer.sources >= 0], np.array([POSITIVE, NEGATIVE])
    )
