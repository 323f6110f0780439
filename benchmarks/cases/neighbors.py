"""Every row's nearest neighbors by cosine: the recall of a search, and the peers' searches.

A peer gets the lowest setting that reaches a given recall. Finding that setting is not timed.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.measure import timed
from fastmvc import ops

N_NEIGHBORS = 10
RECALL = 0.9

_N_CHECKED = 1000
_EFFORTS = np.unique(np.geomspace(1, 1024, 50).round().astype(int)).tolist()
_DEGREES = (11, 14, 18, 23, 30, 40, 60)


class Truth:
    """The exact answer for some random `rows`. A row that ties with a true neighbor is one too."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = normalize(points)
        self.rows = np.random.default_rng(0).permutation(len(points))[:_N_CHECKED]
        self._least = np.concatenate([self._last_cosine(r) for r in np.array_split(self.rows, 10)])

    def _last_cosine(self, rows: np.ndarray) -> np.ndarray:
        cosines = self.points[rows] @ self.points.T
        cosines[np.arange(len(rows)), rows] = -np.inf
        return np.partition(cosines, -N_NEIGHBORS, 1)[:, -N_NEIGHBORS].copy()

    def recall(self, found: np.ndarray) -> float:
        """Of lists for `rows`, which may include the row itself and −1."""
        cosines = np.einsum("id,ijd->ij", self.points[self.rows], self.points[found])
        is_other = (found >= 0) & (found != self.rows[:, None])
        hits = (is_other & (cosines >= self._least[:, None] - 1e-6)).sum(1)
        return float(hits.clip(max=N_NEIGHBORS).mean() / N_NEIGHBORS)

    def recall_of_all(self, found: np.ndarray) -> float:
        return self.recall(found[self.rows])


@dataclass(frozen=True)
class Search:
    name: str
    seconds: float
    recall: float


def own_search(truth: Truth) -> Search:
    call = partial(ops.nearest_neighbors, truth.points, N_NEIGHBORS, recall=RECALL, random_state=0)
    seconds, found = timed(call, 1)
    return Search(f"`nearest_neighbors`, recall={RECALL}", seconds, truth.recall_of_all(found))


def _faiss(layout: str, setting: str, truth: Truth, recall: float) -> Search:
    import faiss

    points = truth.points

    def build() -> Any:
        index = faiss.index_factory(points.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
        index.train(points)
        index.add(points)
        return index

    building, index = timed(build, 1)
    for effort in _EFFORTS:
        faiss.ParameterSpace().set_index_parameter(index, setting, effort)
        if truth.recall(index.search(points[truth.rows], N_NEIGHBORS + 1)[1]) >= recall:
            break
    searching, (_, found) = timed(partial(index.search, points, N_NEIGHBORS + 1), 1)
    name = f"faiss {layout}, {setting}={effort}"
    return Search(name, building + searching, truth.recall_of_all(found))


def faiss_ivf(truth: Truth, recall: float) -> Search:
    return _faiss(f"IVF{int(len(truth.points) ** 0.5)},Flat", "nprobe", truth, recall)


def faiss_hnsw(truth: Truth, recall: float) -> Search:
    return _faiss("HNSW16", "efSearch", truth, recall)


def nn_descent(truth: Truth, recall: float) -> Search:
    from pynndescent import NNDescent

    def graph(points: np.ndarray, degree: int) -> np.ndarray:
        index = NNDescent(points, "dot", n_neighbors=degree, random_state=0, n_jobs=-1)
        return index.neighbor_graph[0][:, : N_NEIGHBORS + 1]

    graph(truth.points[:2000], _DEGREES[0])  # Compiles.
    for degree in _DEGREES:
        seconds, found = timed(partial(graph, truth.points, degree), 1)
        if truth.recall_of_all(found) >= recall:
            break
    return Search(f"pynndescent, n_neighbors={degree}", seconds, truth.recall_of_all(found))
