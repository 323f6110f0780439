"""Ten million samples from disk: memory-mapped, and read by two Dask workers."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path

from benchmarks.cases.methods import accuracy, clustering
from benchmarks.measure import in_fresh_process, private_peak, timed
from benchmarks.report.parts import Header, Parts, Size, figures, gigabytes
from benchmarks.report.stored import lazy, mapped, synthetic_files, two_workers

_SOURCES = {"memory maps": (nullcontext, mapped), "two Dask workers": (two_workers, lazy)}


def _row(name: str, source: str, folder: Path) -> list[str]:
    context, read = _SOURCES[source]
    with context():
        views, truth = data = read(folder)
        clustering(name, ([view[:6000] for view in views], truth[:6000]))()  # Loads the kernels.
        n_bytes, (seconds, labels) = private_peak(partial(timed, clustering(name, data), 1))
    score = f"{accuracy(truth, labels):.1f}"
    return [f"{name}, {source}", figures(seconds), score, gigabytes(n_bytes)]


def run(size: Size) -> Parts:
    n_samples = size(10_000_000)
    with synthetic_files(n_samples) as folder:
        title = f"{n_samples:,} samples, {sum(v.nbytes for v in mapped(folder)[0]) / 1e9:.0f} GB"
        yield Header([title, "Seconds", "Accuracy (%)", "Peak private memory, all processes (GB)"])
        for source in _SOURCES:
            for name in ("FastMVC", "CICAG"):
                yield in_fresh_process(_row, name, source, folder)
