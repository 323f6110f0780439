"""The kernels' formulas and both papers' methods in plain, vectorized NumPy and SciPy.

The tests take these as the truth and the benchmarks as the baseline. Everything is float64, no
array is n × n, and nothing comes from fastmvc.
"""

from math import ceil, sqrt

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

POSITIVE, NEGATIVE = 5.0, -1.0
BLOCK_CELLS = 2**22


def unit_rows(points):
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(lengths > 0, lengths, 1)


def polar(matrix, rank=None):
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left[:, :rank] @ right[:rank]


def kmeans(points, k, seed, n_init=10):
    return KMeans(k, n_init=n_init, random_state=seed).fit_predict(points)


def scale(view):
    """TF-IDF for a sparse view and z-scores for a dense one, at unit length."""
    if sp.issparse(view):
        return TfidfTransformer().fit_transform(view.astype(np.float64))
    view = np.asarray(view, np.float64)
    deviation = view.std(0)
    return unit_rows((view - view.mean(0)) / np.where(deviation > 0, deviation, 1))


def components(view, n_components, seed):
    """U and s of the centered view. A sparse view is centered after a first reduction."""
    if sp.issparse(view):
        left, values, _ = randomized_svd(view, n_components + 1, random_state=seed)
        view = left * values
    return randomized_svd(view - view.mean(0), n_components, random_state=seed)[:2]


def highest(scores, n_best):
    """The columns of each row's highest scores, best first."""
    n_best = min(n_best, scores.shape[1])
    columns = np.argpartition(-scores, n_best - 1, 1)[:, :n_best]
    order = np.argsort(-np.take_along_axis(scores, columns, 1), 1)
    return np.take_along_axis(columns, order, 1)


def row_blocks(rows, cells_per_row):
    return np.array_split(rows, min(len(rows), ceil(len(rows) * cells_per_row / BLOCK_CELLS)))


def nearest_neighbors(points, n_neighbors):
    """Exactly, by cosine."""
    points, found = unit_rows(np.asarray(points, np.float64)), []
    for rows in row_blocks(np.arange(len(points)), len(points)):
        scores = points[rows] @ points.T
        scores[np.arange(len(rows)), rows] = -np.inf
        found.append(highest(scores, n_neighbors))
    return np.vstack(found)


def base_partition(view, k, seed):
    """H_t: the k leading eigenvectors of the centered linear kernel."""
    left = components(view, k, seed)[0]
    return np.pad(left, ((0, 0), (0, k - left.shape[1])))


def best_of_subsets(points, rows, pool, n_candidates, n_best, sign, rng):
    """For each of `rows`, the nearest (sign 1) or farthest (−1) of its own draw from `pool`."""
    partners, size = np.full((len(rows), n_best), -1), min(n_candidates, len(pool))
    if not size or not n_best:
        return partners
    pool = rng.permutation(pool)
    for part in row_blocks(np.arange(len(rows)), size * points.shape[1]):
        # A window of a shuffled pool is a uniform subset without repeats.
        drawn = pool[(rng.integers(len(pool), size=(len(part), 1)) + np.arange(size)) % len(pool)]
        scores = sign * np.einsum("id,ird->ir", points[rows[part]], points[drawn])
        scores[drawn == rows[part, None]] = -np.inf
        best = np.take_along_axis(drawn, highest(scores, n_best), 1)
        partners[part, : best.shape[1]] = np.where(best == rows[part, None], -1, best)
    return partners


def sample_partners(partition, k, seed, n_candidates=None, n_positive=None, n_negative=None):
    """Clustering then sample: n × m_p and n × m_n row numbers, padded with −1."""
    points, rng = unit_rows(partition), np.random.default_rng(seed)
    n_candidates = n_candidates or 2 * ceil(sqrt(len(points)))
    n_positive, n_negative = n_positive or 3 * k, n_negative or 5 * k
    labels = kmeans(points, k, seed, n_init=3)
    positives, negatives = (np.empty((len(points), m), int) for m in (n_positive, n_negative))
    for label in np.unique(labels):
        own, others = np.flatnonzero(labels == label), np.flatnonzero(labels != label)
        positives[own] = best_of_subsets(points, own, own, n_candidates, n_positive, 1, rng)
        negatives[own] = best_of_subsets(points, own, others, 2 * n_candidates, n_negative, -1, rng)
    return positives, negatives


