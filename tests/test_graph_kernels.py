"""The operations on graphs, on groups of their nodes and on whole arrays, against formulas."""

from itertools import combinations

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from fastmvc import ops
from fastmvc._backend.arrays import Sparse, center_rows, distinct_rows, lift_rows, round_mantissa
from fastmvc._backend.assign import find_repeats
from fastmvc._backend.communities import (
    agglomerate,
    contract,
    line_histograms,
    links_to_label,
    move_nodes,
    strongest_links,
)
from fastmvc._backend.graphs import edge_distances, propagate, two_hops
from fastmvc._solvers import neighbors
from fastmvc._solvers.neighbors import EXACT_SAMPLES
from tests.data import generators
from tests.plain_fastmvc import unit_rows

sizes = st.integers(1, 70)


def random_graph(n_nodes, rng):
    """Symmetric, with loops and with nodes that have no edge: dense, and as the kernels take it."""
    has_edges = rng.random(n_nodes) < 0.9
    upper = np.triu(rng.random((n_nodes, n_nodes)) * (rng.random((n_nodes, n_nodes)) < 0.2))
    dense = (upper + upper.T) * np.outer(has_edges, has_edges)
    return dense, Sparse.of(sp.csr_array(dense))


def modularity(dense, labels, resolution):
    chance = np.outer(dense.sum(1), dense.sum(1)) / (dense.sum() or 1)
    return (dense - resolution * chance)[labels[:, None] == labels].sum()


@given(generators, sizes, sizes)
def test_contract(rng, n_nodes, n_labels):
    (dense, graph), labels = random_graph(n_nodes, rng), rng.integers(n_labels, size=n_nodes)
    members = np.eye(labels.max() + 1)[labels]
    assert_allclose(contract(graph, labels).to_scipy().toarray(), members.T @ dense @ members, 1e-4)


@given(generators, sizes, st.sampled_from([0.5, 1, 5]), st.integers(1, 3))
def test_moving_nodes_raises_the_modularity_and_keeps_the_groups(rng, n, resolution, n_groups):
    (dense, graph), within = random_graph(n, rng), rng.integers(n_groups, size=n)
    steps = [np.arange(n)]
    for n_passes in 1, 1, 100:
        steps.append(move_nodes(graph, steps[-1], within, resolution, n_passes))
    scores, labels = [modularity(dense, step, resolution) for step in steps], steps[-1]
    assert (np.diff(scores) > -1e-4).all()
    assert len(set(zip(labels, within, strict=True))) == labels.max() + 1
    for node, neighbor in np.argwhere(dense * (within[:, None] == within)):
        moved = np.where(np.arange(n) == node, labels[neighbor], labels)
        assert modularity(dense, moved, resolution) < scores[-1] + 1e-4


def test_communities_of_a_graph_in_several_blocks(monkeypatch):
    monkeypatch.setattr("fastmvc._backend.communities._BLOCK_EDGES", 100)
    truth = np.random.default_rng(0).integers(6, size=120)
    dense = (truth[:, None] == truth) + 0.01
    graph = Sparse.of(sp.csr_array(dense))
    labels = move_nodes(graph, np.arange(120), truth % 3, 1, 10)
    assert_array_equal(labels[:, None] == labels, truth[:, None] == truth)
    members = np.eye(6)[labels]
    assert_allclose(contract(graph, labels).to_scipy().toarray(), members.T @ dense @ members, 1e-4)


@given(generators, sizes, sizes)
def test_links_to_label(rng, n_nodes, n_rows):
    (dense, graph), labels = random_graph(n_nodes, rng), rng.integers(3, size=n_nodes)
    rows, wanted = rng.integers(n_nodes, size=n_rows), rng.integers(3, size=n_rows)
    shares, closest = links_to_label(graph, labels, rows, wanted)
    links = dense[rows] * (labels == wanted[:, None])
    assert_allclose(shares, links.sum(1) / (dense[rows].sum(1) + 1e-30), atol=1e-5)
    assert_array_equal(closest, np.where(links.any(1), links.argmax(1), rows))


