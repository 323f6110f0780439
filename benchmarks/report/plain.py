"""The library against the plain NumPy and SciPy versions kept with the tests."""

from benchmarks.cases.baseline import Twins
from benchmarks.cases.kernels import KERNELS
from benchmarks.cases.methods import AS_PLAIN, ESTIMATORS, PLAIN, PLAIN_SAMPLES, five_partitions
from benchmarks.cases.operations import operations
from benchmarks.data import synthetic
from benchmarks.measure import timed
from benchmarks.report.fits import fit
from benchmarks.report.parts import BLANK, Header, Parts, Size, figures, times

_COLUMNS = ["fastmvc (ms)", "Plain (ms)", "Speed-up"]


def _row(name: str, twins: Twins) -> list[str]:
    twins.fast()
    fast, plain = (1e3 * timed(call, 7, 0.3)[0] for call in (twins.fast, twins.plain))
    return [f"`{name}`", figures(fast), figures(plain), times(plain / fast)]


def run(size: Size) -> Parts:
    n_samples = size(PLAIN_SAMPLES)
    data = synthetic(n_samples)
    columns = ["fastmvc (s)", "Accuracy (%)", "Plain (s)", "Accuracy (%)", "Speed-up"]
    yield Header([f"{n_samples:,} samples", *columns])
    for name in ESTIMATORS:
        own, rest = fit(name, data, **AS_PLAIN.get(name, {})), [BLANK] * 3
        if f"plain {name}" in PLAIN:
            plain = fit(f"plain {name}", data)
            speed = times(plain.seconds / own.seconds)
            rest = [figures(plain.seconds), f"{plain.accuracy:.1f}", speed]
        yield [name, figures(own.seconds), f"{own.accuracy:.1f}", *rest]
    partitions = five_partitions(200) if size.quick else five_partitions()
    own = fit("CCMVCFSF", partitions)
    title = f"CCMVCFSF, five ready partitions of {len(partitions[1]):,} samples"
    yield [title, figures(own.seconds), f"{own.accuracy:.1f}", *[BLANK] * 3]

    yield Header(["`ops`", *_COLUMNS])
    for name, twins in operations(n_samples, recall=1).items():
        yield _row(name, twins)
    yield Header(["Kernel, one thread", *_COLUMNS, "Relative error"])
    for name, make in KERNELS.items():
        case = make(n_samples)
        yield [*_row(name, case), f"{case.error():.0e}"]
