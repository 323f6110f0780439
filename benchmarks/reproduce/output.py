"""Markdown tables and small PNG figures, as docs/reproduction.md includes them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any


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
    """The folder that receives the results."""

    folder: Path

    def _path(self, name: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def table(self, name: str, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
        rule = ["---", *["--:"] * (len(header) - 1)]
        text = "".join(map(_line, [header, rule, *rows]))
        self._path(f"{name}.txt").write_text(text, encoding="utf-8")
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
        figure.savefig(self._path(f"{name}.png"), dpi=90, metadata={"Software": None})
