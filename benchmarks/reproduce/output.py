"""Markdown tables and small PNG figures, for docs/reproduction.md."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.pages import write_tables


def _line(cells: Iterable[Any]) -> str:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |\n"


def beside(measured: float, published: float, digits: int = 1) -> str:
    """A measured value, with the published one in brackets."""
    return f"{measured:.{digits}f} ({published:.{digits}f})"


def verdict(holds: Any) -> str:
    return "yes" if holds else "**no**"


@dataclass(frozen=True)
class Output:
    """The folder of the pages. Figures go into its `reproduction/`."""

    folder: Path

    def table(self, name: str, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
        rule = ["---", *["--:"] * (len(header) - 1)]
        text = "".join(map(_line, [header, rule, *rows]))
        write_tables(self.folder, f"reproduce {name}", text)
        print(text)

    @contextmanager
    def panels(
        self, name: str, titles: Sequence[str], n_columns: int, x_label: str, y_label: str
    ) -> Iterator[list[Any]]:
        """One `Axes` for each title. The first one's labeled lines make the legend."""
        from matplotlib.figure import Figure

        n_rows = -(-len(titles) // n_columns)
        figure = Figure((9, 0.7 + 2.4 * n_rows), layout="constrained")
        axes = [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(len(titles))]
        for panel, title in zip(axes, titles, strict=True):
            panel.set_title(title, fontsize="medium")
            panel.spines[["top", "right"]].set_visible(False)
            panel.locator_params(axis="x", integer=True, nbins=6)
        yield axes
        figure.supxlabel(x_label, fontsize="medium")
        figure.supylabel(y_label, fontsize="medium")
        lines, labels = axes[0].get_legend_handles_labels()
        if lines:
            figure.legend(lines, labels, loc="outside upper center", ncols=3, frameon=False)
        path = self.folder / "reproduction" / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=90, metadata={"Software": None})
