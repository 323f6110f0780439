"""What a section takes and what it yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.cases.methods import SEEDS
from benchmarks.data import BENCHMARK_NAMES

BLANK = "–"


@dataclass(frozen=True)
class Size:
    """The full benchmark, or a tiny one."""

    quick: bool

    def __call__(self, n_samples: int) -> int:
        return int(np.clip(n_samples // 100, 200, 4000)) if self.quick else n_samples

    @property
    def sets(self) -> tuple[str, ...]:
        return ("MSRC-v5", "Prokaryotic") if self.quick else BENCHMARK_NAMES

    @property
    def seeds(self) -> tuple[int, ...]:
        return SEEDS[:1] if self.quick else SEEDS


class Header(list):
    """The column names of a new table."""


@dataclass(frozen=True)
class Picture:
    name: str
    figure: Any


Parts = Iterator[list[Any] | Picture]


def markdown(row: list[Any]) -> str:
    line = f"| {' | '.join(map(str, row))} |"
    return f"{line}\n|---|{'--:|' * (len(row) - 1)}" if isinstance(row, Header) else line


def figures(value: float) -> str:
    """Three significant figures, with no exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def times(ratio: float) -> str:
    return f"{ratio:.1f}×"


def spread(values: Any, places: int = 1) -> str:
    """The mean over the seeds, with the lowest and the highest if there are several."""
    mean, low, high = decimals([np.mean(values), min(values), max(values)], places)
    return f"{mean} ({low}–{high})" if len(values) > 1 else mean


def gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:.2f}"


def decimals(values: Any, places: int = 1) -> list[str]:
    return [f"{value:z.{places}f}" for value in values]
