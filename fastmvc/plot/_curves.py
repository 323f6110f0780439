"""Curves of the objective and of the scores for k."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmvc.plot._style import attribute, titled_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def convergence(model: Any, ax: "Axes | None" = None) -> "Axes":
    """`objective_` after each iteration of the last solve.

    Parameters
    ----------
    model : fitted estimator
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import CICAG, plot
    >>> X, _ = make_blobs(90, n_features=20, centers=3, random_state=0)
    >>> model = CICAG(3, random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> ax = plot.convergence(model)
    """
    objective = model.objective_
    ax = titled_axes(ax, "Convergence")
    _curve(ax, np.arange(1, len(objective) + 1), objective)
    ax.set(xlabel="iteration", ylabel="objective")
    return ax


def k_scores(model: Any, ax: "Axes | None" = None) -> "Axes":
    """`k_scores_`, with the chosen number of clusters marked.

    Parameters
    ----------
    model : estimator fitted with ``n_clusters="auto"``
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, plot
    >>> X, _ = make_blobs(90, n_features=20, centers=3, random_state=0)
    >>> model = FastMVC(random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> ax = plot.k_scores(model)
    """
    scores = attribute(model, "k_scores_", 'a model fitted with n_clusters="auto"')
    ax = titled_axes(ax, f"Number of clusters: {model.n_clusters_} chosen")
    _curve(ax, *zip(*sorted(scores.items()), strict=True))
    ax.axvline(model.n_clusters_, color="C3", linestyle="--", linewidth=1)
    ax.set(xlabel="k", ylabel="score")
    return ax


def _curve(ax: "Axes", x: Any, y: Any) -> None:
    ax.plot(x, y, marker="o" if len(x) <= 50 else "", markersize=4)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(alpha=0.3)
