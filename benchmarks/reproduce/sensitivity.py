"""CCMVC-FSF's Figure 4: accuracy against λ."""

from benchmarks.reproduce import published
from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import EXPONENTS, applies, sweep


def run(output: Output) -> None:
    # AR10P last, so that the first panel has every line of the legend.
    names = [*published.SETS[1:], published.SETS[0]]
    with output.panels("sensitivity", names, 4, "log₂ λ", "Accuracy, %") as panels:
        for panel, name in zip(panels, names, strict=True):
            for kernel in ("linear", "neighbors"):
                if not applies(kernel, name):
                    continue
                accuracy = sweep(name, kernel, 0).accuracy
                means = accuracy.mean(1)
                panel.plot(EXPONENTS, means, ".-", label=f"{kernel}: mean of 50, shaded to best")
                panel.fill_between(EXPONENTS, means, accuracy.max(1), alpha=0.2)
            panel.axhline(published.ACCURACY[name], color="black", linestyle=":", label="published")
