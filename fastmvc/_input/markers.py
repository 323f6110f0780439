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

    Parameters
    ----------
    data : array-like or sparse matrix of shape (n_samples, n_features)
    sample_ids : array-like of shape (n_samples,), optional
        The rows' IDs, by which views are matched.
    feature_names : array-like of shape (n_features,), optional
        The columns' names, for `predict` and `describe`.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, Features
    >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> ids = [f"cell{i}" for i in range(300)]
    >>> views = [Features(X[:, :10], ids), Features(X[100:, 10:], ids[100:])]
    >>> FastMVC(3, random_state=0).fit(views).sample_ids_[:2].tolist()
    ['cell0', 'cell1']
    """

    feature_names: Any = None


class Kernel(Marked):
    """A symmetric n × n matrix of similarities. A row of NaN marks an absent sample.

    Parameters
    ----------
    data : array-like or sparse matrix of shape (n_samples, n_samples)
        For `predict`, a row for each new sample and a column for each fitted one.
    sample_ids : array-like of shape (n_samples,), optional
        The rows' IDs, by which views are matched.

    Examples
    --------
    >>> from sklearn.metrics.pairwise import rbf_kernel
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, Kernel, metrics
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> kernel = Kernel(rbf_kernel(X[:, :10], gamma=0.01))
    >>> model = FastMVC(3, random_state=0).fit([kernel, X[:, 10:]])
    >>> metrics.accuracy(y, model.labels_)
    1.0
    """


class Graph(Marked):
    """An n × n adjacency matrix with non-negative weights, usually sparse. It is symmetrized.

    Parameters
    ----------
    data : array-like or sparse matrix of shape (n_samples, n_samples)
        For `predict`, a row for each new sample and a column for each fitted one.
    sample_ids : array-like of shape (n_samples,), optional
        The rows' IDs, by which views are matched.

    Examples
    --------
    >>> from sklearn.neighbors import kneighbors_graph
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, Graph, metrics
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> graph = Graph(kneighbors_graph(X[:, :10], 10))
    >>> model = FastMVC(3, random_state=0).fit([graph, X[:, 10:]])
    >>> metrics.accuracy(y, model.labels_)
    1.0
    """


class Partition(Marked):
    """A ready clustering, as a view.

    Parameters
    ----------
    data : array-like of shape (n_samples,) or (n_samples, n_clusters)
        Labels, with −1, NaN or None for an absent sample; or scores, such as probabilities.
    sample_ids : array-like of shape (n_samples,), optional
        The rows' IDs, by which views are matched.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import FastMVC, Partition, metrics
    >>> X, y = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> earlier = Partition(KMeans(3, random_state=0).fit_predict(X[:, :10]))
    >>> model = FastMVC(3, random_state=0).fit([earlier, X[:, 10:]])
    >>> metrics.accuracy(y, model.labels_)
    1.0
    """
