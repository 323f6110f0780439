"""The number of clusters, for the methods that need it before they start."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastmvc._continual.samples import Samples
from fastmvc._fastmvc.algorithm import UNKNOWN_CLUSTERS, State, add_view, sketch_and_graph
from fastmvc._fastmvc.n_clusters import score_counts
from fastmvc._input.intake import View
from fastmvc._input.sample_index import SampleIndex
from fastmvc._solvers.neighbors import EXACT_SAMPLES


def score_counts_on_sample(
    index: SampleIndex, views: Sequence[View], scalings: Sequence[str], seed: int
) -> np.ndarray:
    """FastMVC's rows (k, score), from a sample of the rows of views that `index` has aligned."""
    state = State.empty(Samples().grown(index, EXACT_SAMPLES, seed), seed)
    # No other row gets a label here, so none is read.
    state = replace(state, coordinates=replace(state.coordinates, all_coordinates=None))
    for view, scaling in zip(views, scalings, strict=True):
        state = add_view(state, view, scaling, UNKNOWN_CLUSTERS)
    graph = sketch_and_graph(state, UNKNOWN_CLUSTERS)[2]
    return score_counts(graph, state.coordinates.fitted, state.samples.constraints, seed)
