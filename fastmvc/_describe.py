"""What is in each cluster: its size, its typical samples and the features that set it apart."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, multiply
from fastmvc._backend.assign import center_bias
from fastmvc._backend.blocks import Block
from fastmvc._backend.rows import sum_blocks
from fastmvc._backend.threads import running
from fastmvc._base import parameters
from fastmvc._base.clusterer import MultiViewClusterer
from fastmvc._input.intake import View
from fastmvc._optional import require
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.scalers import SparseScaler

# Added to a squared standard error, so that a feature without any spread has a finite score.
_LEAST_VARIANCE = 1e-12


def describe(model: Any, views: Any, *, n_features: int = 10, n_samples: int = 5) -> Any:
    """Say what is in each cluster of a fitted model.

    Each view is read twice, in blocks, and a sparse one stays sparse. This needs pandas.

    Parameters
    ----------
    model : FastMVC, CCMVCFSF or CICAG
        A fitted or loaded model.
    views : list, tuple, dict or MuData
        Any of the views that it was fitted on, in the forms that `predict` takes. With sample IDs
        a view may hold any of the fitted samples, in any order.
    n_features : int, default=10
        The most features to list for a cluster and a view, in each direction.
    n_samples : int, default=5
        The most typical samples to list for a cluster.

    Returns
    -------
    pandas.DataFrame
        A row for each cluster and view, with these columns.

        cluster, size
            The cluster's number in `labels_`, and its number of samples.
        name
            Its entry in `cluster_names_`. The column is there only if some cluster has one.
        view
            The view's name.
        separation
            From 0 to 1: the cluster's F1 score when each sample goes to the nearest cluster mean
            in this view's principal components. NaN if the view has none of its samples.
        features, scores
            The features that are higher than in the other clusters, best first, and Welch's t of
            their scaled values. Features without names are listed by position. A kernel or a graph
            has none.
        low_features
            The features that are lower, most clearly so first.
        typical_samples
            The samples of highest `confidence_`: their IDs, or else their positions in `labels_`.

    Notes
    -----
    The clusters were found in the same data, so the scores rank features and are no test.

    Examples
    --------
    >>> import fastmvc
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).data
    >>> views = {"sepal": flowers.iloc[:, :2], "petal": flowers.iloc[:, 2:]}
    >>> model = fastmvc.FastMVC(3, random_state=0).fit(views)
    >>> table = fastmvc.describe(model, views).set_index(["cluster", "view"])
    >>> table.loc[(model.labels_[0], "sepal"), "features"]
    ['sepal width (cm)']
    """
    pandas = require("pandas", "files")
    if not isinstance(model, MultiViewClusterer):
        raise TypeError(f"model must be a fastmvc estimator, not {type(model).__name__}")
    n_features = parameters.integer("n_features", n_features, 0)
    n_samples = parameters.integer("n_samples", n_samples, 0)
    labels, n_clusters = model.labels_, model.n_clusters_
    with running(model.n_jobs):
        by_view = [
            list(_view_rows(view, projection, labels[view.positions], n_clusters, n_features))
            for view, projection in _fitted_views(model, views)
        ]
    names, rows = getattr(model, "cluster_names_", {}), []
    for cluster, members in enumerate(_members_by_confidence(model)):
        named = {"name": names.get(cluster)} if names else {}
        about = {"cluster": cluster, **named, "size": len(members)}
        rows += [
            about | view_rows[cluster] | {"typical_samples": members[:n_samples].tolist()}
            for view_rows in by_view
        ]
    return pandas.DataFrame(rows)


def _fitted_views(model: MultiViewClusterer, views: Any) -> list[tuple[View, Projection]]:
    """The views with their `positions` in `labels_`, and their projections."""
    fitted, matched = model._whole, model._matched(views)
    if not matched:
        raise ValueError("the views have no rows: describe takes the samples that were fitted")
    pairs = []
    for number, view in sorted(matched.items()):
        if view.ids is None and view.n_rows != fitted.index.n_samples:
            raise ValueError(
                f"view {view.name!r} has {view.n_rows} rows and no sample IDs, but the model was "
                f"fitted on {fitted.index.n_samples}: describe takes the samples that were fitted"
            )
        index, (aligned,) = fitted.index.align([view])
        if index.n_samples > fitted.index.n_samples:
            raise ValueError(
                f"view {view.name!r} has {index.n_samples - fitted.index.n_samples} samples that "
                f"the model was not fitted on, such as {index.ids[-1].item()!r}"
            )
        pairs.append((aligned, fitted.projections[number]))
    return pairs


def _members_by_confidence(model: MultiViewClusterer) -> list[np.ndarray]:
    labels, ids = model.labels_, model.sample_ids_
    order = np.lexsort((-model.confidence_, labels))
    starts = np.searchsorted(labels[order], np.arange(model.n_clusters_))
    return np.split(order if ids is None else ids[order], starts)[1:]


def _view_rows(
    view: View, projection: Projection, labels: np.ndarray, n_clusters: int, n_features: int
) -> Iterator[dict[str, Any]]:
    """What one view says of each cluster."""
    # With fewer rows to a block, adding up its sums would cost more than making them.
    is_dense = not isinstance(projection.scaler, SparseScaler)
    block = max(projection.block(view.data), 4 * n_clusters * is_dense)
    step = partial(_moments, projection, n_clusters)
    counts, sums, squares = sum_blocks(step, view.data, block, labels)
    separation = _separation(view, projection, labels, counts, sums)
    names, totals = _feature_names(view, projection), (counts.sum(), sums.sum(0), squares.sum(0))
    for cluster, inside in enumerate(zip(counts, sums, squares, strict=True)):
        scores = _welch_t(inside, tuple(map(np.subtract, totals, inside, strict=True)))[
            : len(names)
        ]
        high, low = _highest(scores, n_features), _highest(-scores, n_features)
        yield {
            "view": view.name,
            "separation": separation[cluster],
            "features": names[high].tolist(),
            "scores": scores[high].tolist(),
            "low_features": names[low].tolist(),
        }


def _moments(
    projection: Projection, n_clusters: int, block: Block, labels: np.ndarray
) -> tuple[np.ndarray, Block, Block]:
    """Each cluster's number of present rows, and the sums of their scaled values and squares."""
    scaled, present = projection.scale(block)
    values = (scaled.to_scipy() if isinstance(scaled, Sparse) else scaled).astype(np.float64)
    rows = np.flatnonzero(present & (labels >= 0))
    cells = labels[rows].astype(np.int32), rows.astype(np.int32)
    members = sp.csr_array((np.ones(len(rows)), cells), (n_clusters, len(labels)))
    sums = members @ values
    values **= 2
    return np.diff(members.indptr), sums, members @ values


