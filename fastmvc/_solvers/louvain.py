"""Small communities of a graph, by two levels of the Louvain method."""

import numpy as np

from fastmvc._backend.arrays import Sparse
from fastmvc._backend.communities import contract, move_nodes
from fastmvc._backend.graphs import retention

_PASSES = 3
_CLOSED = 0.9
# In noisy data no community is closed, but a cluster of a few rows keeps this many times the usual
# share of its edges. Fewer rows can do so by chance.
_TIGHT, _FEWEST = 2.6, 10


def is_tight(kept: np.ndarray, sizes: np.ndarray, usual: float) -> np.ndarray:
    """Whether groups keep far more of their edges than the `usual` community does."""
    return (kept > _TIGHT * usual) & (sizes > _FEWEST)


def louvain(graph: Sparse, resolution: float) -> np.ndarray:
    """Communities of high modularity at this `resolution`."""
    within = np.zeros(graph.shape[0], np.int32)
    labels = move_nodes(graph, np.arange(len(within)), within, resolution, _PASSES)
    links = contract(graph, labels)
    # Among very many communities, modularity would join two for a stray edge.
    kept = retention(links)
    is_closed = (kept > _CLOSED) | is_tight(kept, np.bincount(labels), np.median(kept[labels]))
    groups = np.cumsum(is_closed) * is_closed
    merged = move_nodes(links, np.arange(len(groups)), groups, resolution, _PASSES)
    return move_nodes(graph, merged[labels], within, resolution, 1)
