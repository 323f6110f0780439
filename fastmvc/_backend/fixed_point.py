"""Rows as 16-bit integers, with which a search or a product is twice as quick as in float32."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import aligned, padded
from fastmvc._backend.blocks import block_rows, row_blocks, weighted_blocks
from fastmvc._backend.threads import parallel_map
from fastmvc._kernels.fixed_point import FULL, UNIT, closest_rows, round_rows, rounded_product
from fastmvc._kernels.simd import LANES

_SEARCH_WORK = 2**28


@dataclass(frozen=True)
class Groups:
    """Queries that share their candidates. A row (a, b, c, d) of `bounds` says that queries[a:b]
    meet candidates[c:d]. Each query is in one group."""

    queries: np.ndarray
    candidates: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(
        cls, queries: np.ndarray, starts: np.ndarray, candidates: np.ndarray, offsets: np.ndarray
    ) -> Groups:
        """From where each group's queries and candidates begin, with their ends last."""
        bounds = np.column_stack([starts[:-1], starts[1:], offsets[:-1], offsets[1:]])
        return cls(queries, candidates, bounds)

    @classmethod
    def all_pairs(cls, queries: np.ndarray, candidates: np.ndarray) -> Groups:
        size = int(np.clip(len(queries) // 2, 1, 16 * LANES))
        spans = row_blocks(len(queries), size + -size % LANES)
        bounds = [(span.start, span.stop, 0, len(candidates)) for span in spans]
        return cls(queries, candidates, np.array(bounds))


@dataclass(frozen=True)
class FixedPointRows:
    """`pairs` and `bias` as the kernels take them. One more row, the last, is far from all."""

    pairs: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray) -> FixedPointRows:
        n_rows, width = points.shape
        pairs = aligned(n_rows + 1, (width + 1) // 2, np.int32)
        bias = np.full((n_rows + 1, 1), -4 * UNIT**2, np.int32)

        def step(span: slice) -> None:
            block = np.ascontiguousarray(points[span], np.float32)
            round_rows(block, pairs[span].view(np.int16), bias[span])

        parallel_map(step, row_blocks(n_rows, 4 * block_rows(width)))
        return cls(pairs, bias)

    def farther(self, penalties: np.ndarray) -> FixedPointRows:
        """With `penalties`, from 0 to 1, added to half of each row's squared distances."""
        bias = self.bias.copy()
        bias[:-1, 0] -= (penalties * UNIT**2).astype(np.int32)
        return FixedPointRows(self.pairs, bias)

    def closest(
        self,
        groups: Groups,
        n_best: int,
        floor: float = -1.5,
        among: FixedPointRows | None = None,
    ) -> np.ndarray:
        """For each query, its closest candidates with a cosine above `floor`: closest first, and
        padded with −1. The candidates are rows of `among`, or else other rows of these."""
        other, width = among or self, self.pairs.shape[1]
        found = np.empty((len(groups.queries), n_best), np.int32)
        queries = self.pairs, self.bias, groups.queries.astype(np.int32, copy=False)
        candidates = other.pairs, other.bias, groups.candidates.astype(np.int32, copy=False)
        settings = among is None, int((1 - floor) * UNIT**2)

        def step(span: slice) -> None:
            scratch = padded(width + 4 + 2 * n_best, LANES, np.int32)
            closest_rows(*queries, *candidates, bounds[span], *settings, scratch, found)

        bounds = groups.bounds.astype(np.int64, copy=False)
        work = (bounds[:, 1] - bounds[:, 0]) * (bounds[:, 3] - bounds[:, 2]) * (2 * width + 32)
        parallel_map(step, weighted_blocks(work, _SEARCH_WORK))
        return found


@dataclass(frozen=True)
class FixedPointMatrix:
    """The right factor of products. An entry's error is about 10⁻⁵ of the lengths of its row and
    column, multiplied."""

    pairs: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> FixedPointMatrix:
        steps = np.linalg.norm(matrix.astype(np.float64), axis=0) / FULL
        integers = np.rint(matrix / np.where(steps > 0, steps, 1))
        pairs = padded((len(matrix) + 1) // 2, len(steps), np.int32)
        halves = pairs.view(np.int16)[:, : 2 * len(steps)]
        halves[:, ::2], halves[: len(matrix) // 2, 1::2] = integers[::2], integers[1::2]
        return cls(pairs, steps.astype(np.float32))

    def product(self, rows: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """rows @ self − offset, for float32 rows in C order."""
        out = np.empty((len(rows), len(offset)), np.float32)
        scratch = (np.zeros((7, width), np.int32) for width in self.pairs.shape)
        rounded_product(rows, self.pairs, self.steps, offset, *scratch, out)
        return out
