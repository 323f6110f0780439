"""Nested clusterings, stored as the finest and a table."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Levels:
    """Each sample's `finest` cluster, or −1. `table[i, c]` is cluster c's label at level i.

    The levels run from coarse to fine, and the model's labels are those at level `chosen`.
    """

    finest: np.ndarray
    table: np.ndarray
    chosen: int

    def labels_of(self, finest: np.ndarray, level: int | None = None) -> np.ndarray:
        """By default, at the chosen level."""
        return np.append(self.table[self.chosen if level is None else level], -1)[finest]

    def moved_to(self, finest: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`finest`, changed only where it is not inside the cluster that `labels` gives."""
        own = self.table[self.chosen]
        first = np.append(np.unique(own, return_index=True)[1], -1)
        return np.where(self.labels_of(finest) == labels, finest, first[labels])