def adjacency(partners):
    """How often row i lists j."""
    rows, slots = np.nonzero(partners >= 0)
    return sp.csr_array((np.ones(len(rows)), (rows, partners[rows, slots])), (len(partners),) * 2)


def merge_pairs(partners):
    """W of Eq. 10 from each view's (positives, negatives). A pair of both signs is unrelated."""
    positive, negative = (adjacency(np.hstack(lists)) for lists in zip(*partners, strict=True))
    positive, negative = (positive + positive.T).sign(), (negative + negative.T).sign()
    both = positive.multiply(negative)
    return sp.csr_array(POSITIVE * (positive - both) + NEGATIVE * (negative - both))


def mine_pairs(partition, k, seed, **counts):
    return merge_pairs([sample_partners(partition, k, seed, **counts)])


def normalized(graph):
    """D^-½ A D^-½."""
    factors = sp.diags_array(np.maximum(graph.sum(1), 1e-300) ** -0.5)
    return factors @ graph @ factors


def contrastive_loss(partition, pairs):
    """Tr(CW), with C = HHᵀ/‖H‖²."""
    return np.vdot(partition, pairs @ partition) / np.vdot(partition, partition)


def fusion_objective(consensus, rotation, previous, current, pairs, weight):
    """Eq. 13."""
    return np.vdot(consensus, previous + current @ rotation + weight * (pairs @ consensus))


def fuse_partitions(previous, current, pairs, weight, tol=1e-4, max_iter=300):
    """Algorithm 1 with W + σI. Returns H, M and the objective at each iteration."""
    start = np.random.default_rng(0).random(len(previous))
    lowest = sp.linalg.eigsh(pairs, 1, which="SA", tol=1e-2, v0=start)[0][0] if pairs.nnz else 0
    shift = max(-1.02 * lowest, 0)
    rotation = polar(current.T @ previous)
    consensus = polar(previous + current @ rotation)
    product, history = pairs @ consensus, []
    for _ in range(max_iter):
        target = previous + current @ rotation + 2 * weight * (product + shift * consensus)
        consensus = polar(target)
        rotation, product = polar(current.T @ consensus), pairs @ consensus
        history.append(np.vdot(consensus, previous + current @ rotation + weight * product))
        if len(history) > 1 and history[-1] - history[-2] <= tol * abs(history[-1]):
            break
    return consensus, rotation, np.array(history)


def consensus_of(partitions, k, seed, views_in_buffer=4, tol=1e-4, **counts):
    """Algorithm 2 of the CCMVC-FSF paper at the default λ. Returns H* and each view's objective."""
    consensus, partners, objectives = partitions[0], [], []
    for current in partitions:
        partners.append(sample_partners(current, k, seed + len(partners), **counts))
        share = min(1, views_in_buffer / len(partners))
        pairs = merge_pairs(
            [[part[:, : ceil(share * part.shape[1])] for part in lists] for lists in partners]
        )
        degree = np.maximum(pairs.data, 0).sum() / len(current) or 1
        problem = consensus, current, pairs, np.clip(sqrt(len(current)) / 16, 5, 10) / degree
        consensus, _, objective = fuse_partitions(*problem, tol, 3000)
        objectives.append(objective)
    return consensus, objectives


def ccmvc_fsf(views, k, seed, **counts):
    """The labels of Algorithm 2 with linear kernels."""
    partitions = [base_partition(scale(view), k, seed) for view in views]
    return kmeans(unit_rows(consensus_of(partitions, k, seed, **counts)[0]), k, seed)


def project_simplex(scores):
    """By sorting each row."""
    falling = -np.sort(-scores, 1)
    levels = (np.cumsum(falling, 1) - 1) / np.arange(1, scores.shape[1] + 1)
    return np.maximum(scores - levels.max(1, keepdims=True), 0)


