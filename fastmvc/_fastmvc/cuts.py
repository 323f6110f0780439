"""Choosing among clusterings by the fused graph, and refining the chosen one on it."""

from dataclasses import replace

import numpy as np

from fastmvc._backend.arrays import multiply, normalize_rows, padded
from fastmvc._backend.assign import assign
from fastmvc._backend.graphs import edge_weights_by_label
from fastmvc._backend.threads import parallel_map
from fastmvc._continual.assignment import Assignment, assign_labels, average_tied
from fastmvc._fastmvc.embeddings import Candidates
from fastmvc._fastmvc.graph import FusedGraph
from fastmvc._solvers.seeds import stage_rng

_MAX_VOTES, _STEPS_PER_ROUND = 24, 6
_VOTING_WORK = 2 * 10**9


def best_assignment(
    graph: FusedGraph,
    candidates: Candidates,
    included: np.ndarray,
    ties: np.ndarray,
    known: np.ndarray,
    n_clusters: int,
    seed: int,
) -> Assignment:
    """`assign_labels` on each candidate. The one that cuts the graph least is refined by a vote."""

    def scored(embedding: np.ndarray) -> tuple[float, Assignment]:
        assignment = assign_labels(embedding, included, ties, known, n_clusters, stage_rng(seed))
        return edge_retention(graph, _every_label(assignment), n_clusters), assignment

    scores, assignments = zip(
        *parallel_map(scored, candidates.embeddings, nested=True), strict=True
    )
    best = assignments[np.argmax(np.multiply(scores, candidates.penalties))]
    labels = _every_label(best)
    if (votes := neighbor_votes(graph, labels, n_clusters, candidates.gap)) is not None:
        average_tied(votes, ties)
        _follow_votes(votes * included[:, None], labels, best.embedding, best.centers)
    return replace(best, labels=np.where(included, labels, -1))


def _every_label(assignment: Assignment) -> np.ndarray:
    """The labels, with the cluster nearest to the origin for the rows that took no part."""
    origin = np.zeros_like(assignment.centers[:1])
    return np.where(assignment.labels < 0, assign(origin, assignment.centers), assignment.labels)


def edge_retention(graph: FusedGraph, labels: np.ndarray, n_clusters: int) -> float:
    """Σ log(the share of a cluster's edges that stay in it). A leaky cluster costs much."""
    inside, total = edge_weights_by_label(graph.matrix, labels[graph.order], n_clusters)
    return float(np.log(np.clip(inside / np.maximum(total, 1e-30), 1e-3, 1)).sum())


def neighbor_votes(
    graph: FusedGraph, labels: np.ndarray, n_clusters: int, gap: float
) -> np.ndarray | None:
    """The n × k labels after diffusing for half as long as the clusters themselves last.

    None where there are so many clusters that this would cost more than the rest of the fit.
    """
    affordable = _VOTING_WORK // (n_clusters * max(len(graph.matrix.indices), 10**6))
    n_steps = int(min(max(0.5 / max(gap, 1e-6), 1), _MAX_VOTES, affordable))
    if not n_steps:
        return None
    # A long diffusion is cut into rounds, each of which starts from whole votes again.
    labels = labels[graph.order]
    for _ in range(max(n_steps // _STEPS_PER_ROUND, 1)):
        votes = padded(len(labels), n_clusters)
        votes[np.arange(len(labels)), labels] = 1
        for _ in range(min(n_steps, _STEPS_PER_ROUND)):
            votes = multiply(graph.matrix, votes)
        labels = votes[:, :n_clusters].argmax(1)
    return graph.in_sample_order(votes[:, :n_clusters])


def _follow_votes(
    votes: np.ndarray, labels: np.ndarray, embedding: np.ndarray, centers: np.ndarray
) -> None:
    """Move outvoted samples to their neighbors' cluster, mirrored across the border.

    A cluster that would lose half of its samples keeps them all: it may be a rare one.
    """
    wanted, rows = votes.argmax(1), np.arange(len(labels))
    outvoted = votes[rows, wanted] > votes[rows, labels]
    sizes = np.bincount(labels, minlength=len(centers))
    safe = 2 * np.bincount(labels[outvoted], minlength=len(centers)) < sizes
    moved = np.flatnonzero(outvoted & safe[labels])
    old, new = centers[labels[moved]], centers[wanted[moved]]
    normal = normalize_rows(new - old)
    depth = np.einsum("ij,ij->i", (old + new) / 2 - embedding[moved], normal)
    embedding[moved] += 2 * depth[:, None] * normal
    labels[moved] = wanted[moved]
