"""New samples, choosing k, and known labels."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, silhouette_score

from benchmarks.cases.methods import CONTINUAL, ESTIMATORS, accuracy, model, n_classes
from benchmarks.data import Labeled, load_benchmark, synthetic
from benchmarks.measure import timed
from benchmarks.peers import concatenate
from benchmarks.report.parts import BLANK, Header, Parts, Size, decimals, figures, times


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


def _silhouette_sweep(views: list[np.ndarray]) -> int:
    """k-means for every k from 2 to 40, on 50 principal components of up to 1,000 rows."""
    joined = concatenate([view[:1000] for view in views])
    points = PCA(min(50, *joined.shape), random_state=0).fit_transform(joined)
    distances = pairwise_distances(points)

    def silhouette(k: int) -> float:
        labels = KMeans(k, n_init=1, random_state=0).fit_predict(points)
        return silhouette_score(distances, labels, metric="precomputed")

    return max(range(2, 41), key=silhouette)


def _choosing_k(sets: dict[str, Labeled]) -> Parts:
    yield Header(["Clusters", "True", '`"auto"`', "Silhouette sweep", 'Cost of `"auto"`, in fits'])
    counts, seconds = [], []
    for dataset, (views, truth) in sets.items():
        (one, _), (auto, chosen) = (
            timed(partial(model("FastMVC", k).fit, views), 2, 0.3)
            for k in (n_classes(truth), "auto")
        )
        counts.append([n_classes(truth), chosen.n_clusters_, _silhouette_sweep(views)])
        seconds.append([auto, one])
        yield [dataset, *counts[-1], times(auto / one)]
    logs, (auto, one) = np.log(counts), np.sum(seconds, 0)
    errors = decimals(abs(logs[:, 1:] - logs[:, :1]).mean(0), 2)
    yield ["**Mean of abs(log(found/true)); total cost**", BLANK, *errors, times(auto / one)]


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
    yield from _choosing_k(sets)
    yield from _known_labels(list(sets.values()))
