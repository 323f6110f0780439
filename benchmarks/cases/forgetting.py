"""How far FastMVC's result depends on the order of the views, on noise and on repeats."""

from typing import Any

import numpy as np

from benchmarks.cases.methods import SEEDS, accuracy, fitted_accuracy, model, n_classes
from benchmarks.data import load

MEASURES = (
    "Spread over three orders (points)",
    "Cost of one noise view (points)",
    "Cost of three (points)",
    "Cost of a repeated view (points)",
    "Its say against the others (×)",
)


def _once(dataset: str, seed: int) -> list[float]:
    (views, truth), rng = load(dataset, seed), np.random.default_rng([2, seed])
    orders = [tuple(rng.permutation(len(views))) for _ in range(3)]
    by_order = [
        fitted_accuracy("FastMVC", ([views[i] for i in order], truth), seed)
        for order in set(orders)
    ]
    fitted = model("FastMVC", n_classes(truth), seed).fit(views)
    before, weights = accuracy(truth, fitted.labels_), fitted.view_weights_
    noise = rng.standard_normal((3, len(truth), 100), np.float32)
    one = accuracy(truth, fitted.add_view(noise[0]).labels_)
    three = accuracy(truth, fitted.add_view({"second": noise[1], "third": noise[2]}).labels_)

    strongest = weights.argmax()
    fitted.fit([*views, views[strongest]])
    shares = np.array([weights[strongest], fitted.view_weights_[[strongest, -1]].sum()])
    odds = shares / (1 - shares)
    costs = before - np.array([one, three, accuracy(truth, fitted.labels_)])
    return [np.ptp(by_order), *costs, odds[1] / odds[0]]


def forgetting(dataset: str, seeds: Any = SEEDS) -> np.ndarray:
    """The MEASURES, averaged over the seeds.

    The view that is repeated is the one of most weight. Counting it twice would make its say 2.
    """
    return np.mean([_once(dataset, seed) for seed in seeds], 0)
