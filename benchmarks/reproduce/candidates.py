"""CCMVC-FSF's Tables III and IV: accuracy and time against the number of candidates r."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial
from math import ceil
from time import process_time
from timeit import repeat

from benchmarks.reproduce import published
from benchmarks.reproduce.fusions import over_grid
from benchmarks.reproduce.output import Output, beside
from benchmarks.reproduce.pairings import filtered
from benchmarks.reproduce.protocol import Case, load_case
from fastmvc import CCMVCFSF


def _accuracy(case: Case, n_candidates: int) -> float:
    partitions = case.partitions()
    return case.best(over_grid(partitions, filtered(partitions, case.seed, n_candidates)))[0]


def _seconds(case: Case, n_candidates: int) -> float:
    return min(
        repeat(
            partial(case.fit, CCMVCFSF, kernel="linear", n_candidates=n_candidates),
            number=1,
            repeat=3,
            timer=process_time,
        )
    )


def _tabulate(
    output: Output,
    table: str,
    measure: Callable[[Case, int], float],
    printed: Mapping[str, Sequence[float]],
    digits: int,
) -> None:
    rows = []
    for number, name in enumerate(published.SETS):
        case, row = load_case(name), [name]
        for power, values in printed.items():
            n_candidates = ceil(len(case.labels) ** Fraction(power))
            row.append(beside(measure(case, n_candidates), values[number], digits))
        rows.append(row)
    output.table(table, ["Set", *(f"r = n<sup>{power}</sup>" for power in printed)], rows)


def run_accuracy(output: Output) -> None:
    _tabulate(output, "r_accuracy", _accuracy, published.ACCURACY_BY_R, 1)


def run_seconds(output: Output) -> None:
    _tabulate(output, "r_time", _seconds, published.SECONDS_BY_R, 2)
