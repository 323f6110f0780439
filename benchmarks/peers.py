"""The pipelines that fastmvc is measured against.

Each takes raw views and returns labels, so its time includes its preprocessing, as ours does.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

Views = list[Any]

N_SAMPLED = 100_000
_EXACT_ROWS = 5000


def sparse_if_counts(view: Any) -> Any:
    """Mostly-zero counts as a sparse array, and any other view as it is."""
    if sp.issparse(view):
        return view
    head = view[:5000]
    is_counts = head.min() >= 0 and np.count_nonzero(head) < 0.3 * head.size
    return sp.csr_array(np.asarray(view, np.float32)) if is_counts else view


def _scaled(view: Any) -> Any:
    if sp.issparse(view):
        return TfidfTransformer().fit_transform(view)
    view = np.asarray(view, np.float32)
    head = view[:5000]
    return normalize((view - head.mean(0)) / np.maximum(head.std(0), np.float32(1e-6)), copy=False)


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sp.issparse(matrix) else matrix


def concatenate(views: Views) -> Any:
    """TF-IDF for counts, z-scores otherwise; unit rows; side by side. Sparse if all are counts."""
    parts = [_scaled(sparse_if_counts(view)) for view in views]
    if not all(map(sp.issparse, parts)):
        return np.hstack([_dense(part) for part in parts], dtype=np.float32)
    joined = sp.hstack(parts, "csr", np.float32)
    # scikit-learn's k-means takes only 32-bit indices.
    joined.indices, joined.indptr = joined.indices.astype(np.int32), joined.indptr.astype(np.int32)
    return joined


def sklearn_kmeans(views: Views, k: int, seed: int = 0) -> np.ndarray:
    return KMeans(k, n_init=1, random_state=seed).fit_predict(concatenate(views))


def faiss_kmeans(views: Views, k: int, seed: int = 0) -> np.ndarray:
    import faiss

    joined = _dense(concatenate(views))
    model = faiss.Kmeans(joined.shape[1], k, seed=seed, min_points_per_centroid=1)
    model.train(joined)
    return model.index.search(joined, 1)[1].ravel()


def faiss_spectral(views: Views, k: int, seed: int = 0) -> np.ndarray:
    """The fastest spectral pipeline an expert can assemble: sampled PCA, faiss, ARPACK."""
    import faiss

    joined = concatenate(views)
    n, reduction = joined.shape[0], TruncatedSVD if sp.issparse(joined) else PCA
    pca = reduction(min(64, joined.shape[1]), random_state=seed).fit(joined[:10000])
    points = pca.transform(joined)
    points = normalize(points - points.mean(0) if sp.issparse(joined) else points)
    if n <= _EXACT_ROWS:
        index = faiss.IndexFlatIP(points.shape[1])
    else:
        index = faiss.index_factory(
            points.shape[1], f"IVF{int(n**0.5)},Flat", faiss.METRIC_INNER_PRODUCT
        )
        index.cp.seed, index.nprobe = seed, 4
        index.train(points)
    index.add(points)
    neighbors = index.search(points, 11)[1][:, 1:].clip(0).ravel()
    graph = sp.csr_array((np.ones(10 * n), neighbors, np.arange(0, 10 * n + 1, 10)), (n, n))
    graph = graph + graph.T
    scale = sp.diags_array(graph.sum(1) ** -0.5)
    start = np.random.default_rng(seed).random(n)
    embedding = normalize(eigsh(scale @ graph @ scale, k, which="LA", tol=1e-3, v0=start)[1])
    return KMeans(k, n_init=5, random_state=seed).fit(embedding[:20000]).predict(embedding)


def sampled_spectral(views: Views, k: int, seed: int = 0) -> np.ndarray:
    """`faiss_spectral` on a uniform sample of dense views, and the nearest centroid for every row.

    This is the peer for a fit that samples.
    """
    n = len(views[0])
    rows = np.sort(np.random.default_rng(seed).choice(n, min(N_SAMPLED, n), replace=False))
    sample = [view[rows] for view in views]
    members = sp.csr_array(
        (np.ones(len(rows), np.float32), (faiss_spectral(sample, k, seed), range(len(rows))))
    )
    centers = normalize(members, "l1") @ concatenate(sample)
    parts = np.split(centers, np.cumsum([view.shape[1] for view in views])[:-1], axis=1)
    moments = [(view[:5000].mean(0), np.maximum(view[:5000].std(0), 1e-6)) for view in sample]
    bias, labels = -np.square(centers).sum(1) / 2, np.empty(n, int)
    for start in range(0, n, 2048):
        block, scores = slice(start, start + 2048), bias
        for view, (mean, deviation), part in zip(views, moments, parts, strict=True):
            scaled = (view[block] - mean) / deviation
            lengths = np.sqrt(np.einsum("ij,ij->i", scaled, scaled))
            scores = scores + scaled @ part.T / lengths[:, None]
        labels[block] = scores.argmax(1)
    return labels


def evoc(views: Views, k: int, seed: int = 0) -> np.ndarray:
    """EVoC asked for about k clusters. What it calls noise goes to the nearest cluster's mean."""
    from evoc import EVoC

    joined = _dense(concatenate(views))
    labels = EVoC(approx_n_clusters=k, random_state=seed).fit_predict(joined)
    noise = labels < 0
    if noise.any() and not noise.all():
        found = np.unique(labels[~noise])
        means = np.array([joined[labels == label].mean(0) for label in found])
        labels[noise] = found[pairwise_distances_argmin(joined[noise], means)]
    return labels
