"""Views that scikit-learn's tools can split by sample."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastmvc._backend.blocks import is_dask
from fastmvc._input.intake import Name, View, as_view, entries
from fastmvc._input.markers import Features, Graph, Kernel, Marked
from fastmvc._input.rearranged import rearrange
from fastmvc._input.sample_index import SampleIndex


class Views:
    """Views whose length and indexing count samples, for `GridSearchCV` and `train_test_split`.

    Those tools would split a plain list by view. Every estimator takes the result.

    Parameters
    ----------
    views : list, tuple or dict
        Features or partitions, with the same samples in the same order.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.model_selection import train_test_split
    >>> from fastmvc import Views
    >>> train, test = train_test_split(Views([np.eye(100, 5), np.eye(100, 8)]), test_size=20)
    >>> len(train), len(test)
    (80, 20)
    """

    def __init__(self, views: Any) -> None:
        self._views = [as_view(name, view) for name, view in entries(views)]
        if not self._views:
            raise ValueError("no views were given")
        for view in SampleIndex().align(self._views)[1]:
            in_order = isinstance(view.positions, slice)
            if not in_order or view.kind in (Kernel, Graph):
                cause = "is a kernel or a graph" if in_order else "has other sample IDs or order"
                raise ValueError(f"view {view.name!r} cannot be split by position: it {cause}")

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __len__(self) -> int:
        return self._views[0].n_rows

    def __getitem__(self, rows: Any) -> Views:
        rows = rows[0] if isinstance(rows, tuple) else rows
        rows = [rows] if isinstance(rows, Integral) else rows
        part = object.__new__(Views)
        part._views = [
            replace(
                view, data=_take(view.data, rows), ids=None if view.ids is None else view.ids[rows]
            )
            for view in self._views
        ]
        return part

    def marked_views(self) -> dict[Name, Marked]:
        """The views by name, as the estimators take them.

        Returns
        -------
        dict
        """
        return {view.name: _marked(view) for view in self._views}


def _take(data: Any, rows: Any) -> Any:
    if isinstance(data, np.ndarray) or issparse(data) or is_dask(data):
        return data[rows]
    return rearrange(data, False, np.arange(data.shape[0])[rows])


def _marked(view: View) -> Marked:
    if view.kind is Features:
        return Features(view.data, view.ids, view.columns)
    if view.classes is None:
        return view.kind(view.data, view.ids)
    labels = np.full(view.n_rows, None)
    samples, codes = view.data.nonzero()
    labels[samples] = view.classes[codes]
    return view.kind(labels, view.ids)
