"""CCMVC-FSF's Table II, under three ways of reporting."""

from sklearn.metrics import normalized_mutual_info_score

from benchmarks.reproduce import published
from benchmarks.reproduce.output import Output, beside, verdict
from benchmarks.reproduce.protocol import EXPONENTS, kernels_of, load_case, sweep
from fastmvc import CCMVCFSF, metrics

MARGIN = 1.0
CLOSE_CALLS = (("AR10P", "linear"), ("ProteinFold", "neighbors"), ("Handwritten", "neighbors"))
SEEDS = range(5)


def _reaches(name: str, accuracy: float) -> bool:
    return accuracy >= published.ACCURACY[name] - MARGIN


def _row(name: str, kernel: str) -> list[object]:
    case, result = load_case(name), sweep(name, kernel, 0)
    means, bests, labels = result.accuracy.mean(1), result.accuracy.max(1), result.best_labels
    return [
        name,
        case.accuracy(case.fit(CCMVCFSF, kernel=kernel).labels_),
        f"{means.max():.1f} [{EXPONENTS[means.argmax()]}]",
        f"{bests.max():.1f} [{EXPONENTS[bests.argmax()]}]",
        published.ACCURACY[name],
        verdict(_reaches(name, bests.max())),
        beside(100 * normalized_mutual_info_score(case.labels, labels), published.NMI[name]),
        beside(100 * metrics.purity(case.labels, labels), published.PURITY[name]),
    ]


def run(output: Output) -> None:
    header = [
        *("Set", "Defaults, no labels", "Best λ, mean of 50", "Best λ, best of 50"),
        *("Published", "Reached", "NMI", "Purity"),
    ]
    for kernel in ("linear", "neighbors"):
        rows = [_row(name, kernel) for name in published.SETS if kernel in kernels_of(name)]
        output.table(f"table2_{kernel}", header, rows)


def run_seeds(output: Output) -> None:
    """How far the best of 50 moves with the seed, where it lies near the published value."""
    rows = []
    for name, kernel in CLOSE_CALLS:
        bests = [sweep(name, kernel, seed).accuracy.max() for seed in SEEDS]
        reached = f"{sum(_reaches(name, best) for best in bests)} of {len(bests)}"
        title = f"{name}, {kernel}" if len(kernels_of(name)) > 1 else name
        rows.append([title, *bests, published.ACCURACY[name], reached])
    output.table("seeds", ["Set", *(f"Seed {s}" for s in SEEDS), "Published", "Reached"], rows)
