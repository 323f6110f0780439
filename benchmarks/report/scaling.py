"""Time and memory against the number of samples, and one thread against two."""

from itertools import pairwise

from benchmarks.cases.methods import ESTIMATORS
from benchmarks.data import synthetic
from benchmarks.report import pictures
from benchmarks.report.fits import fit, fresh_fits
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures, times


def run(size: Size) -> Parts:
    sizes, results = [size(n) for n in (10_000, 100_000, 1_000_000)], {}
    columns = ["Seconds", "Growth", "Peak beyond the input (MB)", "Growth", "Accuracy (%)"]
    yield Header(["Method", "Samples", *columns])
    for name in ESTIMATORS:
        fits = results[name] = [fresh_fits(name, n)[0] for n in sizes]
        for n, (last, own) in zip(sizes, pairwise([None, *fits]), strict=True):
            slower = times(own.seconds / last.seconds) if last else BLANK
            larger = times(own.added_bytes / max(last.added_bytes, 1)) if last else BLANK
            memory, score = f"{own.added_bytes / 1e6:,.0f}", f"{own.accuracy:.1f}"
            yield [name, f"{n:,}", figures(own.seconds), slower, memory, larger, score]
    yield pictures.scaling(sizes, results)

    data = synthetic(sizes[-1])
    yield Header([f"{sizes[-1]:,} samples", "One thread (s)", "Two threads (s)", "Speed-up"])
    for name in ESTIMATORS:
        one, two = (fit(name, data, n_jobs=n_jobs).seconds for n_jobs in (1, 2))
        yield [name, figures(one), figures(two), times(one / two)]