def _welch_t(inside: tuple[Any, ...], outside: tuple[Any, ...]) -> np.ndarray:
    """From two groups' count, sums and sums of squares. Zero if a group is empty."""
    if not (inside[0] and outside[0]):
        return np.zeros(len(inside[1]))
    means, error = [], _LEAST_VARIANCE
    for count, sums, squares in (inside, outside):
        means.append(sums / count)
        error = error + np.maximum(squares / count - means[-1] ** 2, 0) / max(count - 1, 1)
    return (means[0] - means[1]) / np.sqrt(error)


def _highest(scores: np.ndarray, n_best: int) -> np.ndarray:
    """The positions of the highest positive scores, best first."""
    floor = np.partition(scores, -n_best)[-n_best] if 0 < n_best < len(scores) else 0
    best = np.flatnonzero((scores >= floor) & (scores > 0))
    return best[np.argsort(-scores[best], kind="stable")[:n_best]]


def _feature_names(view: View, projection: Projection) -> np.ndarray:
    """The names of the scaled columns. Those of a kernel or a graph are samples, so it has none."""
    if projection.kind in ("Kernel", "Graph"):
        return np.empty(0)
    scaler = projection.scaler
    used = scaler.columns if isinstance(scaler, SparseScaler) else np.arange(projection.n_features)
    for names in (projection.classes, projection.columns, view.columns):
        if names is not None and len(names):
            return names[used]
    return used


def _separation(
    view: View, projection: Projection, labels: np.ndarray, counts: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Each cluster's F1 score for the rule of the nearest mean."""
    found = np.flatnonzero(counts)
    scores = np.where(counts > 0, 0.0, np.nan)
    means = (sums[found] / counts[found, None]).astype(np.float32)
    # Equal means, as in a constant view, separate nothing.
    if projection.width and (len(means) == 1 or (means != means[:1]).any()):
        step = partial(_nearest_counts, projection, means, found)
        hits, taken = sum_blocks(step, view.data, projection.block(view.data), labels)
        scores[found] = 2 * hits / (taken + counts[found])
    return scores


def _nearest_counts(
    projection: Projection, centers: np.ndarray, found: np.ndarray, block: Block, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of the `found` clusters, the rows nearest to its center: its own, and all."""
    scaled, present = projection.scale(block)
    nearest = (multiply(scaled, centers.T) + center_bias(centers)).argmax(1)
    counted = present & (labels >= 0)
    hits = nearest[counted & (found[nearest] == labels)]
    return np.bincount(hits, None, len(found)), np.bincount(nearest[counted], None, len(found))
