"""The report's two figures."""

from typing import Any

from benchmarks.cases.methods import PEERS
from benchmarks.report.fits import Fit
from benchmarks.report.parts import Picture


def _panels(n_panels: int) -> tuple[Any, Any]:
    from matplotlib.figure import Figure

    figure = Figure((4 * n_panels, 4), layout="constrained")
    panels = figure.subplots(1, n_panels, squeeze=False)[0]
    for axes in panels:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _plain_ticks(axis: Any, multiples: tuple[int, ...]) -> None:
    from matplotlib.ticker import LogLocator

    axis.set_major_locator(LogLocator(subs=multiples))
    axis.set_major_formatter("{x:,.10g}")
    axis.set_minor_formatter("")


def tradeoff(inputs: dict[str, dict[str, Fit]]) -> Picture:
    figure, panels = _panels(len(inputs))
    names = list(dict.fromkeys(name for fits in inputs.values() for name in fits))
    marks = {}
    for axes, (title, fits) in zip(panels, inputs.items(), strict=True):
        for name, fit in fits.items():
            style = {"color": f"C{names.index(name)}", "marker": "X" if name in PEERS else "o"}
            marks[name] = axes.scatter(fit.seconds, fit.accuracy, 80, zorder=2, **style)
        axes.set(title=title, xscale="log", xlabel="Seconds", ylabel="Accuracy (%)")
        axes.margins(0.12)
        _plain_ticks(axes.xaxis, (1, 3))
    figure.legend(marks.values(), marks, loc="outside lower center", ncols=5, frameon=False)
    return Picture("tradeoff.png", figure)


def scaling(sizes: list[int], methods: dict[str, list[Fit]]) -> Picture:
    figure, (time, memory) = _panels(2)
    for name, fits in methods.items():
        time.loglog(sizes, [fit.seconds for fit in fits], "o-", label=name)
        memory.loglog(sizes, [fit.added_bytes / 1e6 for fit in fits], "o-")
    time.set(xlabel="Samples", ylabel="Seconds")
    memory.set(xlabel="Samples", ylabel="Peak memory beyond the input (MB)")
    for axes in (time, memory):
        _plain_ticks(axes.xaxis, (1,))
        _plain_ticks(axes.yaxis, (1, 3))
    time.legend(frameon=False)
    return Picture("scaling.png", figure)
