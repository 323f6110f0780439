"""CICAG's ablation (its Table 4): which graphs are learnt, and how they are joined."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import ANCHOR_SETS, Case, load_case

SEEDS = range(10)


def graph_partition(graph: np.ndarray, n_clusters: int) -> np.ndarray:
    """The leading left singular vectors of an anchor graph, its columns divided by √(their sum)."""
    scaled = graph / np.sqrt(np.maximum(graph.sum(0), 1e-12))
    return np.linalg.svd(scaled, full_matrices=False)[0][:, :n_clusters]


def aligned(graphs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The graphs, with their anchors in the order that agrees best with the first graph."""
    return [
        graph[:, linear_sum_assignment(graphs[0].T @ graph, maximize=True)[1]] for graph in graphs
    ]


def variants(case: Case) -> dict[str, float]:
    """The accuracy of each variant. All graphs are turned into labels in the same way."""

    def score(graph: np.ndarray) -> float:
        return case.mean_accuracy(graph_partition(graph, case.n_clusters), n_runs=5)

    # A seed for each view: separate fits have no reason to number their anchors alike.
    seeds = np.random.default_rng(case.seed).integers(2**31, size=len(case.views)).tolist()
    own = [
        replace(case, views=[view], seed=seed).fit_cicag(alpha=1).view_graphs_[0]
        for view, seed in zip(case.views, seeds, strict=True)
    ]
    alone = [*map(score, own)]
    return {
        "Common graph only": score(case.fit_cicag(alpha=0).common_graph_),
        "Individual graph, worst view": min(alone),
        "Individual graph, best view": max(alone),
        "Direct fusion": score(np.mean(own, 0)),
        "Fusion after alignment": score(np.mean(aligned(own), 0)),
        "Full model": score(case.fit_cicag().fused_graph_),
    }


def run(output: Output) -> None:
    cells: dict[str, list[str]] = {}
    for name in ANCHOR_SETS:
        case = load_case(name)
        runs = [variants(replace(case, seed=seed)) for seed in SEEDS]
        for variant in runs[0]:
            scores = [run[variant] for run in runs]
            cells.setdefault(variant, []).append(f"{np.mean(scores):.1f} ± {np.std(scores):.1f}")
    rows = [[variant, *row] for variant, row in cells.items()]
    output.table("cicag_ablation", ["Variant", *ANCHOR_SETS], rows)
