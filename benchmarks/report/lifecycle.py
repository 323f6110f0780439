"""New samples, the cost of finding k, and known labels."""

from functools import partial

import numpy as np

from benchmarks.cases.methods import CONTINUAL, ESTIMATORS, accuracy, model, n_classes
from benchmarks.data import Labeled, load_benchmark, synthetic
from benchmarks.measure import timed
from benchmarks.report.parts import Header, Parts, Size, decimals, figures, times


def _held_out(name: str, data: Labeled) -> list[float]:
    (views, truth), cut = data, len(data[1]) // 5
    fitted = model(name, n_classes(truth)).fit([view[cut:] for view in views])
    new = [view[:cut] for view in views]
    predicted = fitted.predict(new), fitted.predict([new[0]] + [None] * (len(new) - 1))
    return [accuracy(truth[cut:], fitted.labels_), *(accuracy(truth[:cut], p) for p in predicted)]


def _prediction(sets: list[Labeled], n_samples: int) -> Parts:
    scores = ["Fitted (%)", "Held-out fifth (%)", "From the first view alone (%)"]
    speeds = ["Million rows a second", "Against one projection", "One row (ms)"]
    yield Header(["`predict`", *scores, *speeds])
    views, truth = synthetic(n_samples)
    pairs = [(view, np.ones((view.shape[1], 100), np.float32)) for view in views]
    projection = timed(lambda: sum(view @ axes for view, axes in pairs))[0]
    for name in ESTIMATORS:
        means = np.mean([_held_out(name, data) for data in sets], 0)
        fitted = model(name, n_classes(truth)).fit([view[:20_000] for view in views])
        every = timed(partial(fitted.predict, views))[0]
        one = timed(partial(fitted.predict, [view[:1] for view in views]), 200)[0]
        rate = figures(n_samples / every / 1e6)
        yield [name, *decimals(means), rate, f"{projection / every:.2f}×", figures(1e3 * one)]


def _cost_of_auto(sets: list[Labeled]) -> Parts:
    yield Header(["FastMVC, summed over the sets", "k given (s)", '`"auto"` (s)', "Ratio"])
    given, auto = np.sum(
        [
            [
                timed(partial(model("FastMVC", k).fit, views), 2, 0.3)[0]
                for k in (n_classes(truth), "auto")
            ]
            for views, truth in sets
        ],
        0,
    )
    yield ["Fit", figures(given), figures(auto), times(auto / given)]


def _with_known_labels(name: str, data: Labeled) -> list[float]:
    (views, truth), cut = data, len(data[1]) // 10
    estimator, known = (
        model(name, n_classes(truth)),
        np.where(np.arange(len(truth)) < cut, truth, -1),
    )
    fits = (estimator.fit_predict(views, known_labels=given) for given in (None, known))
    return [accuracy(truth[cut:], labels[cut:]) for labels in fits]


def _known_labels(sets: list[Labeled]) -> Parts:
    yield Header(["Accuracy on the other 90%", "No labels (%)", "10% known (%)", "Sets that gain"])
    for name in CONTINUAL:
        without, given = np.transpose([_with_known_labels(name, data) for data in sets])
        gaining = f"{(given > without).sum()} of {len(sets)}"
        yield [name, *decimals([without.mean(), given.mean()]), gaining]


def run(size: Size) -> Parts:
    sets = {name: load_benchmark(name) for name in size.sets}
    yield from _prediction(list(sets.values()), size(200_000))
    yield from _cost_of_auto(list(sets.values()))
    yield from _known_labels(list(sets.values()))
