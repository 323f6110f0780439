"""Pictures of a fitted model. They need Matplotlib, from the extra `plot`.

Each function but `sheet` draws on `ax`, or on a new figure, and returns the Axes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from fastmvc._optional import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = [
    "anchor_graph",
    "convergence",
    "k_scores",
    "label_history",
    "sample_map",
    "sheet",
    "similarity",
    "view_agreement",
    "view_weights",
]

_MAP_SAMPLES = 6000
_IMAGE_SAMPLES = 800
_LONGEST_NAME = 22
_MOST_TICKS = 20
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def sample_map(model: Any, ax: "Axes | None" = None) -> "Axes":
    """A 2-D map of at most about 6,000 samples, with a place of its own for each cluster.

    Similar clusters tend to be neighbors. A sample leans towards its second-nearest cluster as
    far as it does in `embedding_`, so a clear cluster is a tight dot and a doubtful one a smear.
    The gaps between clusters are laid out, and are no evidence that the clusters are real.
    """
    return _draw_map(_Sample.of(model), ax)


def similarity(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The cosines in `embedding_` between at most 800 samples, sorted by cluster."""
    return _draw_similarity(_Sample.of(model), ax)


def anchor_graph(model: Any, ax: "Axes | None" = None) -> "Axes":
    """CICAG's `fused_graph_` for about 800 samples, with samples and anchors sorted by cluster."""
    graph = _attribute(model, "fused_graph_", "a CICAG model")
    rows = _sorted_rows(model.labels_, _IMAGE_SAMPLES)
    graph, labels = np.asarray(graph[rows]), model.labels_[rows]
    homes = labels[graph.argmax(0)] if len(rows) else np.zeros(graph.shape[1])
    ax = _axes(ax, "Anchor graph")
    _heat_map(ax, graph[:, np.argsort(homes, kind="stable")], "weight", None)
    _cluster_ticks(ax.yaxis, labels)
    ax.set(xlabel="anchors", ylabel="samples, by cluster", xticks=[])
    return ax


def view_weights(model: Any, ax: "Axes | None" = None) -> "Axes":
    """FastMVC's `view_weights_`, as bars."""
    weights = _attribute(model, "view_weights_", "a FastMVC model")
    ax = _axes(ax, "View weights")
    bars = ax.barh(np.arange(len(weights)), weights)
    ax.bar_label(bars, fmt="%.2f", padding=2, fontsize=_font_size(len(weights)))
    _name_ticks(ax.yaxis, model.view_names_)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="share", xlim=(0, 1.15 * weights.max()), ylim=(len(weights) - 0.4, -0.6))
    return ax


def view_agreement(model: Any, ax: "Axes | None" = None) -> "Axes":
    """FastMVC's `view_agreement_` between each pair of different views."""
    agreement = np.array(_attribute(model, "view_agreement_", "a FastMVC model"), float)
    np.fill_diagonal(agreement, np.nan)
    top = np.nanmax(agreement, initial=0.1)
    ax = _axes(ax, "Agreement between views")
    _heat_map(ax, agreement, "0 by chance, 1 for a copy", top)
    _name_ticks(ax.xaxis, model.view_names_, slanted=True)
    _name_ticks(ax.yaxis, model.view_names_)
    for (row, column), value in np.ndenumerate(agreement) if len(agreement) <= 8 else ():
        if row != column:
            color = "white" if value > 0.6 * top else "black"
            ax.text(column, row, f"{value:.2f}", ha="center", va="center", color=color, size=8)
    return ax


def convergence(model: Any, ax: "Axes | None" = None) -> "Axes":
    """`objective_` after each iteration of the last solve."""
    objective = model.objective_
    ax = _axes(ax, "Convergence")
    _curve(ax, np.arange(1, len(objective) + 1), objective)
    ax.set(xlabel="iteration", ylabel="objective")
    return ax


def k_scores(model: Any, ax: "Axes | None" = None) -> "Axes":
    """`k_scores_`, with the chosen number of clusters marked."""
    scores = _attribute(model, "k_scores_", 'a model fitted with n_clusters="auto"')
    ax = _axes(ax, f"Number of clusters: {model.n_clusters_} chosen")
    _curve(ax, *zip(*sorted(scores.items()), strict=True))
    ax.axvline(model.n_clusters_, color="C3", linestyle="--", linewidth=1)
    ax.set(xlabel="k", ylabel="score")
    return ax