def balanced_dual(scores, shift):
    """The value and gradient at ν of the balanced projection's dual, with μ solved exactly."""
    graph, share = project_simplex(scores + shift), len(scores) / len(shift)
    value = np.vdot(graph, graph / 2 - scores - shift) + share * shift.sum()
    return value, share - graph.sum(0)


def balance(scores, shift=None, tol=1e-9):
    """ν by L-BFGS, until each column sum is within `tol` of n/m, relatively."""
    share = len(scores) / scores.shape[1]

    def loss(at):
        value, gradient = balanced_dual(scores, at)
        return -value / share, -gradient / share

    start, options = -scores.mean(0) if shift is None else shift, {"gtol": tol, "ftol": 0}
    return minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x


def project_balanced(scores, tol=1e-9):
    return project_simplex(scores + balance(scores, tol=tol))


def pull_together(matrix, k):
    """matrix·G, through the anchor-to-cluster indicator F."""
    indicator = np.eye(k)[np.arange(matrix.shape[1]) % k]
    return (matrix + (matrix @ indicator / indicator.sum(0)) @ indicator.T) / 2


def update_anchors(view, graph, k):
    """Theorem 1, for the graph αZ_i + (1 − α)Z."""
    return polar(pull_together(view.T @ graph, k), k)


def anchor_objective(scores, own, common, alpha, beta, gamma):
    return sum(
        alpha * np.vdot(graph, beta * graph - 2 * score)
        + (1 - alpha) * np.vdot(common, gamma * common - 2 * score)
        for score, graph in zip(scores, own, strict=True)
    )


def anchor_graphs(views, start, k, alpha=0.1, beta=1.5, gamma=1.5, tol=1e-4, max_iter=100):
    """Algorithm 1 from the n × m graph `start`. Returns each A_i, each Z_i, Z and the objective."""
    common, own, shift, history = start, [start] * len(views), None, []
    for _ in range(max_iter):
        anchors = [
            update_anchors(view, alpha * graph + (1 - alpha) * common, k)
            for view, graph in zip(views, own, strict=True)
        ]
        scores = [view @ pull_together(a, k) for view, a in zip(views, anchors, strict=True)]
        own = [project_simplex(score / beta) for score in scores]
        mean = sum(scores) / (len(views) * gamma)
        shift = balance(mean, shift, 2e-4)
        common = project_simplex(mean + shift)
        history.append(anchor_objective(scores, own, common, alpha, beta, gamma))
        if len(history) > 1 and history[-2] - history[-1] <= tol * abs(history[-1]):
            break
    return anchors, own, common, np.array(history)


def first_graph(views, k, n_anchors, seed):
    """k-means on the joined views; within a cluster, the nearest of a few members."""
    points, rng = np.hstack(views), np.random.default_rng(seed)
    labels, graph = kmeans(points, k, seed), np.zeros((len(points), n_anchors))
    for label in np.unique(labels):
        members, own = np.flatnonzero(labels == label), np.arange(label, n_anchors, k)
        seeds = points[rng.choice(members, len(own))]
        closeness = points[members] @ seeds.T - np.square(seeds).sum(1) / 2
        graph[members, own[closeness.argmax(1)]] = 1
    return graph


def graph_labels(graph, k, seed):
    """k-means on the leading left singular vectors of Z*·D^-½."""
    left = np.linalg.svd(graph / np.sqrt(np.maximum(graph.sum(0), 1e-12)), full_matrices=False)[0]
    return kmeans(unit_rows(left[:, :k]), k, seed)


def cicag(views, k, seed, alpha=0.1):
    """Algorithm 1 of the CICAG paper, on the unit rows of each view's leading components."""
    reduced = [unit_rows(np.multiply(*components(scale(view), k + 24, seed))) for view in views]
    _, own, common, _ = anchor_graphs(reduced, first_graph(reduced, k, k, seed), k, alpha)
    return graph_labels((1 - alpha) * common + alpha * sum(own) / len(own), k, seed)
