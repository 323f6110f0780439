"""Unusual inputs, each function of `ops`, and a single `add_view`."""

from functools import partial

from benchmarks.cases.methods import CONTINUAL, ESTIMATORS, KMEANS, accuracy
from benchmarks.cases.neighbors import Truth
from benchmarks.cases.operations import OPERATIONS, SIZES, operations
from benchmarks.cases.shapes import ADD_VIEW_SAMPLES, SHAPES, VIEWS_BEFORE, Shape, adding_a_view
from benchmarks.data import Labeled
from benchmarks.measure import timed
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures


def _cell(shape: Shape, name: str, data: Labeled) -> str:
    if name not in shape.methods:
        return BLANK
    seconds, labels = timed(shape.clustering(name, data), budget=0.6)
    return f"{figures(seconds)} s, {accuracy(data[1], labels):.0f}%"


def _call_cell(name: str, call: partial) -> str:
    seconds, result = timed(call, budget=0.6)
    cell = figures(1e3 * seconds)
    if name == "nearest_neighbors":
        return f"{cell}, recall {Truth(call.args[0]).recall_of_all(result):.2f}"
    return cell


def run(size: Size) -> Parts:
    names = [*ESTIMATORS, KMEANS]
    yield Header(["Time and accuracy", "Samples", *names])
    for title, shape in SHAPES.items():
        data = shape.make(size(shape.n_samples))
        yield [title, f"{len(data[1]):,}", *(_cell(shape, name, data) for name in names)]

    cases = [operations(size(n)) for n in SIZES]
    yield Header(["`ops`", *(f"{size(n):,} samples (ms)" for n in SIZES)])
    for name in OPERATIONS:
        yield [f"`{name}`", *(_call_cell(name, case[name].fast) for case in cases)]

    n_samples = size(ADD_VIEW_SAMPLES)
    yield Header(
        [f"One `add_view`, {n_samples:,} samples", *(f"After {n} views (s)" for n in VIEWS_BEFORE)]
    )
    for name in CONTINUAL:
        yield [name, *(figures(timed(adding_a_view(name, n, n_samples))[0]) for n in VIEWS_BEFORE)]
