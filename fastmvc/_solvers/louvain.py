"""Small communities of a graph, by two levels of the Louvain method."""

import numpy as np

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.communities import contract, move_nodes

_PASSES = 3


def louvain(graph: Sparse, resolution: float, within: np.ndarray) -> np.ndarray:
    """Communities of high modularity at this `resolution`, each inside one group of `within`."""
    labels = move_nodes(graph, np.arange(len(within)), within, resolution, _PASSES)
    groups = np.empty(labels.max() + 1, within.dtype)
    groups[labels] = within
    merged = move_nodes(
        contract(graph, labels), np.arange(len(groups)), groups, resolution, _PASSES
    )
    return move_nodes(graph, merged[labels], within, resolution, 1)