@given(generators, sizes)
def test_strongest_links(rng, n_nodes):
    (dense, graph), groups = random_graph(n_nodes, rng), rng.integers(2, size=n_nodes)
    scales = (dense.sum(1) + 1e-30) ** -0.5
    strengths = dense * np.outer(scales, scales) * (groups[:, None] == groups)
    np.fill_diagonal(strengths, 0)
    nodes, partners = strongest_links(graph, groups).T
    assert set(nodes) == set(np.flatnonzero(strengths.any(1)))
    assert_allclose(strengths[nodes, partners], -np.sort(-strengths[nodes].max(1)), rtol=1e-5)


@given(generators, st.integers(1, 14), st.integers(0, 2))
def test_agglomerate_takes_the_cheapest_merge_and_keeps_the_larger(rng, n_nodes, n_discounts):
    (links, graph), counts = random_graph(n_nodes, rng), rng.integers(1, 50, n_nodes)
    sums = rng.standard_normal((n_nodes, 4), np.float32)
    discounts = [
        (rng.integers(3, size=n_nodes), rng.choice([1.0, 100.0])) for _ in range(n_discounts)
    ]
    merges = agglomerate(graph, sums, counts, discounts)
    members = {node: [node] for node in range(n_nodes)}

    def log_cost(first, second):
        a, b = members[first], members[second]
        distance = 1e-3 + cdist([sums[a].sum(0)], [sums[b].sum(0)], "cosine").item()
        size = 1 / (1 / counts[a].sum() + 1 / counts[b].sum())
        link = links[np.ix_(a, b)].sum() / (np.sqrt(links[a].sum() * links[b].sum()) or 1)
        discount = sum(worth for groups, worth in discounts if groups[first] == groups[second])
        return np.log(distance * np.sqrt(size / (link + 1e-4))) - discount

    for kept, gone in merges:
        assert log_cost(kept, gone) < min(log_cost(*p) for p in combinations(members, 2)) + 1e-3
        assert counts[members[kept]].sum() >= counts[members[gone]].sum()
        members[kept] += members.pop(gone)
    assert len(members) == 1


@given(generators, sizes, sizes)
def test_edge_distances(rng, n_nodes, width):
    dense, graph = random_graph(n_nodes, rng)
    points = rng.standard_normal((n_nodes, width), np.float32)
    expected = cdist(points, points, "sqeuclidean")[dense > 0]
    assert_allclose(edge_distances(graph, points), expected, 1e-4)


@given(generators, st.sampled_from([1, 50, 70_000]), st.integers(1, 9))
def test_line_histograms(rng, n_entries, n_bins):
    # Quarters are exact, so that some positions lie on the edges of the bins.
    points, directions = (rng.integers(-4, 5, (n, 3)).astype(np.float32) / 2 for n in (30, 4))
    rows, lines = rng.integers(30, size=n_entries), rng.integers(4, size=n_entries)
    weights, shifts = rng.random(n_entries), rng.integers(5, size=4).astype(np.float32)
    bins = np.floor((points[rows] * directions[lines]).sum(1) + shifts[lines])
    expected = (weights * (lines == np.c_[:4])) @ (bins[:, None] == np.arange(n_bins))
    found = line_histograms(points, (rows, weights, lines), directions, shifts, n_bins)
    assert_allclose(found, expected, 1e-4)


@given(generators, sizes, st.integers(0, 30), st.integers(1, 4))
def test_find_repeats(rng, n_points, n_stored, width):
    points, stored = (rng.integers(6, size=(n, width)) for n in (n_points, n_stored))
    stored = stored[np.argsort(stored[:, 0])]
    is_near = np.abs(points[:, None] - stored).max(2) <= 1
    found = find_repeats(points.astype(np.float32), stored.astype(np.float32), 1.0)
    assert_array_equal(found >= 0, is_near.any(1))
    assert is_near[found >= 0, found[found >= 0]].all()


@given(generators, sizes, st.integers(2, 40), st.integers(1, 4), st.sampled_from([0.3, 0.8]))
def test_propagate(rng, n_nodes, width, n_steps, share):
    dense, graph = random_graph(n_nodes, rng)
    points = start = unit_rows(rng.standard_normal((n_nodes, width), np.float32))
    found, objective = propagate(graph, start, share, n_steps)
    for step in range(n_steps):
        expected = np.vdot(points, share * dense @ points + 2 * (1 - share) * start)
        assert_allclose(objective[step], expected, 1e-4, 1e-4)
        points = unit_rows(share * dense @ points + (1 - share) * start)
    assert_allclose(found, points, atol=1e-4)


