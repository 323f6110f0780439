"""FastMVC's formulas in plain, dense, float64 NumPy, for views that get z-scores.

A row of NaN is an absent sample. Nothing here samples rows, and no two rows may be equal.
"""

from itertools import combinations

import numpy as np
from scipy.stats import chi2


def unit_rows(points):
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return points / np.where(lengths > 0, lengths, 1)


def squared_distances(points):
    return np.square(points[:, None] - points).sum(2)


def principal_axes(points):
    """The mean squares along the principal axes, and those axes."""
    _, values, axes = np.linalg.svd(points, full_matrices=False)
    kept = values > 1e-3 * values[0]
    return values[kept] ** 2 / len(points), axes[kept].T


def n_directions(variances):
    leading = np.clip(np.sum(variances > 0.01 * variances[0]), 15, 63)
    return np.clip(np.sum(variances > 0.4 * variances[0]), leading, 127)


def lift_for(variances):
    share = variances.max() / variances.sum()
    factor = max(16 * share**2, min(75**2 / share**2 / len(variances) ** 4, 2.5))
    return min(factor, 4) * np.sqrt(variances.max())


def lifted(points, lift):
    return unit_rows(np.c_[points, lift * points.any(1)])


# One view.


def scale(view):
    """Centered z-scores and a constant, with rows of usual length brought to length 1."""
    scores, longest = (view - view.mean(0)) / view.std(0), 1.25 * np.sqrt(view.shape[1] + 2)
    flatness = np.mean(scores**4, 0) - np.mean(scores**3, 0) ** 2 - 1 + 2 / np.sqrt(len(view))
    excess = np.clip((0.8 / flatness) ** 4 - 1, 0, 5)
    bimodality = 1 + excess * np.clip(2 - 10 * (np.sum(excess > 0) - 1) / len(excess), 0, 1)
    scores *= np.sqrt(bimodality / bimodality.mean())
    for lift, limit in (np.sqrt(2), longest), (1.6 * longest, 3.2 * longest):
        rows = np.c_[scores, np.full(len(view), lift)]
        rows /= np.minimum(np.linalg.norm(rows, axis=1, keepdims=True), limit)
        rows -= rows.mean(0)
        if principal_axes(rows)[0][0] <= 0.4 * rows.var(0).sum():  # Not along one line.
            break
    return rows


def noise_edge(rows):
    """Marchenko and Pastur's, for independent columns with the variances of these."""
    variances = rows.var(0)
    typical = variances @ variances / variances.sum()
    return typical * (1 + np.sqrt(variances.sum() / typical / len(rows))) ** 2


def rest_of_noise(rows, axis_variances):
    """The share of the variance that is left if the directions above the edge had a column's."""
    variances, strong = rows.var(0), axis_variances[axis_variances > noise_edge(rows)]
    typical = variances @ variances / variances.sum()
    return 1 - (strong - typical).sum() / variances.sum()


def tail_weights(whitened):
    """The sixth highest square of each column over a Gaussian's, and at least 1."""
    sixth = np.sort(np.square(whitened), 0)[-6]
    return np.maximum(sixth / chi2.isf(6 / len(whitened), 1), 1)


def clumping(points, gaussian, lift):
    """How much nearer the second neighbors are among the `points` than in `gaussian`."""
    real, chance = (
        np.log(np.sort(squared_distances(lifted(rows, lift)))[:, 2]).mean()
        for rows in (points, gaussian)
    )
    return max(1 - np.exp(real - chance), 0)


def signal(view, clumping=0.0, hiding_rows=25_000):
    """The rows in which neighbors are sought, those for the sketch, and the view's credit."""
    present = ~np.isnan(view).all(1)
    rows = scale(view[present])
    variances, axes = principal_axes(rows[:, :-1])
    whitened = np.zeros((len(view), len(variances)))
    whitened[present] = rows[:, :-1] @ axes / np.sqrt(variances)

    shares_above_edge = 1 - noise_edge(rows) / variances
    shares = np.maximum(shares_above_edge, max(clumping**2 - 0.06, 0))
    credited = np.maximum(shares, 1 - rest_of_noise(rows, variances) * noise_edge(rows) / variances)
    tails = tail_weights(whitened[present]) if shares_above_edge.min() < 0.1 else 1
    least = variances @ shares / rows.var(0).sum() * len(rows) / hiding_rows
    strengths = variances * np.maximum(shares, np.clip(least, 0.1, 0.5))
    saturated = strengths / (strengths + strengths.sum() / 10)
    comparable = np.sum(strengths > (tails * strengths).max() / 20)
    kept = slice(max(comparable + 8, 4 * np.sum(shares > 0)))
    denoised = (whitened * np.sqrt(strengths))[:, kept][:, : n_directions(strengths[kept])]
    return (
        lifted(denoised, lift_for(strengths[kept])),
        (whitened * np.sqrt(saturated))[:, kept],
        credit(np.average(credited[kept], weights=saturated[kept]), shares.sum()),
    )


