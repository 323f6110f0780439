"""The picture of the nested levels."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmvc.plot._style import attribute, cluster_colors, titled_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRAY = 0.6


def levels(model: Any, ax: "Axes | None" = None) -> "Axes":
    """FastMVC's `levels_`: a row for each level, and a bar as wide as each of its clusters.

    A bar lies under the one that holds it. The level of `labels_` is bold and has the map's colors,
    which the finer ones inherit. All labeled samples count.

    Parameters
    ----------
    model : fitted FastMVC
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, plot
    >>> X, _ = make_blobs(90, n_features=20, centers=3, random_state=0)
    >>> model = FastMVC(random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> ax = plot.levels(model)
    """
    nested, labels = attribute(model, "levels_", "a FastMVC model"), model.labels_
    chosen = int((nested == labels).all(1).argmax())
    finest, first, sizes = np.unique(nested[-1], return_index=True, return_counts=True)
    table, sizes = nested[:, first[finest >= 0]], sizes[finest >= 0]
    order = np.lexsort(table[::-1])
    table, bounds = table[:, order], np.append(0, np.cumsum(sizes[order]))

    ax, counts = titled_axes(ax, "Levels"), []
    for row, level in enumerate(table):
        starts = np.flatnonzero(np.diff(level, prepend=-1))
        edges = np.append(bounds[starts], bounds[-1])
        colors = cluster_colors(table[chosen, starts])
        if row < chosen:
            colors[:] = _GRAY
        # Every other bar of a color is darker, since lines between thousands would hide them.
        runs = np.cumsum(np.diff(colors, axis=0, prepend=0).any(1))
        colors[(np.arange(len(runs)) - runs.searchsorted(runs)) % 2 == 1] *= 0.7
        bars = list(zip(edges[:-1], np.diff(edges), strict=True))
        ax.broken_barh(bars, (row - 0.45, 0.9), facecolors=colors, linewidths=0)
        counts.append(f"{len(starts):,}")
    ax.set_yticks(range(len(table)), counts)
    ax.get_yticklabels()[chosen].set_fontweight("bold")
    ax.set(xlabel="samples", ylabel="clusters (bold: the labels)")
    ax.set(xlim=(0, max(bounds[-1], 1)), ylim=(len(table) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=4, integer=True)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    return ax
