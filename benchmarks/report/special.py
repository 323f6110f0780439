"""Accuracy on raw counts, incomplete views and kernels."""

from benchmarks.cases.methods import ESTIMATORS, set_accuracies
from benchmarks.data import SPECIAL
from benchmarks.report.parts import Header, Parts, Size, decimals


def run(size: Size) -> Parts:
    yield Header(["Accuracy (%)", *ESTIMATORS])
    for dataset in SPECIAL:
        yield [dataset, *decimals(set_accuracies(dataset, ESTIMATORS, size.seeds))]
