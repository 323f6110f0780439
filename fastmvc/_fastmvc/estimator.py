"""The recommended estimator."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastmvc._base import parameters
from fastmvc._base.continual import ContinualClusterer
from fastmvc._base.incoming import IncomingViews
from fastmvc._continual.model import ContinualModel
from fastmvc._fastmvc.algorithm import UNKNOWN_CLUSTERS, State, add_view, bytes_per_sample, cluster
from fastmvc._fastmvc.layout import LAYOUT
from fastmvc._input.intake import Name


class FastMVC(ContinualClusterer):
    """Multi-view clustering that needs no tuning, and takes views all at once or one at a time.

    Each view leaves its nearest neighbors in a fixed buffer and its principal components in a
    fixed sketch, and is then dropped. Noise and near copies are recognized without labels.

    Parameters
    ----------
    n_clusters : int or "auto", default=8
        The number of clusters. "auto" chooses it from 2 to 40; see `k_scores_`.
    view_weights : list or dict of float, optional
        Each view's say, in place of the weights that the method would find. A view without an
        entry weighs 1.
    view_widths : list or dict of int, optional
        Cut one matrix into views of these numbers of columns, for tools that pass only one, such
        as a `Pipeline`. A dict also names the views. One width may be −1, for the rest.
    scaling : str, or list or dict of str, default="auto"
        "auto", "tfidf", "counts", "standard", "center" or "none", for all views or for each.
    max_samples : int, "auto" or None, default="auto"
        The graph is built on a uniform sample of at most this many rows, and the others are
        labeled as new samples are. "auto" is max(100,000, 200·k), or all rows if prior knowledge
        comes with the first views. None is all rows.
    random_state : int, Generator or RandomState, optional
        With an int, the labels are the same on every run and for every `n_jobs`.
    n_jobs : int, optional
        The number of threads. By default, every core that the process may use.
    verbose : bool, optional
        Whether to show a progress bar. By default long fits show one in a terminal or notebook.
    """

    _layout = LAYOUT

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        view_weights: Any = None,
        view_widths: Any = None,
        scaling: Any = "auto",
        max_samples: int | str | None = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.view_weights = view_weights
        self.view_widths = view_widths
        self.scaling = scaling
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_view_settings(self, names: Sequence[Name]) -> None:
        super()._check_view_settings(names)
        if (weights := self._given_weights(names)) is not None:
            parameters.check_covers("view_weights", self.view_weights, names)
            if not weights.any():
                raise ValueError("view_weights must hold a positive weight")

    def _update(
        self, before: ContinualModel[State] | None, incoming: IncomingViews
    ) -> ContinualModel[State]:
        n_clusters = self._checked_clusters(incoming.index.n_samples)
        assumed, state = n_clusters or UNKNOWN_CLUSTERS, before.state if before else None
        for samples, view, scaling in incoming.one_by_one(
            assumed, lambda _: bytes_per_sample(assumed)
        ):
            state = state.grown(samples) if state else State.empty(samples, incoming.seed)
            weights = self._given_weights([*state.coordinates.view_names, view.name])
            state = add_view(state, view, scaling, assumed, weights)
            del view  # Before an iterator makes the next.
        assert state is not None
        return cluster(state, n_clusters, before.clustering.labels if before else None)

    def _given_weights(self, names: Sequence[Name]) -> np.ndarray | None:
        return (
            None if self.view_weights is None else parameters.weights_for(self.view_weights, names)
        )

    def _doubts(self, model: Any) -> Iterator[str]:
        yield from super()._doubts(model)
        if model.state.agreement.no_agreement:
            yield (
                "found no agreement between the views: unless they describe unrelated things, "
                "check that their rows are the same samples, in one order or with shared IDs"
            )

    @property
    def view_weights_(self) -> np.ndarray:
        """Each view's say, in the order of `view_names_`. They sum to 1."""
        return self._fitted.state.view_weights.copy()

    @property
    def view_agreement_(self) -> np.ndarray:
        """For each pair of views, how alike they see the samples: 0 by chance, 1 for a copy."""
        return self._fitted.state.agreement.alignment.copy()
