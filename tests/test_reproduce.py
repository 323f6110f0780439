"""The comparison methods of `benchmarks.reproduce`, on synthetic data."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import polar, svdvals
from sklearn.preprocessing import normalize

from benchmarks.reproduce import fusions, pairings
from benchmarks.reproduce.anchor_ablation import aligned, variants
from benchmarks.reproduce.batch_loss import batched_loss
from benchmarks.reproduce.output import Output, beside
from benchmarks.reproduce.protocol import Case
from fastmvc import CCMVCFSF, ops

N_SAMPLES, N_CLUSTERS = 150, 3


@pytest.fixture(scope="module")
def case() -> Case:
    rng, labels = np.random.default_rng(0), np.arange(N_SAMPLES) % N_CLUSTERS
    views = [
        2 * rng.standard_normal((N_CLUSTERS, 12))[labels] + rng.standard_normal((N_SAMPLES, 12))
        for _ in range(3)
    ]
    return Case(views, labels)


@pytest.fixture(scope="module")
def partitions(case: Case) -> list[np.ndarray]:
    return [partition.astype(float) for partition in case.partitions()]


def dense(pairs: pairings.Factored) -> np.ndarray:
    return (pairs.factors * pairs.weights) @ pairs.factors.T


@pytest.mark.parametrize(
    "method", [*pairings.PAIRINGS, "IMVC", fusions.CONTINUAL, fusions.LATE_FUSION]
)
def test_every_method_finds_clear_clusters(
    method: str, case: Case, partitions: list[np.ndarray]
) -> None:
    history = next(fusions.histories(method, partitions, 0))
    assert len(history) == len(partitions)
    assert_allclose(history[-1].T @ history[-1], np.eye(N_CLUSTERS), atol=1e-6)
    assert case.mean_accuracy(history[-1]) > 95


def test_the_full_method_from_ops_matches_the_estimator(
    case: Case, partitions: list[np.ndarray]
) -> None:
    """With every sample a candidate, the pairs do not depend on the draw."""
    pairs = pairings.filtered(partitions, 0, N_SAMPLES)
    consensus = fusions.continual(partitions, pairs, 0.02)[-1]
    model = case.fit(CCMVCFSF, lam=0.02, kernel="linear", n_candidates=N_SAMPLES)
    assert svdvals(consensus.T @ model.consensus_).min() > 0.99


@pytest.mark.parametrize("method", ["CMVC-G", "CCMVC-S", "CCMVC-K"])
def test_factored_pairs_fuse_as_their_dense_matrix(
    method: str, partitions: list[np.ndarray]
) -> None:
    pairs = pairings.PAIRINGS[method](partitions, 0)[-1]
    expected = ops.fuse_partitions(*partitions[:2], dense(pairs), 0.01).consensus
    assert_allclose(fusions.fuse(*partitions[:2], pairs, 0.01), expected, atol=1e-6)


def test_dense_pairs_have_the_stated_weights(case: Case, partitions: list[np.ndarray]) -> None:
    ideal = [np.eye(N_CLUSTERS)[case.labels]] * 2
    together = case.labels[:, None] == case.labels
    assert_allclose(dense(pairings.same_cluster(ideal, 0)[-1]), np.where(together, 5, -1))
    cosines = np.mean([normalize(part) @ normalize(part).T for part in partitions], 0)
    assert_allclose(dense(pairings.unfiltered(partitions, 0)[-1]), cosines, atol=1e-12)


def test_random_candidates_give_near_positives_and_far_negatives(
    case: Case, partitions: list[np.ndarray]
) -> None:
    pairs = pairings.random_candidates(partitions, 0)[0].toarray()
    together = case.labels[:, None] == case.labels
    assert not pairs.diagonal().any()
    assert together[pairs > 0].mean() > 0.95
    assert together[pairs < 0].mean() < 0.05


def test_eq_5_weighs_the_memory(partitions: list[np.ndarray]) -> None:
    first, second = partitions[:2]
    expected = polar(4 * first + second @ polar(second.T @ first)[0])[0]
    assert_allclose(fusions.continual([first, second], memory=4)[-1], expected, atol=1e-6)


def test_late_fusion_undoes_rotations_and_discounts_noise(partitions: list[np.ndarray]) -> None:
    rng, truth = np.random.default_rng(1), partitions[0]
    copies = [truth @ polar(rng.standard_normal((N_CLUSTERS,) * 2))[0] for _ in range(2)]
    consensus, weights = fusions.late_fusion([*copies, polar(rng.standard_normal(truth.shape))[0]])
    assert svdvals(consensus.T @ truth).min() > 0.99
    assert weights @ weights == pytest.approx(1)
    assert weights[0] == pytest.approx(weights[1], abs=1e-5)
    assert weights[2] < weights[0] / 3


def test_batches_drop_the_pairs_between_them() -> None:
    pairs = sp.csr_array([[0, 5, 0, -1], [5, 0, 0, 0], [0, 0, 0, 5], [-1, 0, 5, 0]], dtype=float)
    assert batched_loss(np.ones((4, 1)), pairs, [np.arange(4)]) == pytest.approx(18 / 4)
    assert batched_loss(np.ones((4, 1)), pairs, np.arange(4).reshape(2, 2)) == pytest.approx(10)


def test_alignment_undoes_a_permutation_of_the_anchors() -> None:
    rng = np.random.default_rng(2)
    graph = ops.project_simplex(rng.standard_normal((40, 6)))
    assert_array_equal(aligned([graph, graph[:, rng.permutation(6)]])[1], graph)


def test_anchor_variants_find_clear_clusters(case: Case) -> None:
    scores = variants(case)
    for variant in ("Common graph only", "Fusion after alignment", "Full model"):
        assert scores[variant] > 95


def test_a_table_is_markdown(tmp_path: Path) -> None:
    Output(tmp_path).table("scores", ["Set", "A", "B"], [["x", 1.26, beside(2, 3.04)]])
    lines = (tmp_path / "reproduce-scores.md").read_text().splitlines()[2:-2]
    assert lines == ["| Set | A | B |", "| --- | --: | --: |", "| x | 1.3 | 2.0 (3.0) |"]
