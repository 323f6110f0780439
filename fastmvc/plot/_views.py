"""Pictures of what each view contributed."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmvc.plot._style import (
    attribute,
    cluster_colors,
    cluster_ticks,
    font_size,
    heat_map,
    name_ticks,
    titled_axes,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def view_weights(model: Any, ax: "Axes | None" = None) -> "Axes":
    """FastMVC's `view_weights_`, as bars.

    Parameters
    ----------
    model : fitted FastMVC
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
    >>> ax = plot.view_weights(model)
    """
    weights = attribute(model, "view_weights_", "a FastMVC model")
    ax = titled_axes(ax, "View weights")
    bars = ax.barh(np.arange(len(weights)), weights)
    ax.bar_label(bars, fmt="%.2f", padding=2, fontsize=font_size(len(weights)))
    name_ticks(ax.yaxis, model.view_names_)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="share", xlim=(0, 1.15 * weights.max()), ylim=(len(weights) - 0.4, -0.6))
    return ax


def view_agreement(model: Any, ax: "Axes | None" = None) -> "Axes":
    """FastMVC's `view_agreement_` between each pair of different views.

    Parameters
    ----------
    model : fitted FastMVC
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
    >>> ax = plot.view_agreement(model)
    """
    agreement = np.array(attribute(model, "view_agreement_", "a FastMVC model"), float)
    np.fill_diagonal(agreement, np.nan)
    top = np.nanmax(agreement, initial=0.1)
    ax = titled_axes(ax, "Agreement between views")
    heat_map(ax, agreement, "0 by chance, 1 for a copy", top)
    name_ticks(ax.xaxis, model.view_names_, slanted=True)
    name_ticks(ax.yaxis, model.view_names_)
    for (row, column), value in np.ndenumerate(agreement) if len(agreement) <= 8 else ():
        if row != column:
            color = "white" if value > 0.6 * top else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=color, size=8)
    return ax


def label_history(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The clusters after each `fit` and `add_view`: a row for a sample, a color for a cluster.

    Parameters
    ----------
    model : fitted FastMVC or CCMVCFSF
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
    >>> model = FastMVC(random_state=0).add_view(X[:, :10]).add_view(X[:, 10:])
    >>> ax = plot.label_history(model)
    """
    history = attribute(model, "label_history_", "a FastMVC or CCMVCFSF model")
    labels = np.array(list(history.values()))
    labels = labels[:, np.lexsort(labels)]
    ax = titled_axes(ax, "Clusters as views were added")
    ax.imshow(cluster_colors(labels.T), aspect="auto", interpolation="nearest")
    steps = np.arange(len(labels))
    ax.vlines(steps[1:] - 0.5, -0.5, labels.shape[1] - 0.5, color="white", linewidth=1)
    names = [
        f"{count - earlier} views" if count - earlier > 1 else model.view_names_[earlier]
        for earlier, count in zip([0, *history], history, strict=False)
    ]
    name_ticks(ax.xaxis, [names[0], *(f"+ {name}" for name in names[1:])], slanted=True)
    cluster_ticks(ax.yaxis, labels[-1])
    ax.set_ylabel("samples, by last cluster")
    if len(labels) > 1:
        moved = (labels[1:] != labels[:-1]).mean(1)
        top = ax.secondary_xaxis("top")
        top.set_xticks(steps[1:], [f"{100 * share:.0f}" for share in moved])
        top.tick_params(labelsize=font_size(2 * len(labels)), length=0)
        top.set_xlabel("% of samples that changed cluster", size=8)
    return ax
