"""Matrices whose rows are sorted by cluster."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmvc.plot._sample import Sample, uniform_rows
from fastmvc.plot._style import attribute, cluster_ticks, heat_map, titled_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_IMAGE_SAMPLES = 800


def similarity(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The cosines in `embedding_` between at most 800 samples, sorted by cluster.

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
    >>> from fastmvc import FastMVC, plot
    >>> X, _ = make_blobs(90, n_features=20, centers=3, random_state=0)
    >>> model = FastMVC(random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> ax = plot.similarity(model)
    """
    return draw_similarity(Sample.of(model), ax)


def draw_similarity(sample: Sample, ax: "Axes | None") -> "Axes":
    rows = np.argsort(sample.labels[:_IMAGE_SAMPLES], kind="stable")
    points, labels = sample.points[rows], sample.labels[rows]
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)
    ax = titled_axes(ax, "Similarity of samples, by cluster")
    heat_map(ax, points @ points.T, "cosine", 1)
    cluster_ticks(ax.xaxis, labels)
    cluster_ticks(ax.yaxis, labels)
    return ax


def anchor_graph(model: Any, ax: "Axes | None" = None) -> "Axes":
    """CICAG's `fused_graph_` for about 800 samples, with samples and anchors sorted by cluster.

    Parameters
    ----------
    model : fitted CICAG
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
    >>> ax = plot.anchor_graph(model)
    """
    graph = attribute(model, "fused_graph_", "a CICAG model")
    rows = _sorted_rows(model.labels_, _IMAGE_SAMPLES)
    graph, labels = np.asarray(graph[rows]), model.labels_[rows]
    homes = labels[graph.argmax(0)] if len(rows) else np.zeros(graph.shape[1])
    ax = titled_axes(ax, "Anchor graph")
    heat_map(ax, graph[:, np.argsort(homes, kind="stable")], "weight", None)
    cluster_ticks(ax.yaxis, labels)
    ax.set(xlabel="anchors", ylabel="samples, by cluster", xticks=[])
    return ax


def _sorted_rows(labels: np.ndarray, size: int) -> np.ndarray:
    """About `size` labeled rows in order of cluster, with one at least from every cluster."""
    rows = uniform_rows(len(labels), size)
    rows = np.union1d(rows, np.unique(labels, return_index=True)[1])
    rows = rows[labels[rows] >= 0]
    return rows[np.argsort(labels[rows], kind="stable")]
