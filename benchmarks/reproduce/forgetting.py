"""CCMVC-FSF's Figures 5 and 6: accuracy as the views arrive one by one."""

import numpy as np

from benchmarks.reproduce.fusions import CONTINUAL, LATE_FUSION, histories
from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import load_case
from fastmvc import FastMVC

SETS = ("AR10P", "3Sources", "ProteinFold", "Handwritten", "Cora")
METHODS = ("CCMVC-FSF", "IMVC", CONTINUAL, LATE_FUSION)


def _curves(name: str) -> tuple[list[float], dict[str, list[float]]]:
    """The accuracy of each view alone, and of each method after each view."""
    case = load_case(name)
    partitions, curves = case.partitions(), {}
    for method in METHODS:
        history = case.best(histories(method, partitions, case.seed))[1]
        curves[method] = [*map(case.mean_accuracy, history)]
    model = case.estimator(FastMVC)
    curves["FastMVC"] = [case.accuracy(model.add_view(view).labels_) for view in case.views]
    return [*map(case.mean_accuracy, partitions)], curves


def run(output: Output) -> None:
    rows = []
    with output.panels("forgetting", SETS, 3, "Views so far", "Accuracy, %") as panels:
        for panel, name in zip(panels, SETS, strict=True):
            alone, curves = _curves(name)
            steps = np.arange(len(alone)) + 1
            panel.plot(steps, alone, "x", color="gray", label="The newest view alone")
            for method, curve in curves.items():
                panel.plot(steps, curve, ".-", label=method)
            falls = (np.max(np.maximum.accumulate(curve) - curve) for curve in curves.values())
            rows.append([name, *falls])
    output.table("forgetting", ["Set", *curves], rows)
