"""What each of FastMVC's rules earns: the accuracy with one of them off."""

from contextlib import nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np

from benchmarks.cases.methods import fitted_accuracy
from benchmarks.data import SPECIAL, load
from benchmarks.report.parts import BLANK, Header, Parts, Size, decimals
from fastmvc._fastmvc import algorithm, graph, signal, start
from fastmvc._fastmvc.view_weights import ViewAgreement
from fastmvc._preprocessing import reduction

VARIANTS = {
    "Every rule": nullcontext,
    "Depth stays in the components": partial(
        patch.object, reduction, "depth_direction", return_value=None
    ),
    "Noise is not shrunk": partial(patch.object, signal, "_LEAST_SIGNAL", 1.0),
    "No lift": partial(patch.object, signal, "_MAX_LIFT", 0.0),
    "Equal view weights": partial(
        patch.object, ViewAgreement, "weights", lambda views: np.ones(len(views.probes))
    ),
    "No smoothing": partial(patch.object, graph, "_STEPS", 0),
    "No sharpening": partial(
        patch.object, graph.FusedGraph, "sharpened", lambda fused, _: fused.matrix
    ),
    "No spectral embedding": partial(patch.object, start, "_SPECTRAL", 0.0),
    "k-means is not corrected": partial(patch.object, algorithm, "corrected", lambda same: same),
}


def _accuracies(dataset: str, seed: int) -> list[float]:
    data, scores = load(dataset, seed), []
    for variant in VARIANTS.values():
        with variant():
            scores.append(fitted_accuracy("FastMVC", data, seed))
    return scores


def run(size: Size) -> Parts:
    n_sets, special = len(size.sets), list(SPECIAL)[-1:] if size.quick else list(SPECIAL)
    columns = [f"{n_sets} benchmark sets (%)", f"{len(special)} special sets (%)"]
    yield Header(
        ["FastMVC", *columns, "The rule's gain on all", "Least, with any one set left out"]
    )
    table = np.mean(
        [[_accuracies(name, seed) for name in [*size.sets, *special]] for seed in size.seeds], 0
    ).T
    for number, (variant, scores) in enumerate(zip(VARIANTS, table, strict=True)):
        gains = table[0] - scores
        least = (gains.sum() - gains.max()) / (len(gains) - 1)
        worth = decimals([gains.mean(), least], 2) if number else [BLANK] * 2
        yield [variant, *decimals([scores[:n_sets].mean(), scores[n_sets:].mean()]), *worth]
