"""The samples that a model knows, and where a new view's rows stand among them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastmvc._input.ids import locate, unite
from fastmvc._input.intake import Name, View

_EARLIER = "(earlier views)"


@dataclass(frozen=True)
class SampleIndex:
    """`numbered`: a data frame with the default index has been seen. `plain`: so has a view
    without IDs. `reordered`: so have two views whose IDs differ in order or number."""

    n_samples: int = 0
    ids: np.ndarray | None = None
    numbered: bool = False
    plain: bool = False
    reordered: bool = False

    def followed_by(self, new: SampleIndex) -> SampleIndex:
        """With further samples. They keep their IDs only if these have some."""
        own, ids = self.ids, None
        if own is None and self.numbered and new.ids is not None and new.ids.dtype.kind != "U":
            own = np.arange(self.n_samples)
        if own is not None:
            if new.ids is None:
                raise ValueError(
                    "the model's samples have IDs, so the new ones need them too: pass data "
                    "frames with an index, or Features(X, sample_ids)"
                )
            if len(known := own[locate(new.ids, own, respell=False) >= 0]):
                raise ValueError(
                    f"the model already has {len(known):,} of these samples, such as "
                    f"{known[0].item()!r}: pass only new ones"
                )
            is_mixed = own.dtype.kind != new.ids.dtype.kind
            ids = np.concatenate(
                [part.astype(str) if is_mixed else part for part in (own, new.ids)]
            )
        return replace(self, n_samples=self.n_samples + new.n_samples, ids=ids)

    def align(self, views: Sequence[View], linked: bool = True) -> tuple[SampleIndex, list[View]]:
        """The index with these views' samples, and the views with their `positions` in it.

        `linked` views must each share a sample with another.
        """
        seen = [(view.name, view.ids, view.numbered, view.n_rows) for view in views]
        if self.n_samples:
            seen.insert(0, (_EARLIER, self.ids, self.numbered, self.n_samples))
        # Beside an integer index, such as a shuffled frame's, 0, 1, 2, … are IDs too.
        integers = any(ids is not None and ids.dtype.kind != "U" for _, ids, _, _ in seen)
        ids_by_view: dict[Name, np.ndarray | None] = {
            name: np.arange(n_rows) if ids is None and numbered and integers else ids
            for name, ids, numbered, n_rows in seen
        }
        union, rows = unite(ids_by_view, {name: n_rows for name, _, _, n_rows in seen}, linked)
        plain = self.plain or any(ids is None for ids in ids_by_view.values())
        if self.numbered and integers and self.ids is None:
            plain = any(ids_by_view[view.name] is None for view in views)
        reordered = self.reordered or any(moved is not None for moved in rows.values())
        if plain and reordered:
            raise ValueError(
                f"view {views[-1].name!r} cannot be matched: some views have no sample IDs and the "
                "IDs of others differ in order or number. Give IDs to every view, for instance "
                "with Features(X, sample_ids)"
            )
        numbered = self.numbered or any(view.numbered for view in views)
        n_samples = seen[0][3] if union is None else len(union)
        aligned = [
            view if (moved := rows[view.name]) is None else replace(view, positions=moved)
            for view in views
        ]
        return SampleIndex(n_samples, union, numbered, plain, reordered), aligned