@given(generators, st.sampled_from([1, 40, 9000]), st.integers(1, 20), st.sampled_from([0, 0.5, 9]))
def test_lift_rows(rng, n_rows, width, lift):
    points = rng.standard_normal((n_rows, width)) * (rng.random((n_rows, 1)) < 0.8)
    expected = unit_rows(np.c_[points, lift * points.any(1)])
    assert_allclose(lift_rows(points, lift), expected, atol=1e-6)


@given(generators, st.sampled_from([1, 40, 20_000]), st.integers(1, 9), st.sampled_from([0.5, 1]))
def test_center_rows(rng, n_rows, width, share):
    points, present = 3 + rng.standard_normal((n_rows, width)), rng.random(n_rows) < share
    present[0], centered = True, points.astype(np.float32)
    mean, covariance = center_rows(centered, present)
    assert_allclose(mean, points[present].mean(0), atol=1e-4)
    assert_allclose(covariance, np.cov(points[present].T, bias=True), atol=1e-4)
    assert_allclose(centered, (points - mean) * present[:, None], atol=1e-5)


@pytest.mark.parametrize(("width", "digits"), [(1, 22), (2, 16), (3, 10), (40, 10)])
@given(generators)
def test_round_mantissa(width, digits, rng):
    points = (rng.standard_normal((30, width)) * 10.0 ** rng.integers(-20, 20, (30, 1))).astype("f")
    points[0] = 0
    steps = 2.0 ** (np.frexp(points)[1] - 1 - digits)
    expected = np.sign(points) * np.floor(np.abs(points) / steps + 0.5) * steps
    assert_array_equal(round_mantissa(points), expected)


@given(generators, sizes, st.integers(1, 5))
def test_distinct_rows(rng, n_rows, width):
    exact = rng.integers(3, size=(n_rows, width)) / 4
    first, sets = distinct_rows((exact + rng.uniform(-1e-7, 1e-7, exact.shape)).astype(np.float32))
    assert_array_equal(sets[:, None] == sets, cdist(exact, exact) == 0)
    assert_array_equal(sets[first], np.arange(sets.max() + 1))


@given(generators, sizes)
def test_two_hops(rng, n_nodes):
    dense, graph = random_graph(n_nodes, rng)
    partners, rows = rng.integers(-1, n_nodes, (n_nodes, 2), np.int32), rng.permutation(n_nodes)
    starts = np.append(np.arange(0, n_nodes, 3), n_nodes)
    listed, offsets = two_hops(graph, partners, rows, starts)
    groups = np.split(rows, starts[1:-1]), np.split(listed, offsets[1:-1])
    for group, found in zip(*groups, strict=True):
        near = np.append(group, np.nonzero(dense[group])[1])
        assert_array_equal(np.sort(found), np.setdiff1d(np.append(near, partners[near]), [-1]))


@pytest.mark.parametrize(
    ("recall", "least", "most", "round_cost"),
    [
        *[(0.6, 0.55, 0.75, 2000), (0.9, 0.86, 0.96, 2000), (1, 1, 1, 2000)],
        # As among many rows: neighbors' neighbors reach the first, and not the second.
        *[(0.8, 0.77, 0.96, 1), (0.999, 0.99, 1, 1)],
    ],
)
def test_neighbors_are_found_at_the_recall_asked_for(recall, least, most, round_cost, monkeypatch):
    monkeypatch.setattr(neighbors, "_ROUND", round_cost)
    points = unit_rows(np.random.default_rng(0).standard_normal((EXACT_SAMPLES + 1000, 24)))
    found = ops.nearest_neighbors(points, 10, recall=recall, random_state=0)[:500]
    cosines = points[:500] @ points.T - 2 * np.eye(500, len(points))
    tenth = np.partition(cosines, -10)[:, [-10]]
    assert (np.diff(np.sort(found)) > 0).all()
    assert least <= np.mean(np.take_along_axis(cosines, found, 1) > tenth - 1e-6) <= most


@pytest.mark.parametrize("recall", [0, -1, 1.5, np.nan, "high", None])
def test_a_bad_recall_is_named(recall):
    with pytest.raises((ValueError, TypeError), match="recall"):
        ops.nearest_neighbors(np.eye(4), 2, recall=recall)
