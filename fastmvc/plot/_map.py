"""The map of the samples."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from fastmvc._optional import require
from fastmvc.plot._coloring import color_values, colored_points
from fastmvc.plot._sample import Sample
from fastmvc.plot._style import cluster_colors, font_size, titled_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In units of the width of t-SNE's kernel.
_JITTER = 0.5
_MOST_NUMBERS = 40


def sample_map(model: Any, ax: "Axes | None" = None, *, color: Any = None) -> "Axes":
    """A t-SNE map of `embedding_`, for a uniform sample of at most 4,000 samples.

    The labels play no part in which samples are shown, or where.

    Parameters
    ----------
    model : fitted estimator
    ax : matplotlib.axes.Axes, optional
    color : array-like of shape (n_samples,), optional
        A value for each sample, in the order of `labels_`; by default its cluster. A pandas Series
        with IDs is matched to `sample_ids_`. Names, categories and integer codes get a color each,
        and other numbers a color bar. Missing values are light gray.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, plot
    >>> X, _ = make_blobs(90, n_features=20, centers=3, random_state=0)
    >>> model = FastMVC(random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> ax = plot.sample_map(model, color=model.outlier_scores_)
    """
    return draw_map(model, Sample.of(model), color, ax)


def draw_map(model: Any, sample: Sample, color: Any, ax: "Axes | None") -> "Axes":
    values = None if color is None else color_values(model, color, sample.rows)
    shown, n_samples = len(sample.rows), len(model.labels_)
    notes = [f"t-SNE of {shown:,} of {n_samples:,} samples" if shown < n_samples else "t-SNE"]
    if not hasattr(type(model), "levels_"):
        notes.append("the embedding was fitted to k clusters, which widens gaps")
    ax = titled_axes(ax, "Map of the samples")
    ax.set(xticks=[], yticks=[], xlabel=";\n".join(notes))
    ax.set_aspect("equal", adjustable="datalim")
    if not shown:
        return ax
    positions = _layout(sample.points)
    style = {"s": np.clip(12_000 / shown, 3, 25), "linewidths": 0, "rasterized": True}
    scatter = partial(ax.scatter, positions[:, 0], positions[:, 1], **style)
    if values is None:
        scatter(c=cluster_colors(sample.labels))
        _number_clusters(ax, positions, sample.labels)
    else:
        colored_points(ax, scatter, values, getattr(color, "name", None))
    return ax


def _layout(points: np.ndarray) -> np.ndarray:
    from sklearn.manifold import TSNE

    # Equal rows get one place, which t-SNE does not promise.
    distinct, places = np.unique(points, axis=0, return_inverse=True)
    positions = np.zeros((1, 2))
    if len(distinct) > 1:
        # A narrow embedding needs more neighbors than the smoothing had, or noise looks mottled.
        perplexity = np.clip(240 / points.shape[1], 30, 80)
        # The usual exaggeration and length of run tear noise into more islands.
        tsne = TSNE(
            perplexity=np.clip(len(distinct) / 5, 1, perplexity),
            early_exaggeration=4,
            max_iter=300,
            angle=0.8,
            random_state=0,
        )
        padded = np.pad(distinct, ((0, 0), (0, 1)))  # Its PCA start needs two columns.
        # With more threads the layout would depend on them, and a forked child could hang.
        with threadpool_limits(1, "openmp"):
            positions = tsne.fit_transform(padded)
    # Smoothing draws neighbors into knots. Jitter blurs them, and cannot make a gap.
    return np.random.default_rng(0).normal(positions[places.ravel()], _JITTER)


def _number_clusters(ax: "Axes", positions: np.ndarray, labels: np.ndarray) -> None:
    """Each number stands on its cluster's most central sample, unless they would hide the map."""
    clusters = np.unique(labels)
    halo = require("matplotlib.patheffects", "plot").withStroke(linewidth=3, foreground="white")
    for cluster in clusters if 1 < len(clusters) <= _MOST_NUMBERS else ():
        own = positions[labels == cluster]
        x, y = own[np.linalg.norm(own - np.median(own, 0), axis=1).argmin()]
        size = font_size(len(clusters))
        ax.text(x, y, str(cluster), ha="center", va="center", size=size, path_effects=[halo])
