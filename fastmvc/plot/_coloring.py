"""From a user's column to the colors of points, with their key."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmvc._input.ids import as_ids, locate
from fastmvc._optional import require
from fastmvc.plot._style import PLAIN, cluster_colors, short_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ENTRIES = 20
_MISSING = 0.85, 0.85, 0.85


@dataclass(frozen=True)
class Values:
    """Numbers, with NaN where missing; or places in `categories`, with −1 where missing."""

    numbers: np.ndarray
    categories: list[Any] | None = None


def color_values(model: Any, color: Any, rows: np.ndarray) -> Values:
    """The column `color`, at these `rows` of the model."""
    column, n_samples = np.asarray(color), len(model.labels_)
    has_ids = hasattr(color, "iloc") and type(color.index).__name__ != "RangeIndex"
    is_matched = has_ids and model.sample_ids_ is not None
    if column.ndim != 1 or (not is_matched and len(column) != n_samples):
        raise ValueError(
            f"color needs one value for each of the {n_samples:,} samples, such as a level or "
            f"outlier_scores_, but has the shape {column.shape}"
        )
    if is_matched:
        rows = locate(as_ids(color.index), model.sample_ids_)[rows]
        if (rows < 0).all():
            raise ValueError("the index of color has none of the IDs of the samples on the map")
    is_missing = rows < 0
    if hasattr(color, "isna"):
        is_missing |= np.asarray(color.isna())[rows]
    if _is_quantity(column) and str(getattr(color, "dtype", "")) != "category":
        return Values(np.where(is_missing, np.nan, column[rows]))
    if _are_codes(column):  # A cluster keeps its color.
        return Values(np.where(is_missing, -1, column[rows]), list(range(column.max() + 1)))
    is_missing |= [m or v is None or v != v for m, v in zip(is_missing, column[rows], strict=True)]
    present = column[rows[~is_missing]]
    categories, places = np.unique(
        present.astype(str) if present.dtype == object else present, return_inverse=True
    )
    codes = np.full(len(rows), -1)
    codes[~is_missing] = places
    return Values(codes, categories.tolist())


def _are_codes(column: np.ndarray) -> bool:
    """Whether these are integers from −1, 0 or 1 with few gaps, as labels are."""
    if column.dtype.kind != "i":
        return False
    return bool(-1 <= column.min() <= 1 and column.max() < 1.2 * len(np.unique(column)))


def _is_quantity(column: np.ndarray) -> bool:
    if column.dtype.kind in "iu":
        return not _are_codes(column) and len(np.unique(column)) > _MOST_ENTRIES
    return column.dtype.kind == "f"


def colored_points(ax: "Axes", scatter: Callable[..., Any], values: Values, name: Any) -> None:
    """Call `scatter` with the colors, and add a color bar or, if it is short enough, a legend."""
    title = "" if name is None else short_name(name)
    if values.categories is None:
        colormap = require("matplotlib", "plot").colormaps["viridis"].with_extremes(bad=_MISSING)
        points = scatter(c=values.numbers, cmap=colormap, plotnonfinite=True)
        ax.figure.colorbar(points, ax=ax).set_label(title, **PLAIN)
        return
    codes = values.numbers
    scatter(c=np.where(codes[:, None] < 0, _MISSING, cluster_colors(codes)))
    if 0 < len(shown := np.unique(codes[codes >= 0])) <= _MOST_ENTRIES:
        patch = require("matplotlib.patches", "plot").Patch
        legend = ax.legend(
            [patch(color=color) for color in cluster_colors(shown)],
            [""] * len(shown),
            title=title,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=8,
        )
        legend.get_title().set(**PLAIN)
        # Matplotlib 3.9 would leave out a name that starts with an underscore.
        for text, code in zip(legend.get_texts(), shown, strict=True):
            text.set(text=short_name(values.categories[code]), **PLAIN)