def label_history(model: Any, ax: "Axes | None" = None) -> "Axes":
    """The clusters after each `fit` and `add_view`: a row for a sample, a color for a cluster."""
    history = _attribute(model, "label_history_", "a FastMVC or CCMVCFSF model")
    labels = np.array(list(history.values()))
    labels = labels[:, np.lexsort(labels)]
    ax = _axes(ax, "Clusters as views were added")
    ax.imshow(_colors(labels.T), aspect="auto", interpolation="nearest")
    steps = np.arange(len(labels))
    ax.vlines(steps[1:] - 0.5, -0.5, labels.shape[1] - 0.5, color="white", linewidth=1)
    names = [
        f"{count - earlier} views" if count - earlier > 1 else model.view_names_[earlier]
        for earlier, count in zip([0, *history], history, strict=False)
    ]
    _name_ticks(ax.xaxis, [names[0], *(f"+ {name}" for name in names[1:])], slanted=True)
    _cluster_ticks(ax.yaxis, labels[-1])
    ax.set_ylabel("samples, by last cluster")
    if len(labels) > 1:
        moved = (labels[1:] != labels[:-1]).mean(1)
        top = ax.secondary_xaxis("top")
        top.set_xticks(steps[1:], [f"{100 * share:.0f}" for share in moved])
        top.tick_params(labelsize=_font_size(2 * len(labels)), length=0)
        top.set_xlabel("% of samples that changed cluster", size=8)
    return ax


