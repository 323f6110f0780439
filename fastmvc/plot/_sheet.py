"""All the pictures that apply, on one figure."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from fastmvc._optional import require
from fastmvc.plot._curves import convergence, k_scores
from fastmvc.plot._levels import levels
from fastmvc.plot._map import draw_map
from fastmvc.plot._matrices import anchor_graph, draw_similarity
from fastmvc.plot._sample import Sample
from fastmvc.plot._views import label_history, view_agreement, view_weights

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def sheet(model: Any, figure: "Figure | None" = None, *, color: Any = None) -> "Figure":
    """All the plots that apply to a model, on one figure.

    A panel that would show a single number is left out.

    Parameters
    ----------
    model : fitted estimator
    figure : matplotlib.figure.Figure, optional
        Where to draw; by default on a new figure.
    color : array-like of shape (n_samples,), optional
        As for `sample_map`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, plot
    >>> X, _ = make_blobs(90, n_features=20, centers=3, random_state=0)
    >>> model = FastMVC(random_state=0).fit([X[:, :10], X[:, 10:]])
    >>> plot.sheet(model).savefig("sheet.png")
    """
    sample = Sample.of(model)
    n_weights = len(getattr(model, "view_weights_", ()))
    wanted = {
        levels: len(getattr(model, "levels_", ())) > 1,
        view_weights: n_weights > 1,
        view_agreement: n_weights > 2,
        anchor_graph: hasattr(type(model), "fused_graph_"),
        label_history: len(getattr(model, "label_history_", ())) > 1,
        k_scores: len(model.k_scores_ or ()) > 1,
        convergence: model.n_iter_ > 1,
    }
    panels: list[Callable[..., Any]] = [
        partial(draw_map, model, sample, color),
        partial(draw_similarity, sample),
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
        f"{len(model.view_names_)} view(s), {model.n_clusters_} cluster(s)"
    )
    return figure
