"""Views together with their sample IDs, feature names and labels."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._input.markers import Features, Marked


@dataclass(eq=False)
class Dataset:
    """What `read_views` found. An estimator's `fit` takes it as it is.

    Attributes
    ----------
    views : dict
        The views by name, each with one row for every sample. An absent sample is a row of NaN,
        or an empty row in a sparse view.
    labels : ndarray of shape (n_samples,) or None
        Integers or text. If any is missing, the array holds objects and those are None.
    sample_ids : ndarray of str, of shape (n_samples,), or None
        The union of the views' IDs, in the order first seen.
    feature_names : dict
        The names of the columns, for each view that has them.
    notes : list of str
        What was inferred or left out.
    files : list of Path
        Every file that was read.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmvc import read_views
    >>> rng = np.random.default_rng(0)
    >>> np.savez("study.npz", image=rng.random((50, 8)), text=rng.random((50, 3)))
    >>> dataset = read_views("study.npz")
    >>> {name: view.shape for name, view in dataset.views.items()}
    {'image': (50, 8), 'text': (50, 3)}
    """

    views: dict[str, Any] = field(repr=False)
    labels: np.ndarray | None = None
    sample_ids: np.ndarray | None = None
    feature_names: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def marked_views(self) -> dict[str, Marked]:
        """The views with their IDs and column names attached: what `fit(dataset)` takes.

        Returns
        -------
        dict
        """
        return {
            name: type(view)(view.data, self.sample_ids)
            if isinstance(view, Marked)
            else Features(view, self.sample_ids, self.feature_names.get(name))
            for name, view in self.views.items()
        }
