"""The objective against the iteration: CCMVC-FSF's Figure 2 and CICAG's Figure 3."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.reproduce import published
from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import ANCHOR_SETS, Case, load_case, sweep
from fastmvc import CCMVCFSF

CLAIMED_ITERATIONS = 20


def _draw(output: Output, figure: str, names: Sequence[str], fit: Callable[[Case], Any]) -> None:
    with output.panels(figure, names, min(len(names), 4), "Iteration", "Objective") as panels:
        for panel, name in zip(panels, names, strict=True):
            objective = fit(load_case(name)).objective_
            panel.plot(np.arange(len(objective)) + 1, objective, ".-")
            panel.ticklabel_format(axis="y", useOffset=False)


def run(output: Output) -> None:
    _draw(output, "convergence", published.SETS, lambda case: case.fit(CCMVCFSF, kernel="linear"))
    rows = []
    for name in published.SETS:
        objectives = sweep(name, "linear", 0).objectives
        lengths = np.array([*map(len, objectives)])
        quick = f"{np.count_nonzero(lengths < CLAIMED_ITERATIONS)} of {len(lengths)}"
        rows.append([name, f"{np.median(lengths):g}", lengths.max(), quick])
    header = ["Set", "Median iterations", "Most", f"Under {CLAIMED_ITERATIONS}"]
    output.table("convergence", header, rows)


def run_anchors(output: Output) -> None:
    _draw(output, "cicag_convergence", ANCHOR_SETS, Case.fit_cicag)
