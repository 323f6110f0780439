"""What the pictures share: axes, colors and ticks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmvc._optional import require

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_NAME = 22
_MOST_TICKS = 20
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""The properties under which the users' text stays text."""


def attribute(model: Any, name: str, needed: str) -> Any:
    value = getattr(model, name) if hasattr(type(model), name) else None
    if value is None:
        raise ValueError(f"this plot needs {needed}: this {type(model).__name__} has no {name}")
    return value


def titled_axes(ax: "Axes | None", title: str) -> "Axes":
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").figure(layout="constrained").add_subplot()
    ax.set_title(title)
    return ax


def heat_map(ax: "Axes", values: np.ndarray, meaning: str, top: float | None) -> None:
    if values.size:
        image = ax.imshow(values, "Blues", vmin=0, vmax=top, aspect="auto", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, label=meaning)


def cluster_colors(labels: np.ndarray) -> np.ndarray:
    """Twenty colors in turn, the ten strong ones first; white for −1."""
    pairs = np.array(require("matplotlib", "plot").colormaps["tab20"].colors)
    palette = np.vstack([pairs[::2], pairs[1::2]])
    return np.where(labels[..., None] < 0, 1.0, palette[labels % len(palette)])


def font_size(n_labels: int) -> float:
    return float(np.clip(200 / max(n_labels, 1), 5, 9))


def short_name(name: Any) -> str:
    """A long name loses its middle, since ends tell files apart."""
    text, half = str(name), _LONGEST_NAME // 2
    return text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}"


def name_ticks(axis: Any, names: Sequence[Any], slanted: bool = False) -> None:
    style = PLAIN | {"size": font_size(len(names))}
    if slanted:
        angle = 45 if len(names) <= 12 else 90
        style |= {"rotation": angle, "ha": "right", "va": "center", "rotation_mode": "anchor"}
    axis.set_ticks(range(len(names)), [short_name(name) for name in names], **style)


def cluster_ticks(axis: Any, labels: np.ndarray) -> None:
    """Each cluster's number at the middle of its rows, where there is room; `labels` is sorted."""
    clusters, starts, sizes = np.unique(labels, return_index=True, return_counts=True)
    ticks: dict[float, str] = {}
    last = -np.inf
    for cluster, middle in zip(clusters, starts + (sizes - 1) / 2, strict=True):
        if middle - last >= len(labels) / _MOST_TICKS:
            ticks[last := middle] = str(cluster)
    axis.set_ticks(list(ticks), list(ticks.values()), size=8)
