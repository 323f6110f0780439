"""CCMVC-FSF's Table II, under three ways of reporting."""

from sklearn.metrics import normalized_mutual_info_score

from benchmarks.reproduce import published
from benchmarks.reproduce.output import Output, beside, verdict
from benchmarks.reproduce.protocol import EXPONENTS, SETUPS, applies, load_case, sweep
from fastmvc import metrics

MARGIN = 1.0
CLOSE_CALLS = (
    ("AR10P", "linear"),
    ("AR10P", "smoothed"),
    ("ProteinFold", "linear"),
    ("Handwritten", "smoothed"),
    ("Handwritten", "graphs"),
)
SEEDS = range(5)


def _reaches(name: str, accuracy: float) -> bool:
    return accuracy >= published.ACCURACY[name] - MARGIN


def _row(name: str, setup: str) -> list[object]:
    case, result = load_case(name), sweep(name, setup, 0)
    means, bests, labels = result.accuracy.mean(1), result.accuracy.max(1), result.best_labels
    return [
        name,
        result.default_accuracy,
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
    for setup in SETUPS:
        rows = [_row(name, setup) for name in published.SETS if applies(setup, name)]
        output.table(f"table2_{setup}", header, rows)


def run_seeds(output: Output) -> None:
    """How far the best of 50 moves with the seed, where it lies near the published value."""
    rows = []
    for name, setup in CLOSE_CALLS:
        bests = [sweep(name, setup, seed).accuracy.max() for seed in SEEDS]
        reached = f"{sum(_reaches(name, best) for best in bests)} of {len(bests)}"
        rows.append([f"{name}, {setup}", *bests, published.ACCURACY[name], reached])
    output.table("seeds", ["Set", *(f"Seed {s}" for s in SEEDS), "Published", "Reached"], rows)
