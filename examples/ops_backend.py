"""Another tool with `fastmvc.ops` as its backend.

The tool has its own embedding (Laplacian eigenmaps) and its own last step (Ward linkage). It
leaves the mining of pairs and the fusion of embeddings to `ops`.
"""

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.datasets import load_digits
from sklearn.manifold import SpectralEmbedding
from sklearn.preprocessing import normalize

from fastmvc import metrics, ops

N_CLUSTERS = 10


def embed(view: np.ndarray) -> np.ndarray:
    """An n × k partition with orthonormal columns, as `fuse_partitions` expects."""
    eigenmaps = SpectralEmbedding(N_CLUSTERS, n_neighbors=20, random_state=0).fit_transform(view)
    return np.linalg.qr(eigenmaps).Q


def label(partition: np.ndarray) -> np.ndarray:
    return AgglomerativeClustering(N_CLUSTERS).fit_predict(normalize(partition))


digits = load_digits()
top, bottom = embed(digits.data[:, :32]), embed(digits.data[:, 32:])

pairs = ops.merge_pairs([ops.sample_partners(half, random_state=0) for half in (top, bottom)])
# The pairs' pull grows with their number, so their weight falls with it.
weight = 1 / abs(pairs).sum(axis=1).mean()
fusion = ops.fuse_partitions(top, bottom, pairs, weight)

for name, partition in {"top": top, "bottom": bottom, "fused": fusion.consensus}.items():
    print(f"{name}: accuracy {metrics.accuracy(digits.target, label(partition)):.3f}")
