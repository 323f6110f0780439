"""Pictures of a fitted model. They need Matplotlib, from the extra `plot`.

Each function but `sheet` draws on `ax`, or on a new figure, and returns the Axes.
"""

from fastmvc.plot._curves import convergence, k_scores
from fastmvc.plot._levels import levels
from fastmvc.plot._map import sample_map
from fastmvc.plot._matrices import anchor_graph, similarity
from fastmvc.plot._sheet import sheet
from fastmvc.plot._views import label_history, view_agreement, view_weights

__all__ = [
    "anchor_graph",
    "convergence",
    "k_scores",
    "label_history",
    "levels",
    "sample_map",
    "sheet",
    "similarity",
    "view_agreement",
    "view_weights",
]
