"""The pipelines that fastmvc is measured against.

Each takes raw views and returns labels, so its time includes its preprocessing, as ours does.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances_argmin
from sklearn.preprocessing import normalize

Views = list[np.ndarray]


def concatenate(views: Views) -> np.ndarray:
    """TF-IDF for mostly-zero counts, z-scores otherwise; unit rows; side by side."""
    parts = []
    for view in views:
        view = np.asarray(view, np.float32)
        head = view[:5000]
        if head.min() >= 0 and np.count_nonzero(head) < 0.3 * head.size:
            parts.append(TfidfTransformer().fit_transform(sp.csr_array(view)).toarray())
        else:
            scaled = (view - head.mean(0)) / np.maximum(head.std(0), np.float32(1e-6))
            parts.append(normalize(scaled, copy=False))
    return np.hstack(parts, dtype=np.float32)


def sklearn_kmeans(views: Views, k: int, n_init: int = 10) -> np.ndarray:
    return KMeans(k, n_init=n_init, random_state=0).fit_predict(concatenate(views))


def faiss_kmeans(views: Views, k: int) -> np.ndarray:
    import faiss

    joined = concatenate(views)
    model = faiss.Kmeans(joined.shape[1], k)
    model.train(joined)
    return model.index.search(joined, 1)[1].ravel()


def faiss_spectral(views: Views, k: int) -> np.ndarray:
    """The fastest spectral pipeline an expert can assemble: sampled PCA, faiss IVF, ARPACK."""
    import faiss

    joined = concatenate(views)
    n = len(joined)
    pca = PCA(min(64, joined.shape[1]), random_state=0).fit(joined[:10000])
    points = normalize(pca.transform(joined))
    index = faiss.index_factory(
        points.shape[1], f"IVF{int(n**0.5)},Flat", faiss.METRIC_INNER_PRODUCT
    )
    index.train(points)
    index.add(points)
    index.nprobe = 4
    neighbors = index.search(points, 11)[1][:, 1:].clip(0).ravel()
    graph = sp.csr_array((np.ones(10 * n), neighbors, np.arange(0, 10 * n + 1, 10)), (n, n))
    graph = graph + graph.T
    scale = sp.diags_array(graph.sum(1) ** -0.5)
    start = np.random.default_rng(0).random(n)
    embedding = normalize(eigsh(scale @ graph @ scale, k, which="LA", tol=1e-3, v0=start)[1])
    return KMeans(k, n_init=5, random_state=0).fit(embedding[:20000]).predict(embedding)


def sampled_spectral(views: Views, k: int, n_sampled: int = 100_000) -> np.ndarray:
    """`faiss_spectral` on a uniform sample of dense views, and the nearest centroid for every row.

    This is the peer for a fit that samples.
    """
    n = len(views[0])
    rows = np.sort(np.random.default_rng(0).choice(n, min(n_sampled, n), replace=False))
    sample = [view[rows] for view in views]
    members = sp.csr_array(
        (np.ones(len(rows), np.float32), (faiss_spectral(sample, k), range(len(rows))))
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


def evoc(views: Views, k: int) -> np.ndarray:
    """EVoC asked for about k clusters. What it calls noise goes to the nearest cluster's mean."""
    from evoc import EVoC

    joined = concatenate(views)
    labels = EVoC(approx_n_clusters=k, random_state=0).fit_predict(joined)
    noise = labels < 0
    if noise.any() and not noise.all():
        found = np.unique(labels[~noise])
        means = np.array([joined[labels == label].mean(0) for label in found])
        labels[noise] = found[pairwise_distances_argmin(joined[noise], means)]
    return labels