def sheet(model: Any, figure: "Figure | None" = None) -> "Figure":
    """The pictures that say something about this model, on one figure, which is returned."""
    sample = _Sample.of(model)
    weighed = hasattr(model, "view_weights_") and len(model.view_names_) > 1
    wanted = {
        view_weights: weighed,
        view_agreement: weighed,
        anchor_graph: hasattr(type(model), "fused_graph_"),
        label_history: len(getattr(model, "label_history_", ())) > 1,
        k_scores: bool(model.k_scores_),
        convergence: model.n_iter_ > 1,
    }
    panels: list[Callable[..., Any]] = [
        partial(_draw_map, sample),
        partial(_draw_similarity, sample),
        *(partial(draw, model) for draw, useful in wanted.items() if useful),
    ]
    n_rows = 1 if len(panels) <= 3 else 2
    n_columns = -(-len(panels) // n_rows)
    figure = require("matplotlib.pyplot", "plot").figure() if figure is None else figure
    figure.set_size_inches(5.2 * n_columns, 4.6 * n_rows)
    figure.set_layout_engine("constrained")
    for number, panel in enumerate(panels, 1):
        panel(figure.add_subplot(n_rows, n_columns, number))
    figure.suptitle(
        f"{type(model).__name__}: {len(model.labels_):,} samples, "
        f"{len(model.view_names_)} view(s), {model.n_clusters_} clusters"
    )
    return figure


@dataclass(frozen=True)
class _Sample:
    """Rows of `embedding_`, sorted by cluster. Reading it can take a pass over every sample."""

    points: np.ndarray
    labels: np.ndarray
    n_samples: int

    @classmethod
    def of(cls, model: Any) -> "_Sample":
        rows = _sorted_rows(model.labels_, _MAP_SAMPLES)
        return cls(
            np.asarray(model.embedding_[rows], float), model.labels_[rows], len(model.labels_)
        )


def _sorted_rows(labels: np.ndarray, size: int) -> np.ndarray:
    """About `size` labeled rows in order of cluster, with one at least from every cluster."""
    rows = np.random.default_rng(0).choice(len(labels), min(size, len(labels)), replace=False)
    rows = np.union1d(rows, np.unique(labels, return_index=True)[1])
    rows = rows[labels[rows] >= 0]
    return rows[np.argsort(labels[rows], kind="stable")]


def _draw_map(sample: _Sample, ax: "Axes | None") -> "Axes":
    shown = len(sample.labels)
    part = f"{shown:,} of {sample.n_samples:,} samples; " if shown < sample.n_samples else ""
    ax = _axes(ax, "Map of the samples")
    ax.set(xticks=[], yticks=[], xlabel=f"{part}gaps are not to scale")
    ax.set_aspect("equal", adjustable="datalim")
    if not shown:
        return ax
    clusters, members = np.unique(sample.labels, return_inverse=True)
    groups = np.split(sample.points, np.flatnonzero(np.diff(members)) + 1)
    centers = np.array([group.mean(0) for group in groups])
    places = _places(centers)
    spread = np.vstack([_flattened(group) for group in groups])
    # Stragglers are drawn in, or they would land among another cluster's samples.
    radii = np.linalg.norm(spread, axis=1, keepdims=True) + 1e-9
    spread *= 0.45 * np.tanh(radii / np.quantile(radii, 0.95)) / radii
    positions = places[members] + spread + _leaning(sample.points, members, centers, places)
    size = np.clip(12_000 / shown, 3, 25)
    colors = _colors(sample.labels)
    ax.scatter(positions[:, 0], positions[:, 1], s=size, c=colors, alpha=0.7, lw=0, rasterized=True)
    halo = require("matplotlib.patheffects", "plot").withStroke(linewidth=2, foreground="white")
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": _font_size(len(clusters) // 3)}
    for cluster, (x, y) in zip(clusters, places, strict=True):
        ax.text(x, y, str(cluster), path_effects=[halo], **style)
    return ax


def _flattened(points: np.ndarray) -> np.ndarray:
    """The two leading principal components, zero where there are fewer."""
    left, values, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    leading = left[:, :2] * values[:2]
    return np.pad(leading, ((0, 0), (0, 2 - leading.shape[1])))


def _places(centers: np.ndarray) -> np.ndarray:
    """A place for each center on a sunflower spiral, about 1 from its neighbors.

    Centers are nearly equidistant in the embedding, so any plain projection piles them up.
    """
    turns = np.arange(len(centers))
    spiral = 0.68 * np.sqrt(turns + 0.5) * np.exp(1j * _GOLDEN_ANGLE * turns)
    slots = np.column_stack([spiral.real, spiral.imag])
    return slots[linear_sum_assignment(_flattened(centers) @ slots.T, maximize=True)[1]]


def _leaning(
    points: np.ndarray, members: np.ndarray, centers: np.ndarray, places: np.ndarray
) -> np.ndarray:
    """Each point's shift towards the next nearest cluster: none at a center, most on a border."""
    distances = cdist(points, centers, "sqeuclidean")
    distances[np.arange(len(points)), members] = np.inf
    rivals = distances.argmin(1)
    line = centers[rivals] - centers[members]
    along = ((points - centers[members]) * line).sum(1) / ((line**2).sum(1) + 1e-12)
    heading = places[rivals] - places[members]
    heading /= np.linalg.norm(heading, axis=1, keepdims=True) + 1e-12
    return 0.6 * np.clip(along, 0, 0.5)[:, None] * heading


def _draw_similarity(sample: _Sample, ax: "Axes | None") -> "Axes":
    rows = slice(None, None, len(sample.labels) // _IMAGE_SAMPLES + 1)
    points, labels = sample.points[rows], sample.labels[rows]
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-12)
    ax = _axes(ax, "Similarity of samples, by cluster")
    _heat_map(ax, points @ points.T, "cosine", 1)
    _cluster_ticks(ax.xaxis, labels)
    _cluster_ticks(ax.yaxis, labels)
    return ax


def _attribute(model: Any, name: str, needed: str) -> Any:
    value = getattr(model, name) if hasattr(type(model), name) else None
    if value is None:
        raise ValueError(f"this plot needs {needed}: this {type(model).__name__} has no {name}")
    return value


def _axes(ax: "Axes | None", title: str) -> "Axes":
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").figure(layout="constrained").add_subplot()
    ax.set_title(title)
    return ax


def _curve(ax: "Axes", x: Any, y: Any) -> None:
    ax.plot(x, y, marker="o" if len(x) <= 50 else "", markersize=4)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.grid(alpha=0.3)


def _heat_map(ax: "Axes", values: np.ndarray, meaning: str, top: float | None) -> None:
    if values.size:
        image = ax.imshow(values, "Blues", vmin=0, vmax=top, aspect="auto", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, label=meaning)


def _colors(labels: np.ndarray) -> np.ndarray:
    """Twenty colors in turn, the ten strong ones first; white for −1."""
    pairs = np.array(require("matplotlib", "plot").colormaps["tab20"].colors)
    palette = np.vstack([pairs[::2], pairs[1::2]])
    return np.where(labels[..., None] < 0, 1.0, palette[labels % len(palette)])


def _font_size(n_labels: int) -> float:
    return float(np.clip(200 / max(n_labels, 1), 5, 9))


def _name_ticks(axis: Any, names: Sequence[Any], slanted: bool = False) -> None:
    """The users' names as plain text. A long one loses its middle, since ends tell files apart."""
    half = _LONGEST_NAME // 2
    texts = [
        text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"
        for text in map(str, names)
    ]
    style: dict[str, Any] = {"parse_math": False, "usetex": False, "size": _font_size(len(texts))}
    if slanted:
        angle = 45 if len(texts) <= 12 else 90
        style |= {"rotation": angle, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(texts)), texts, **style)


def _cluster_ticks(axis: Any, labels: np.ndarray) -> None:
    """Each cluster's number at the middle of its rows, where there is room; `labels` is sorted."""
    clusters, starts, sizes = np.unique(labels, return_index=True, return_counts=True)
    ticks: dict[float, str] = {}
    last = -np.inf
    for cluster, middle in zip(clusters, starts + (sizes - 1) / 2, strict=True):
        if middle - last >= len(labels) / _MOST_TICKS:
            ticks[last := middle] = str(cluster)
    axis.set_ticks(list(ticks), list(ticks.values()), size=8)
