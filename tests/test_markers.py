"""Views that are kernels, graphs or ready partitions."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

from fastmvc import Graph, Kernel, Partition, ops
from fastmvc.metrics import accuracy
from tests import plain
from tests.data import K, blobs, classes, dense_view, frame

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
(FIRST, SECOND), TRUTH = blobs()
KERNEL = rbf_kernel(FIRST)
# Directed, with one connected component for each class.
GRAPH = plain.adjacency(plain.nearest_neighbors(FIRST, 10))


@pytest.mark.parametrize(
    "view",
    [
        Kernel(KERNEL),
        Kernel(FIRST @ FIRST.T),
        Kernel(np.tanh(FIRST @ FIRST.T)),
        Kernel(KERNEL.astype(np.float32) * 1e30),
        Kernel(KERNEL * 1e-30),
        Kernel(KERNEL.astype(np.float32) + 1e4),
        Kernel(sp.csr_array(KERNEL * (KERNEL > 0.5))),
        Graph(GRAPH),
        Graph(GRAPH.toarray() > 0),
        Graph(GRAPH * 1e30),
        Graph(GRAPH * 1e-30),
        Partition(TRUTH),
        Partition(10 * TRUTH.astype(float)),
        Partition(np.array(list("abcd"))[TRUTH].tolist()),
        Partition(pd.Series(TRUTH, dtype="category")),
        Partition(0.7 * np.eye(K)[TRUTH] + 0.3 * np.random.default_rng(0).dirichlet([1] * K, 240)),
        Partition(sp.csr_array(np.eye(K)[TRUTH])),
    ],
    ids=lambda view: type(view).__name__,
)
def test_alone_and_beside_features(make, view):
    model = make().fit([view])
    assert accuracy(TRUTH, model.labels_) > 0.98
    assert np.mean(model.predict([view]) == model.labels_) > 0.98
    assert accuracy(TRUTH, make().fit_predict([view, SECOND])) > 0.98


def test_a_kernel_gives_its_centered_eigenvectors():
    kernel, centering = rbf_kernel(dense_view(classes(240, K + 1))), np.eye(240) - 1 / 240
    expected = np.linalg.eigh(centering @ kernel @ centering)[1][:, -K:]
    partition = ops.base_partition(Kernel(kernel), K, random_state=0)
    assert_allclose(partition @ partition.T, expected @ expected.T, atol=1e-4)


def without_first_ten():
    kept = np.arange(240) >= 10
    both = np.outer(kept, kept)
    return [
        Kernel(np.where(both, KERNEL, np.nan)),
        Graph(GRAPH.multiply(both)),
        Partition(np.where(kept, TRUTH, -1)),
        Partition(np.where(kept, TRUTH, np.nan)),
        Partition(np.where(kept, TRUTH.astype(str), None)),
    ]


@pytest.mark.parametrize("view", without_first_ten(), ids=lambda view: type(view).__name__)
def test_absent_and_isolated_samples(make, view):
    labels = make().fit_predict([view])
    assert_array_equal(labels[:10], -1)
    assert accuracy(TRUTH[10:], labels[10:]) > 0.98
    assert accuracy(TRUTH, make().fit_predict([view, SECOND])) > 0.98


def test_a_graph_with_many_small_components_beside_the_clusters(make):
    graph = sp.block_diag([GRAPH, *[np.ones((2, 2))] * 10])
    assert accuracy(TRUTH, make().fit_predict([Graph(graph)])[:240]) > 0.95


def test_a_graph_without_edges_tells_nothing(make):
    assert accuracy(TRUTH, make().fit_predict([Graph(sp.csr_array((240, 240))), SECOND])) == 1


@pytest.mark.parametrize(("kind", "matrix"), [(Kernel, KERNEL), (Graph, GRAPH.toarray())])
def test_new_samples_have_one_column_for_each_fitted_sample(make, kind, matrix):
    model = make().fit([kind(matrix[:200, :200])])
    assert accuracy(TRUTH, np.append(model.labels_, model.predict([matrix[200:, :200]]))) > 0.98
    with pytest.raises(ValueError, match="one for each fitted sample"):
        model.predict([matrix[200:]])


def test_a_kernel_frame_is_matched_by_its_rows_and_columns(make):
    ids, rng = frame(FIRST).index, np.random.default_rng(0)
    kernel = pd.DataFrame(KERNEL, ids, ids).iloc[rng.permutation(240), rng.permutation(240)]
    model = make().fit([frame(SECOND), Kernel(kernel)])
    assert accuracy(TRUTH, model.labels_) == 1
    assert_array_equal(model.predict([None, kernel.loc[ids]]), model.labels_)


def test_new_labels_are_matched_to_the_fitted_ones(make):
    model = make().fit([Partition(np.array(list("abcd"))[TRUTH])])
    expected = [model.labels_[TRUTH == 3][0], model.labels_[TRUTH == 1][0], -1]
    assert_array_equal(model.predict([["d", "b", "z"]]), expected)


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        (Kernel(FIRST), "square"),
        (Graph(GRAPH[:, :100]), "square"),
        (Kernel(np.triu(KERNEL)), "symmetric"),
        (Graph(-GRAPH), "negative"),
        (Kernel(np.where(np.eye(240), np.inf, KERNEL)), "infinite"),
        (Graph(GRAPH * np.inf), "infinite"),
        (Partition(np.where(np.eye(K)[TRUTH], np.inf, 0)), "infinite"),
    ],
)
def test_errors_name_the_view_and_the_cause(make, view, cause):
    with pytest.raises(ValueError, match=f"view 1.*{cause}"):
        make().fit([SECOND, view])
