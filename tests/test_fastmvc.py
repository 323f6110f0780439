"""FastMVC against its plain version, step by step and from end to end."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import FastMVC
from fastmvc._backend.arrays import Sparse, distinct_rows
from fastmvc._backend.assign import hartigan_sweeps, label_means
from fastmvc._continual import coordinates
from fastmvc._fastmvc import discovery, graph, modes, signal, sketch, start, tree
from fastmvc._fastmvc.leaves import Leaves
from fastmvc._fastmvc.rare import closed_subset
from fastmvc._fastmvc.separation import Separation
from fastmvc._fastmvc.valleys import Histograms
from fastmvc._fastmvc.view_weights import ViewAgreement
from fastmvc._solvers.algebra import leading_eigenpairs
from tests import plain_fastmvc as plain
from tests.data import K, classes, dense_view, generators

pytestmark = pytest.mark.filterwarnings("ignore:.*no agreement")

NO_STEPS = np.zeros((0, 4), np.float32)


def gram(points):
    """What is left of the points when the choice of axes is taken away."""
    return points @ points.T


def single(points):
    return points.astype(np.float32)


def stored(matrix):
    return Sparse.of(sp.csr_array(matrix))


def without(view, rows):
    view = view.copy()
    view[rows] = np.nan
    return view


def inputs():
    truth, rng = classes(120), np.random.default_rng(0)
    first, second = dense_view(truth, 12, 0, 1.0), dense_view(truth, 20, 1, 2.0)
    return {
        "one view": [first],
        "a strong view and a weak one": [first, second],
        "many rows": [dense_view(classes(340), 6, seed, 0.8) for seed in (0, 1)],
        "a wide view": [dense_view(truth, 60, 2, 0.7), second],
        "faint clusters": [dense_view(truth, 40, 4, 2.0)],
        "one line": [2.0 * truth[:, None] + rng.normal(size=(120, 5)), first],
        "one column with two peaks": [np.c_[rng.normal(9 * (truth % 2)), second]],
        "noise": [first, rng.normal(size=(120, 8))],
        "copies": [first, second, first, first + 0.3 * rng.normal(size=first.shape)],
        "absent samples": [
            without(first, slice(30)),
            without(dense_view(truth, 9, 3, 1.0), slice(80, None)),
            without(second, slice(None, None, 3)),
        ],
    }


INPUTS = inputs()


@pytest.mark.parametrize("name", INPUTS)
def test_a_fit_from_end_to_end(name, monkeypatch):
    # The one is drawn at random, and the other would reorder neighbors that are nearly tied.
    monkeypatch.setattr(signal, "_bulk_clumping", lambda *_: 0.0)
    monkeypatch.setattr(coordinates, "round_mantissa", np.asarray)
    model = FastMVC(K, scaling="standard", random_state=0).fit(INPUTS[name])
    weights, embedding, edges = plain.fit(INPUTS[name])
    assert_allclose(model.view_weights_, weights, rtol=1e-3)
    assert_allclose(gram(model.embedding_), gram(embedding), atol=2e-3)
    assert_allclose(model.graph_.toarray(), edges, atol=2e-3)


def test_samples_that_only_noise_tells_of_take_no_part_in_the_graph():
    view, noise = INPUTS["noise"]
    model = FastMVC(K, random_state=0).fit([without(view, slice(20)), noise])
    assert_array_equal(np.flatnonzero(model.graph_.sum(1)), range(20, 120))


@pytest.mark.parametrize(
    ("clumping", "hiding_rows"), [(0.0, 25_000), (0.2, 25_000), (0.6, 25_000), (0.0, 100), (0.0, 5)]
)
@pytest.mark.parametrize("name", ["one view", "a wide view", "one line"])
def test_the_signal_of_a_view(name, clumping, hiding_rows, monkeypatch):
    monkeypatch.setattr(signal, "_bulk_clumping", lambda *_: clumping)
    monkeypatch.setattr(signal, "_HIDING_ROWS", hiding_rows)
    view = without(INPUTS[name][0], slice(10))
    state = FastMVC(K, scaling="standard", random_state=0).fit([view])._whole.state
    _, term, credit = plain.signal(view, clumping, hiding_rows)
    expected = plain.update_sketch(term[:, :0], np.sqrt(credit) * term)[0]
    assert_allclose(state.agreement.credits, [credit], rtol=1e-5)
    lengths = np.linalg.norm(state.coordinates.fitted, axis=0)
    assert_allclose(lengths, np.linalg.norm(expected, axis=0), rtol=1e-3)


@given(generators, st.integers(1, 3))
def test_clumping(rng, n_bulk):
    points = rng.integers(2, size=(100, 3)) + rng.uniform(0.05, 0.3) * rng.normal(size=(100, 3))
    points, bulk = points - points.mean(0), np.arange(3) >= 3 - n_bulk
    noise, variances = rng.standard_normal((100, n_bulk), np.float32), points.var(0)
    drawn = SimpleNamespace(permutation=np.sort, standard_normal=lambda *_: noise)
    gaussian = np.c_[points[:, ~bulk], noise * np.sqrt(variances[bulk])]
    expected = plain.clumping(points, gaussian, 2 * np.sqrt(variances[0]))
    assert_allclose(
        signal._bulk_clumping(single(points), variances, bulk, drawn), expected, atol=2e-3
    )


@pytest.mark.parametrize("width", [1, 3, 20, 100, 200])
@pytest.mark.parametrize("decay", [0.1, 0.6, 0.85, 0.95, 0.99, 0.999])
def test_the_lift_and_the_number_of_directions(width, decay):
    variances = 3 * decay ** np.arange(width)
    assert_allclose(signal.lift_for(variances), plain.lift_for(variances))
    assert sketch.n_directions(variances, sketch.sketch_width(K)) == plain.n_directions(variances)


@given(generators)
def test_near_copies_share_their_credit(rng):
    base, credits = rng.standard_normal((60, 12)), rng.random(6)
    terms = [base + size * rng.standard_normal(base.shape) for size in (0, 0.03, 0.15, 0.4, 3, 0.1)]
    terms[3][:25], terms[5][15:] = 0, 0
    agreement = ViewAgreement.empty(60, rng)
    for term, credit in zip(terms, credits, strict=True):
        agreement = agreement.joined(term, credit)
    expected = np.array([[plain.alignment(a, b) for a in terms] for b in terms])
    np.fill_diagonal(expected, 1)
    assert_allclose(agreement.alignment, expected, atol=1e-3)
    assert_allclose(agreement.weights(), credits / plain.copies(expected), rtol=2e-3)


@given(generators, st.sampled_from([(0, 0), (20, 0), (0, 20), (25, 30), (30, 30)]))
def test_the_sketch_fills_in_absent_views(rng, n_absent):
    old = rng.standard_normal((60, 5))
    term = old @ rng.standard_normal((5, 7)) + rng.standard_normal((60, 7))
    old[: n_absent[0]], term[60 - n_absent[1] :] = 0, 0
    merged = sketch.update_sketch(single(old), single(term), 63)(single(old), single(term))
    assert_allclose(gram(merged), gram(plain.update_sketch(old, term)[0]), atol=1e-3)


def scene(rng, n_clusters=4, noise=0.5):
    """Unit rows in unequal groups, their graph, and the groups."""
    labels = rng.permutation(np.repeat(np.arange(n_clusters), rng.integers(5, 40, n_clusters)))
    points = rng.normal(size=(n_clusters, 4))[labels] + noise * rng.normal(size=(len(labels), 4))
    points = plain.lifted(points, 2)
    lists = plain.neighbors(points)
    return plain.normalized(lists + lists.T), points, labels


@given(generators, st.sampled_from([1, 40]))
def test_sharpening(rng, reach):
    edges, points, _ = scene(rng)
    found = graph.sharpen(stored(edges), single(points), reach).to_scipy().toarray()
    assert_allclose(found, plain.sharpen(edges, points, reach), atol=1e-5)


@given(generators)
def test_smoothing(rng):
    edges, points, _ = scene(rng)
    found = graph.smooth(stored(edges), single(points))[0]
    assert_allclose(found, plain.smooth(edges, points), atol=1e-5)


@given(generators)
def test_every_cut_of_the_tree(rng):
    edges, points, labels = scene(rng, 9, rng.choice([0.1, 0.5]))
    leaves = Leaves.of(stored(edges), single(points), labels)
    merges = tree.merge_tree(leaves)
    for expected in plain.greedy_tree(edges, points, labels):
        found = tree.cut(merges, len(set(expected)))[labels]
        assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@given(generators)
def test_the_tree_above_the_clusters_ignores_their_inner_edges(rng):
    edges, points, labels = scene(rng, 9)
    merges = tree.tree_above(stored(edges), single(points), labels)
    between = edges * (labels[:, None] != labels) + 1e-12 * np.eye(len(edges))
    for expected in plain.greedy_tree(between, points, labels):
        found = tree.cut(merges, len(set(expected)))[labels]
        assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@given(generators, st.sampled_from([0, 0.04, 0.5]))
def test_the_separation_that_clusters_need(rng, clumping):
    edges, points, labels = scene(rng, noise=rng.choice([0.2, 0.4, 1]))
    smoothed = points + rng.uniform(0.3, 2) * (plain.smooth(edges, points) - points)
    leaves = Leaves.of(stored(edges), single(smoothed), labels)
    with patch("fastmvc._fastmvc.separation.clumping", return_value=clumping):
        found = Separation.of(single(points), leaves, NO_STEPS, rng)
    kept = [edges[rows][:, rows].sum() / edges[rows].sum() for rows in labels[:, None] == labels]
    assert_allclose(found.usual_retention, np.median(kept), rtol=1e-4)
    valley, z_score, roughness, tested = plain.separation(points, smoothed, clumping)
    assert_allclose(
        [found.valley, found.z_score, found.roughness], [valley, z_score, roughness], rtol=1e-4
    )
    assert_allclose(found.points, tested, atol=1e-5)


@given(generators, st.sampled_from([0, 4]), st.sampled_from([1, 3]))
def test_centers_must_be_farther_apart_than_by_chance(rng, n_copies, n_joined):
    edges, points, labels = scene(rng)
    points[np.flatnonzero(labels == 0)[:n_copies]] = points[labels == 0][0]
    leaves, clusters = (
        Leaves.of(stored(edges), single(points), labels),
        np.minimum(range(4), n_joined),
    )
    found = replace(Separation.of(leaves.points, leaves, NO_STEPS, rng), roughness=0.5)
    score = plain.chance_score(points, clusters[labels] == 0, clusters[labels] == 1, 0.5)
    for margin in -0.01, 0.01:
        with patch.multiple(
            Separation.__module__, _CHANCE=max(score, 0) + margin, _FEW_ROWS=len(points)
        ):
            assert found.exceed_chance(leaves, clusters, np.array([[0, 1]])) == [margin < 0 < score]


@pytest.mark.parametrize(("roughness", "usual"), [(0.05, 0.9), (0.5, 0.9), (0.5, 0.1)])
def test_which_clusters_are_isolated(roughness, usual):
    labels, points = np.repeat([0, 1, 2, 3], [1, 8, 70, 211]), np.eye(290, 2, dtype=np.float32)
    pairs = np.array([[0, 3], [1, 2], [2, 3], [3, 1]])
    separation = Separation(1, 1, roughness, usual, points, points, np.ones(290), NO_STEPS)
    for weight in np.geomspace(1e-6, 1e-2, 50):
        edges = np.where(labels[:, None] == labels, 0.01, weight)
        leaves = Leaves.of(stored(edges), points, labels)
        expected = [
            plain.is_isolated(edges, labels == a, labels == b, roughness, usual) for a, b in pairs
        ]
        assert_array_equal(separation.is_isolated(leaves.links, leaves.sizes, pairs), expected)


@given(generators, st.sampled_from([(4, 0.05, 0.8), (4, 0.03, 0.7), (40, 0.01, 0.6)]))
def test_the_valley_test_turns_at_the_plain_depth(rng, setting):
    n_clusters, roughness, shallowest = setting
    edges, points, labels = scene(rng, n_clusters, 0.7)
    leaves, own = Leaves.of(stored(edges), single(points), labels), np.arange(n_clusters)
    pair = np.argsort(leaves.sizes)[np.sort(rng.choice(n_clusters, 2, replace=False))]
    members, z_score = (np.flatnonzero(labels == label) for label in pair), rng.uniform(1, 3)
    surplus = max(n_clusters / (2e5 * roughness**2), 1)
    depth = plain.valley(edges, points, *members, z_score, surplus, shallowest)
    histograms = Histograms.of(leaves, own, pair[None])
    for margin in -1e-3, 1e-3:
        found = histograms.have_valleys(depth + margin, z_score, roughness, n_clusters)
        assert found == [margin > 0 and depth < np.inf]


@given(generators)
def test_no_path_leads_out_of_the_closed_subset(rng):
    neighbors, is_member = (
        (np.arange(40)[:, None] + rng.integers(-2, 3, (40, 2))) % 40,
        rng.random(40) < 0.8,
    )
    paths = np.linalg.matrix_power(np.eye(40) + np.eye(40)[neighbors].sum(1), 40)
    assert_array_equal(closed_subset(neighbors, is_member), paths @ ~is_member == 0)


def test_close_rows_on_a_line_do_not_chain_into_one_set_of_copies():
    points = np.linspace(0, 0.1, 50_000, dtype=np.float32)[:, None]
    first, sets = distinct_rows(points)
    assert np.abs(points - points[first[sets]]).max() < 1e-3


def test_the_steps_of_a_lattice_are_those_between_its_rows():
    rng = np.random.default_rng(0)
    ratings = rng.integers(5, size=(3000, 2)) * [1, 0.25]
    views = [np.c_[ratings, rng.normal(size=(3000, 20))], rng.normal(size=(3000, 8))]
    state = FastMVC(K, random_state=0).fit(views)._whole.state
    slopes = np.linalg.lstsq(ratings - ratings.mean(0), state.coordinates.fitted)[0] * [[1], [0.25]]
    found = state.steps[np.argsort(np.abs(state.steps @ slopes[1]))]
    assert_allclose(found, slopes, atol=0.1 * np.abs(slopes).max())


@given(generators, st.integers(2, 5), st.sampled_from([1e-4, 1e-3, 0.1]))
def test_the_spectral_embedding_of_the_leaves(rng, n_clusters, coupling):
    links = single(coupling * rng.random((12, 12)) + np.diag(rng.uniform(1, 5, 12)))
    links = links + links.T
    found, certainty = start.spectral_embedding(stored(links), n_clusters)
    expected = plain.spectral_embedding(links.astype(float), n_clusters)
    assert_allclose(gram(found), gram(expected[0]), atol=1e-4)
    assert_allclose(certainty, expected[1], rtol=1e-3)


@given(generators, st.sampled_from([0.2, 0.5, 1]))
def test_which_clusters_are_halves(rng, noise):
    edges, points, labels = scene(rng, 6, noise)
    found = modes.join_halves(Leaves.of(stored(edges), single(points), labels), np.arange(6))
    found, expected = found[labels], plain.join_halves(points, labels)
    assert_array_equal(found[:, None] == found, expected[:, None] == expected)


@given(generators, st.integers(2, 6))
def test_the_score_of_a_cut(rng, n_clusters):
    edges, points, groups = scene(rng, 6)
    groups[0] = 6
    labels = np.append(np.arange(6) % n_clusters, n_clusters)
    found = discovery._score(Leaves.of(stored(edges), single(points), groups), labels)
    assert_allclose(found, plain.score(edges, points, labels[groups]), atol=1e-5)


@given(generators, st.integers(2, 6))
def test_a_sweep_of_hartigan_takes_each_rows_best_move_in_turn(rng, n_clusters):
    points = plain.unit_rows(rng.standard_normal((20, 5))).astype(np.float32)
    labels = rng.permutation(20) % n_clusters

    def sum_of_squares(row, label):
        moved = np.where(np.arange(20) == row, label, labels)
        return sum(points[moved == c].var(0).sum() * np.sum(moved == c) for c in range(n_clusters))

    centers, sizes = label_means(points, labels, n_clusters), np.bincount(labels)
    candidates = np.tile(np.arange(n_clusters, dtype=np.int32), (20, 1))
    found = hartigan_sweeps(points, candidates, labels, centers, sizes, 1)
    for row in range(20):
        choices = range(n_clusters) if np.sum(labels == labels[row]) > 1 else [labels[row]]
        labels[row] = min(choices, key=partial(sum_of_squares, row))
    assert_array_equal(found, labels)
    assert_allclose(centers, [points[labels == c].mean(0) for c in range(n_clusters)], atol=1e-5)


@pytest.mark.parametrize("count", [1, 4, 20, None])
def test_the_leading_eigenpairs_are_those_of_the_full_decomposition(count):
    matrix = np.cov(np.random.default_rng(0).normal(size=(40, 100)))
    values, vectors = leading_eigenpairs(matrix, count)
    assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1][:count])
    assert_allclose(matrix @ vectors, vectors * values, atol=1e-10)
