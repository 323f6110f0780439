"""Importing, compiling and loading."""

from benchmarks.cases.methods import ESTIMATORS
from benchmarks.cases.startup import first_fit_seconds, import_seconds
from benchmarks.report.parts import Header, Parts, Size


def run(size: Size) -> Parts:
    yield Header(["In a new process", "Seconds"])
    yield ["Importing `FastMVC`, beyond `sklearn.cluster`", f"{import_seconds():.2f}"]
    for name in list(ESTIMATORS)[-1:] if size.quick else ESTIMATORS:
        compiling, loading = first_fit_seconds(name)
        yield [f"{name}: compiling in the very first fit", f"{compiling:.2f}"]
        yield [f"{name}: loading in a later process", f"{loading:.2f}"]
