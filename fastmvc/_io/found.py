"""The reading options, and what the readers find before the files are compared."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._input.markers import Marked


def flag(option: str, value: str) -> str:
    """An option as Python and the command spell it."""
    typed = shlex.quote(value)
    spelled = f'["{value}"]' if option == "variables" else f'"{value}"'
    return f"{option}={spelled} (--{option.replace('_', '-')} {typed})"


@dataclass
class Options:
    """The keyword options of `read_views`."""

    samples_in: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    header: bool | None = None
    decimal: str | None = None
    variables: list[str] = field(default_factory=list)
    labels_only: bool = False
    # The (option, value) pairs that some file had a use for, so that a typo does not pass.
    used: set[tuple[str, str]] = field(default_factory=set)

    def __post_init__(self) -> None:
        for option, allowed in ("samples_in", ("rows", "columns")), ("decimal", (".", ",")):
            if (value := getattr(self, option)) not in (None, *allowed):
                raise ValueError(f"{option} must be {allowed[0]!r} or {allowed[1]!r}: {value!r}")

    def column(self, option: str, names: list[str]) -> int | None:
        """The position among `names` that `id_column` or `label_column` points at."""
        value = getattr(self, option)
        if value in (None, "none"):
            return None
        places = {"first": 0, "last": len(names) - 1}
        places |= {name.casefold(): place for place, name in enumerate(names)}
        place = names.index(value) if value in names else places.get(value.casefold())
        if place is not None:
            self.used.add((option, value))
        return place

    def is_label_choice(self, name: str) -> bool:
        """Whether `label_column` asks for the variable or the file called `name`."""
        if name == self.label_column:
            self.used.add(("label_column", name))
        return name == self.label_column

    def selected(self, names: list[str]) -> list[int]:
        """The positions of the `names` that `variables` asks for; `X` also asks for `X.1`."""
        places: list[int] = []
        for wanted in self.variables:
            for place, name in enumerate(names):
                if name == wanted or name.startswith(f"{wanted}."):
                    self.used.add(("variables", wanted))
                    places.append(place)
        return list(dict.fromkeys(places))

    def check_used(self) -> None:
        given = [("id_column", self.id_column), ("label_column", self.label_column)]
        for option, value in [*given, *(("variables", name) for name in self.variables)]:
            if value not in (None, "none", "first", "last") and (option, value) not in self.used:
                raise ValueError(f"{flag(option, str(value))} names nothing in these files")


@dataclass(eq=False)
class Matrix:
    """A view as its file stores it, which may be with the samples in columns."""

    name: str
    path: Path
    data: Any
    row_names: np.ndarray | None = None
    column_names: np.ndarray | None = None
    # Set where the format or the content leaves no doubt.
    samples_in: str | None = None
    marker: type[Marked] | None = None
    is_table: bool = False
    # The header of the column that gave `row_names`.
    corner: str = ""
    # Rows of a table that hold only separators: spacing, or absent samples.
    blank: np.ndarray | None = None
    # Whether `row_names` are already known to hold no duplicate.
    rows_are_distinct: bool = False
    # Samples that a mask marks as absent.
    absent: np.ndarray | None = None

    def __str__(self) -> str:
        shape = " x ".join(map(str, self.data.shape))
        inside = "" if self.path.name.startswith(self.name) else f"{self.name} of "
        return f"{inside}{self.path.name} ({shape})"


@dataclass(eq=False)
class Labels:
    """One candidate for the true labels. The lowest `rank` wins."""

    name: str
    path: Path
    values: np.ndarray
    ids: np.ndarray | None = None
    rank: int = 0
    blank: np.ndarray | None = None

    def __str__(self) -> str:
        return f"{self.name!r} in {self.path.name}"


@dataclass
class Found:
    """Everything that the readers have met so far."""

    options: Options
    matrices: list[Matrix] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    # Files that hold nothing but a list of distinct names.
    id_lists: dict[Path, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def note(self, path: Path, sentence: str) -> None:
        self.notes.append(f"{path.name}: {sentence}.")


def listing(names: list[str], most: int = 6) -> str:
    """A few of `names`, for a message."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
