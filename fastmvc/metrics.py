"""Scores against true labels. NMI and ARI are in `sklearn.metrics`."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

__all__ = ["accuracy", "purity"]


def _overlap(labels_true: ArrayLike, labels_pred: ArrayLike) -> tuple[np.ndarray, int]:
    """Counts of classes by clusters, without the unlabeled samples; and the number of samples."""
    from sklearn.metrics.cluster import contingency_matrix

    truth, labels = np.asarray(labels_true), np.asarray(labels_pred)
    if truth.ndim != 1 or truth.shape != labels.shape or not len(truth):
        raise ValueError(
            f"the labels must be two vectors of one length, not {truth.shape} and {labels.shape}"
        )
    labeled = labels != -1
    return contingency_matrix(truth[labeled], labels[labeled]), len(truth)


def accuracy(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of samples that are right under the best one-to-one match of clusters to classes.

    A sample that was left without a cluster (−1) counts as wrong.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The classes, as numbers or names.
    labels_pred : array-like of shape (n_samples,)
        The clusters.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from fastmvc import metrics
    >>> metrics.accuracy(["cat", "cat", "dog", "dog"], [1, 1, 0, 2])
    0.75
    """
    table, n_samples = _overlap(labels_true, labels_pred)
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / n_samples)


def purity(labels_true: ArrayLike, labels_pred: ArrayLike) -> float:
    """The share of samples that belong to their cluster's most common class.

    A sample that was left without a cluster (−1) counts as wrong.

    Parameters
    ----------
    labels_true : array-like of shape (n_samples,)
        The classes, as numbers or names.
    labels_pred : array-like of shape (n_samples,)
        The clusters.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from fastmvc import metrics
    >>> metrics.purity(["cat", "cat", "dog", "dog"], [1, 1, 0, 2])
    1.0
    """
    table, n_samples = _overlap(labels_true, labels_pred)
    return float(table.max(0, initial=0).sum() / n_samples)
