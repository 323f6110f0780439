"""Wrappers that say what kind of view a matrix is."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Marked:
    """A matrix, and optionally the IDs of its rows."""

    data: Any
    sample_ids: Any = None

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.data)


@dataclass(frozen=True, eq=False)
class Features(Marked):
    """An n × d matrix of features.

    A bare matrix means the same. The wrapper gives `sample_ids` and `feature_names` to a matrix
    that cannot carry them, such as a sparse or memory-mapped one.
    """

    feature_names: Any = None


class Kernel(Marked):
    """A symmetric n × n matrix of similarities. A row of NaN marks an absent sample."""


class Graph(Marked):
    """An n × n adjacency matrix with non-negative weights, usually sparse. It is symmetrized."""


class Partition(Marked):
    """A ready clustering: an n × k matrix of scores, or n labels (−1, NaN or None for absent)."""
