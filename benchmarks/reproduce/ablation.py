"""CCMVC-FSF's Table V, with the baselines of Eq. 3 and Eq. 5 and FastMVC."""

import numpy as np

from benchmarks.reproduce import published
from benchmarks.reproduce.fusions import LATE_FUSION, histories
from benchmarks.reproduce.output import Output, beside
from benchmarks.reproduce.protocol import load_case
from fastmvc import FastMVC

RECOMMENDED = "FastMVC, no labels"


def run(output: Output) -> None:
    methods = [*published.ACCURACY_BY_METHOD, LATE_FUSION]
    scores: dict[str, list[float]] = {method: [] for method in [*methods, RECOMMENDED]}
    for name in published.SETS:
        case = load_case(name)
        partitions = case.partitions()
        for method in methods:
            scores[method].append(case.best(histories(method, partitions, case.seed))[0])
        scores[RECOMMENDED].append(case.accuracy(case.fit(FastMVC).labels_))
    rows = []
    for method, values in scores.items():
        cells = [*values, np.mean(values)]
        if printed := published.ACCURACY_BY_METHOD.get(method):
            cells = [*map(beside, cells, [*printed, np.mean(printed)], strict=True)]
        rows.append([method, *cells])
    output.table("ablation", ["Method", *published.SETS, "Mean"], rows)
