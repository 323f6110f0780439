"""What each of FastMVC's rules earns: the accuracy with one of them off."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.cases.methods import fitted_accuracy
from benchmarks.data import SPECIAL, load
from benchmarks.report.parts import BLANK, Header, Parts, Size, decimals
from fastmvc._fastmvc import algorithm, cuts
from fastmvc._fastmvc.view_weights import ViewAgreement
from fastmvc._preprocessing import scaling


def _no_square_root() -> AbstractContextManager:
    fit = scaling._fit_dense_scaler

    def fit_without(sample: np.ndarray, name: str) -> Any:
        scaler = fit(sample, name)
        return fit(sample, "standard") if scaler.name == "counts" else scaler

    return patch.object(scaling, "_fit_dense_scaler", fit_without)


def _one_embedding(number: int) -> AbstractContextManager:
    every = algorithm.candidate_embeddings

    def only_one(*arguments: Any) -> Any:
        candidates = every(*arguments)
        return replace(candidates, embeddings=[candidates.embeddings[number]], penalties=(1.0,))

    return patch.object(algorithm, "candidate_embeddings", only_one)


VARIANTS = {
    "Every rule": nullcontext,
    "Equal view weights": partial(
        patch.object, ViewAgreement, "weights", lambda j: np.ones(len(j.probes))
    ),
    "No square root for skewed dense views": _no_square_root,
    "No exception for principal components": partial(
        patch.object, scaling, "_are_components", return_value=False
    ),
    "Only the first reading": partial(_one_embedding, 0),
    "Only the last reading": partial(_one_embedding, -1),
    "No neighbor vote": partial(patch.object, cuts, "neighbor_votes", return_value=None),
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
