"""CICAG's grid search over m, β and γ (its Figures 4 and 5)."""

from itertools import product

import numpy as np

from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import ANCHOR_SETS, Case, load_case
from fastmvc import CICAG

PER_CLUSTER = (1, 3, 5)
POWERS = np.arange(-3, 4)
WEIGHTS = tuple((10.0**POWERS).tolist())


def _grid(case: Case) -> np.ndarray:
    """Accuracy by m, β and γ."""
    fits = (
        case.fit(CICAG, n_anchors=count * case.n_clusters, beta=beta, gamma=gamma)
        for count, beta, gamma in product(PER_CLUSTER, WEIGHTS, WEIGHTS)
    )
    scores = [case.accuracy(model.labels_) for model in fits]
    return np.reshape(scores, (len(PER_CLUSTER), len(WEIGHTS), len(WEIGHTS)))


def _summary(case: Case, grid: np.ndarray) -> list[object]:
    count, beta, gamma = np.unravel_index(grid.argmax(), grid.shape)
    advised = POWERS[:, None] <= POWERS
    return [
        case.accuracy(case.fit(CICAG).labels_),
        *grid.max((1, 2)),
        f"{PER_CLUSTER[count]}c, {WEIGHTS[beta]:g}, {WEIGHTS[gamma]:g}",
        grid[:, advised].mean(),
        grid[:, ~advised].mean(),
    ]


def run(output: Output) -> None:
    titles = [f"{name}, m = {count}c" for name, count in product(ANCHOR_SETS, PER_CLUSTER)]
    rows, width = [], len(PER_CLUSTER)
    with output.panels("cicag_grid", titles, width, "log₁₀ γ", "log₁₀ β") as panels:
        for number, name in enumerate(ANCHOR_SETS):
            case, own = load_case(name), panels[number * width : (number + 1) * width]
            grid = _grid(case)
            for panel, scores in zip(own, grid, strict=True):
                mesh = panel.pcolormesh(POWERS, POWERS, scores, vmin=grid.min(), vmax=grid.max())
            mesh.figure.colorbar(mesh, ax=own, label="Accuracy, %")
            rows.append([name, *_summary(case, grid)])
    header = [
        *("Set", "Defaults, no labels", *(f"Best at m = {count}c" for count in PER_CLUSTER)),
        *("Best m, β, γ", "Mean, β ≤ γ", "Mean, β > γ"),
    ]
    output.table("cicag_grid", header, rows)