def neighbors(points):
    """1 from each unit row to its nearest others, if their cosine is positive."""
    cosines = points @ points.T - 2 * np.eye(len(points))
    count = int(np.clip(0.6 * np.sqrt(len(points)), 2, 10))
    return 1.0 * ((cosines >= np.sort(cosines)[:, [-count]]) & (cosines > 1e-6))


# Several views.


def credit(share, total):
    odds = (share / 0.2) ** 2 + total / 3
    return odds / (odds + 1) + 0.02


def alignment(first, second):
    """The cosine of two centered kernels without their diagonals, on the samples of both."""
    both = first.any(1) & second.any(1)
    if both.sum() < 20:
        return 0.0
    centered = (rows[both, :10] - rows[both, :10].mean(0) for rows in (first, second))
    a, b = ((rows @ rows.T)[np.triu_indices(len(rows), 1)] for rows in centered)
    return a @ b / np.sqrt((a @ a) * (b @ b))


def copies(alignments):
    """How many views say what each one says. The repeats of another view count once."""
    repeats = np.sum(alignments > 0.995, 1)
    return repeats * (np.clip(alignments, 0, 1) ** 8 / repeats).sum(1)


def ridge(inputs, targets):
    penalty = inputs.shape[1] * np.diag(np.square(inputs).mean(0))
    return np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ targets)


def update_sketch(sketch, term):
    """The principal components of both, after a row that has only one has got the other, and
    their axes."""
    old, new = sketch.any(1), term.any(1)
    joined, width, both = np.c_[sketch, term], sketch.shape[1], old & new
    if both.any():
        joined[old & ~new, width:] = sketch[old & ~new] @ ridge(sketch[both], term[both])
        joined[new & ~old, :width] = term[new & ~old] @ ridge(term[both], sketch[both])
    variances, axes = principal_axes(joined)
    axes = axes[:, : n_directions(variances)]
    return joined @ axes, axes


def completed(sketch, entries, lists, weights):
    """A row's part from a view that it lacks is the mean of its neighbors' that have the view."""
    graph, result = sum(w * A for w, A in zip(weights, lists, strict=True)), sketch.copy()
    for entry, own in zip(entries, lists, strict=True):
        has_view = own.any(1)
        for row in np.flatnonzero(~has_view & (graph @ has_view > 0)):
            mean = np.average(sketch, 0, graph[row] * has_view)
            result[row] += (mean - sketch[row]) @ entry.T @ entry
    return result


# The graph.


def normalized(graph):
    scales = np.maximum(graph.sum(1), 1e-20) ** -0.5
    return scales[:, None] * graph * scales


def sharpen(graph, points, reach=1):
    squares = squared_distances(points)
    scales = np.exp((graph * np.log(squares + 1e-30)).sum(1) / graph.sum(1) / 2)
    return normalized(graph / (1 + squares / (reach * np.outer(scales, scales))) ** 2)


def fused_graph(lists, weights, points):
    """From each view's `neighbors`, and those of the `points`."""
    terms = [(w, A) for w, A in zip(weights, lists, strict=True) if w > 0.05 * weights.max()]
    graph = sum(w * normalized(A + A.T) for w, A in [*terms, (1 / 3, neighbors(points))])
    return sharpen(normalized(graph), points, 40)


def smooth(graph, points):
    smoothed = points
    for _ in range(6):
        smoothed = unit_rows(0.8 * graph @ smoothed + 0.2 * points)
    return smoothed


def fit(views):
    """The views' weights, the embedding and the graph."""
    directions, terms, credits = zip(*map(signal, views), strict=True)
    alignments = np.array([[alignment(first, second) for first in terms] for second in terms])
    sketch, total, entries = np.zeros((len(views[0]), 0)), 0, []
    for n, term in enumerate(terms, 1):
        weights = np.array(credits[:n]) / copies(alignments[:n, :n])
        added, total = max(weights.sum() - total, 0.01 * weights[-1]), weights.sum()
        sketch, axes = update_sketch(sketch, np.sqrt(added) * term)
        carry, entry = np.split(axes, [-term.shape[1]])
        entries = [*(earlier @ carry for earlier in entries), entry]
    lists = [*map(neighbors, directions)]
    sketch = completed(sketch, entries, lists, weights)
    points = lifted(sketch, lift_for(np.square(sketch).mean(0)))
    graph = fused_graph(lists, weights / total, points)
    embedding = smooth(graph, points)
    roughness = np.square(points - embedding).sum(1).mean() / points.var(0).sum()
    return weights / total, embedding, sharpen(graph, embedding, np.clip(0.02 / roughness, 1, 40))


# Clusters.


def linkage_cost(graph, points, a, b):
    """Of merging the rows `a` with the rows `b`."""
    first, second = unit_rows(np.array([points[a].mean(0), points[b].mean(0)]))
    size = len(a) * len(b) / (len(a) + len(b))
    link = graph[np.ix_(a, b)].sum() / np.sqrt(graph[a].sum() * graph[b].sum())
    return (1.001 - first @ second) * np.sqrt(size / (link + 1e-4))


