"""Which batch each sample belongs to."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np

from fastmvc._backend.rows import pad_rows
from fastmvc._input.ids import as_ids, check_unique, locate
from fastmvc._input.intake import View, as_view
from fastmvc._input.markers import Partition
from fastmvc._input.sample_index import SampleIndex


@dataclass(frozen=True)
class Batches:
    """The batches' `names`, and for each sample the number of its own."""

    names: np.ndarray = field(default_factory=lambda: np.empty(0, str))
    numbers: np.ndarray = field(default_factory=lambda: np.arange(0))

    def joined(self, given: Any, index: SampleIndex, start: int = 0) -> Batches:
        """With what the user has `given` for the samples of `index`, which follow `start` others.

        New names come after the earlier ones. A sample that has none must have had one.
        """
        classes, codes = _checked(given, index)
        names = list(dict.fromkeys([*self.names.tolist(), *classes]))
        number = {name: number for number, name in enumerate(names)}
        new = np.array([*(number[name] for name in classes), -1])[codes]
        numbers = pad_rows(self.numbers, start + index.n_samples, -1).copy()
        numbers[start:][new >= 0] = new[new >= 0]
        if len(lacking := np.flatnonzero(numbers[start:] < 0)):
            first = lacking[0] if index.ids is None else index.ids[lacking[0]]
            raise ValueError(
                f"batch has no name for {len(lacking):,} sample(s), such as {first.item()!r}: "
                "in a model with batches, every sample needs one"
            )
        return Batches(np.array(names), numbers)

    def check_sizes(self) -> None:
        if (n_batches := len(np.unique(self.numbers))) > max(len(self.numbers) / 3, 2):
            raise ValueError(
                f"batch has {n_batches:,} names for {len(self.numbers):,} samples: it must name "
                "groups of samples, such as donors or sites"
            )


def of_view(given: Any, view: View) -> Any:
    """Names that have no IDs, and are as many as a view's rows, with the IDs of those rows."""
    given = np.full(view.n_rows, given) if _is_one_name(given) else given
    if given is None or view.ids is None or np.shape(given) != (view.n_rows,):
        return given
    return (
        given if as_view("batch", Partition(given)).ids is not None else Partition(given, view.ids)
    )


def _is_one_name(given: Any) -> bool:
    return np.isscalar(given) or isinstance(given, date)


def _checked(given: Any, index: SampleIndex) -> tuple[list[str], np.ndarray]:
    """The names, and each sample's position among them or −1."""
    if given is None:
        return [], np.full(index.n_samples, -1)
    if _is_one_name(given):
        return as_ids([given]).astype(str).tolist(), np.full(index.n_samples, 0)
    view = as_view("batch", given if isinstance(given, Partition) else Partition(given))
    if view.classes is None:
        raise ValueError(f"batch must be one name for each sample, not of shape {view.data.shape}")
    codes, (rows, columns) = np.full(view.n_rows + 1, -1), view.data.nonzero()
    codes[rows] = columns
    if view.ids is not None and (index.ids is not None or index.numbered):
        check_unique("batch", view.ids)
        rows = locate(view.ids, np.arange(index.n_samples) if index.ids is None else index.ids)
    elif view.n_rows != index.n_samples:
        raise ValueError(f"batch has {view.n_rows} entries for {index.n_samples} samples")
    else:
        rows = np.arange(view.n_rows)
    # By first appearance, so that the result does not depend on how the batches are named.
    used = codes[rows][np.sort(np.unique(codes[rows], return_index=True)[1])]
    used, position = used[used >= 0], np.full(len(view.classes) + 1, -1)
    position[used] = np.arange(len(used))
    return view.classes[used].astype(str).tolist(), position[codes[rows]]
