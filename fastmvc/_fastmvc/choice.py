"""The number of clusters, for the methods that need it before they start."""

from collections.abc import Sequence

import numpy as np

from fastmvc._continual.samples import FITTED_ROWS, Samples
from fastmvc._fastmvc.algorithm import UNKNOWN_CLUSTERS, State, add_view, build_graph, leaves_of
from fastmvc._fastmvc.discovery import discovered
from fastmvc._fastmvc.graph import smooth
from fastmvc._input.intake import View
from fastmvc._input.sample_index import SampleIndex


def choose_count(
    index: SampleIndex, views: Sequence[View], scalings: Sequence[str], seed: int
) -> tuple[int, np.ndarray | None]:
    """The number that FastMVC finds in views that `index` has aligned, and its rows (k, score)."""
    state = State.empty(Samples().grown(index, FITTED_ROWS, seed), seed).fitted_only()
    for view, scaling in zip(views, scalings, strict=True):
        state = add_view(state, view, scaling, UNKNOWN_CLUSTERS)
    graph = build_graph(state)
    if graph is None:
        return 1, None
    partition = discovered(*leaves_of(state, graph, smooth(graph.matrix, graph.points)[0]))
    return int(partition.labels.max()) + 1, partition.k_scores