def greedy_tree(graph, points, labels):
    """Every partition from `labels` down to one cluster, by the cheapest merge each time."""
    yield labels
    while len(rows := {c: np.flatnonzero(labels == c) for c in np.unique(labels)}) > 1:
        costs = {
            (a, b): linkage_cost(graph, points, rows[a], rows[b]) for a, b in combinations(rows, 2)
        }
        kept, gone = min(costs, key=costs.get)
        yield (labels := np.where(labels == gone, kept, labels))


def separation(points, smoothed, clumping):
    """A valley's depth and z-score, the roughness, and the points among which it is sought."""
    roughness = np.clip(np.square(points - smoothed).sum(1).mean() / points.var(0).sum(), 0.01, 1)
    lenience = np.clip(10 * clumping, 0, 1) * np.clip((roughness - 0.05) / 0.2, 0, 1)
    tested = points + lenience * (smoothed - points)
    return 0.85 + 0.15 * lenience, 2.2 - 0.7 * lenience, roughness, tested


def chance_score(points, a, b, roughness):
    """The standard deviations between the centers of the rows `a` and `b`, times m^¼."""
    contrast = a / a.sum() - b / b.sum()
    line = contrast @ points
    parts = [np.unique(points[rows], axis=0) - points[rows].mean(0) for rows in (a, b)]
    offsets = np.vstack(parts)
    covariance = offsets.T @ offsets / (len(offsets) - 2)
    own = [4 * np.mean((part @ line) ** 2) for part in parts if len(part) > 8]
    error = np.trace(covariance) * contrast @ (points[:, None] == points).all(2) @ contrast
    score = (line @ line - error) / np.sqrt(min([line @ covariance @ line, *own]))
    evidence = len(offsets) + roughness * len(points) / 50
    return score * evidence**0.25 if line @ line >= 2.8 * error else -np.inf


def is_isolated(graph, inside, other, roughness, usual_retention):
    own, others = (graph[rows][:, inside].sum() / graph[rows].sum() for rows in (inside, other))
    is_tight = 10 < inside.sum() < 100 and own - others > 2.6 * usual_retention
    is_cut_off = graph[inside][:, ~inside].sum() < roughness * min(inside.sum() / 10, 10)
    return is_tight or is_cut_off


def valley(graph, points, smaller, larger, z_score, surplus, shallowest):
    """The least ratio of the density to its lower peak between two clusters, plus a margin for
    chance, where it is under the `shallowest` without. There are `surplus` times too many clusters
    to trust it.

    Eight rows of the smaller stand for it in counting its neighbors in other clusters."""
    start, line = points[smaller].mean(0), points[larger].mean(0) - points[smaller].mean(0)
    count = min(len(smaller), 8)
    weights = len(smaller) * graph[smaller[np.arange(count) * len(smaller) // count]].mean(0)
    weights[smaller] = weights[larger] = 1
    positions = 12 * (points - start) @ line / (line @ line)
    counts = np.histogram(positions, np.arange(-2, 15), weights=weights)[0]
    density = np.convolve(counts, np.ones(3), "valid")
    peaks = np.array([min(density[: i + 1].max(), density[i:].max()) for i in range(len(density))])
    if np.convolve(counts[2:-2], np.ones(7), "valid").min() >= 0.1:
        z_score = np.sqrt(z_score**2 + 2 * np.log(surplus))
    ratios = (density + z_score * np.sqrt(peaks + density)) / np.maximum(peaks, 1e-30)
    return ratios[density < shallowest * peaks].min(initial=np.inf)


def spectral_embedding(links, n_clusters):
    """The faded unit rows, and how far they can be trusted."""
    values, vectors = np.linalg.eigh(np.eye(len(links)) - normalized(links))
    last, gap = np.maximum(values[n_clusters - 1 : n_clusters + 1], 1e-6)
    faded = (vectors * np.exp(-values / gap))[:, : n_clusters + 3]
    return unit_rows(faded), 1 / (1 + (0.002 * last / gap**2) ** 2)


def join_halves(points, labels):
    """Until every cluster's nearest is 3.3 of its standard deviations away, along their line."""
    while len(names := np.unique(labels)) > 1:
        centers, joined = np.array([points[labels == c].mean(0) for c in names]), labels.copy()
        nearest = np.argsort(squared_distances(centers))[:, 1]
        for own, other, line in zip(names, names[nearest], centers - centers[nearest], strict=True):
            if line @ line < 3.3 * np.std(points[labels == own] @ line):
                joined[joined == joined[labels == own][0]] = joined[labels == other][0]
        if (joined == labels).all():
            break
        labels = joined
    return labels


def score(graph, points, labels):
    """The squared modularity times the mean silhouette, by squared distances."""
    members = np.eye(labels.max() + 1)[labels]
    links, sizes = members.T @ graph @ members / graph.sum(), members.sum(0)
    modularity = np.trace(links) - np.square(links.sum(1)).sum()
    totals, others = squared_distances(points) @ members, sizes[labels] - 1
    inside = totals[members > 0] / np.maximum(others, 1)
    outside = np.where(members > 0, np.inf, totals / sizes).min(1)
    silhouettes = (others > 0) * (outside - inside) / np.maximum(outside, inside)
    return max(modularity, 0) ** 2 * silhouettes.mean()
