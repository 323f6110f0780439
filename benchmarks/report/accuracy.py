"""Accuracy on the benchmark sets, beside the peers' recorded results (peers.tsv)."""

import csv

import numpy as np

from benchmarks.cases.methods import ESTIMATORS, set_accuracies
from benchmarks.data import data_folder
from benchmarks.report.parts import BLANK, Header, Parts, Size, decimals


def _recorded(dataset: str) -> dict[str, float]:
    rows = csv.DictReader((data_folder() / "peers.tsv").read_text().splitlines(), delimiter="\t")
    return {row["peer"]: 100 * float(row["acc"]) for row in rows if row["dataset"] == dataset}


def run(size: Size) -> Parts:
    columns = ["k-means on the joined views", "Best peer for the set", "Which"]
    yield Header(["Accuracy (%)", *ESTIMATORS, *columns])
    table = []
    for dataset in size.sets:
        peers = _recorded(dataset)
        best = max(peers, key=peers.get)
        ours = set_accuracies(dataset, ESTIMATORS, size.seeds)
        table.append([*ours, peers["sk-kmeans"], peers[best]])
        yield [dataset, *decimals(table[-1]), best]
    yield ["**Mean**", *decimals(np.mean(table, 0)), BLANK]
