"""Small communities of a graph, by two levels of the Louvain method."""

import numpy as np

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.communities import contract, move_nodes
from fastmvc._backend.graphs import row_sums

_PASSES = 3
_CLOSED = 0.9


def louvain(graph: Sparse, resolution: float, within: np.ndarray) -> np.ndarray:
    """Communities of high modularity at this `resolution`, each inside one group of `within`."""
    labels = move_nodes(graph, np.arange(len(within)), within, resolution, _PASSES)
    groups = np.empty(labels.max() + 1, within.dtype)
    groups[labels] = within
    links = contract(graph, labels)
    # Among very many communities, modularity would join two for a stray edge.
    is_closed = links.to_scipy().diagonal() > _CLOSED * row_sums(links)
    groups[is_closed] = -1 - np.flatnonzero(is_closed)
    merged = move_nodes(links, np.arange(len(groups)), groups, resolution, _PASSES)
    return move_nodes(graph, merged[labels], within, resolution, 1)
