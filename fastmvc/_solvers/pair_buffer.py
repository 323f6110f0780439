"""The fixed-size memory of pairs."""

from dataclasses import dataclass

import numpy as np

from fastmvc._backend.blocks import block_rows, row_blocks
from fastmvc._backend.rows import pad_rows
from fastmvc._backend.threads import parallel_map


@dataclass(frozen=True)
class PairBuffer:
    """Each sample's partners, one column to a slot and −1 in an empty one.

    A column holds every sample's partner of one rank from one list: `sources` names the list (a
    view, or a sign), and `depths` says how far down it the column stands, from 0 to 1.
    """

    partners: np.ndarray
    sources: np.ndarray
    depths: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, budget: int) -> PairBuffer:
        partners = np.full((n_samples, budget), -1, np.int32)
        return cls(partners, np.full(budget, -1), np.full(budget, np.inf))

    def grown(self, n_samples: int) -> PairBuffer:
        return PairBuffer(pad_rows(self.partners, n_samples, -1), self.sources, self.depths)

    def columns_of(self, source: int) -> np.ndarray:
        """The columns of one list, from its top."""
        return np.flatnonzero(self.sources == source)

    def merged(
        self, partners: np.ndarray, source: int, worth: np.ndarray | None = None
    ) -> PairBuffer:
        """With one more list. Over the budget, every list gives up its last ranks first; a list
        whose source has a low `worth` gives up more."""
        budget, length = self.partners.shape[1], partners.shape[1]
        sources = np.append(self.sources, np.full(length, source))
        depths = np.append(self.depths, (np.arange(length) + 0.5) / max(length, 1))
        cost = depths if worth is None else depths / np.maximum(worth[sources], 1e-12)
        kept = np.sort(np.argsort(cost, kind="stable")[:budget])
        old, new = kept[kept < budget], kept[kept >= budget] - budget
        merged = np.empty_like(self.partners)

        def gather(span: slice) -> None:
            merged[span, : len(old)] = self.partners[span].take(old, 1)
            merged[span, len(old) :] = partners[span].take(new, 1)

        parallel_map(gather, row_blocks(len(merged), block_rows(budget)))
        return PairBuffer(merged, sources[kept], depths[kept])
