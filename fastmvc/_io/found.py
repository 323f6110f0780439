"""The reading options, and what the readers find before the files are compared."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._input.markers import Marked
from fastmvc._io import names


def flag(option: str, *values: str) -> str:
    """An option with one of `values`, as Python and the command spell it."""
    form = '["{}"]' if option == "variables" else '"{}"'
    typed = f"--{option.replace('_', '-')}"
    return " or ".join(f"{option}={form.format(v)} ({typed} {shlex.quote(v)})" for v in values)


def listing(items: list[str], most: int = 6) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")


def named_side(shape: Any, ids: Any, features: Any, usual: str, said: str = "") -> str:
    """Where the samples are, by the lengths of the lists of names, of which either may be None."""
    sides = {"rows": (ids, features), "columns": (features, ids)}
    for side in usual, *sides:
        if all(a is None or len(a) == n for a, n in zip(sides[side], shape, strict=True)):
            return side
    problem = said or "its samples and features have other numbers of names"
    raise ValueError(f"the matrix is {shape[0]} x {shape[1]}, but {problem}")


@dataclass(eq=False)
class Part:
    """A matrix as its file stores it, which may be with the samples in columns; or labels."""

    name: str
    path: Path
    data: Any
    row_names: np.ndarray | None = None
    column_names: np.ndarray | None = None
    # Set at once where the format leaves no doubt.
    samples_in: str | None = None
    marker: type[Marked] | None = None
    # The samples that a mask marks as absent.
    absent: np.ndarray | None = None
    # Among labels, the lowest wins.
    rank: int = 0
    # Of a variable such as data.X.2: the last part that a person chose, X, and its cell, data.X.
    key: str = ""
    group: str = ""
    # Of a table: the title of the column of `row_names`, whether those are known to be distinct,
    # other columns that could name the rows, the rows of bare separators, and whether Parquet's
    # partitions changed their order.
    is_table: bool = False
    corner: str = ""
    distinct: bool = False
    other_ids: list[np.ndarray] = field(default_factory=list)
    blank: Any = False
    regrouped: bool = False

    @property
    def title(self) -> str:
        """The name that a person knows: for a member of a cell, the cell's."""
        return self.group or self.name

    @property
    def n_samples(self) -> int:
        return int(self.data.shape[self.samples_in == "columns"])

    @property
    def ids(self) -> np.ndarray | None:
        return self.column_names if self.samples_in == "columns" else self.row_names

    def __str__(self) -> str:
        inside = "" if self.path.name.startswith(self.name) else f"{self.name!r} in "
        return f"{inside}{self.path.name} ({' x '.join(map(str, self.data.shape))})"


@dataclass
class Found:
    """The options of `read_views`, and everything that the readers have met so far."""

    samples_in: str | None = None
    id_column: str | None = None
    label_column: str | None = None
    header: bool | None = None
    decimal: str | None = None
    variables: list[str] = field(default_factory=list)
    known_features: frozenset[str] = frozenset()
    # Whether only labels are read, and whether those are to name the samples' batches.
    labels_only: bool = False
    for_batches: bool = False
    # The (option, value) pairs that some file had a use for, so that a typo does not pass.
    used: set[tuple[str, str]] = field(default_factory=set)

    matrices: list[Part] = field(default_factory=list)
    labels: list[Part] = field(default_factory=list)
    masks: list[Part] = field(default_factory=list)
    # Tables that give no view, but whose rows may name the samples.
    annotations: list[Part] = field(default_factory=list)
    id_lists: dict[Path, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def note(self, path: Path, sentence: str) -> None:
        self.notes.append(f"{path.name}: {sentence}.")

    @contextmanager
    def skipping(self, path: Path, name: str, kind: type[Exception] = Exception) -> Iterator[None]:
        """Leave out a variable or a column that cannot be read, unless an option asks for it."""
        try:
            yield
        except kind as error:
            is_asked = self.selected([name]) or name == self.label_column
            if is_asked or isinstance(error, ImportError | MemoryError):
                raise
            self.note(path, f"left out {name!r}, which cannot be read ({error})")

    def is_label(self, name: str) -> bool:
        """Whether a column or a variable of this name holds the labels that are looked for."""
        return names.is_batch(name) if self.for_batches else names.is_label(name)

    def may_be_labels(self, name: str) -> bool:
        """Whether the option or the name itself says so. MuData's copies have a colon."""
        return name == self.label_column or (self.is_label(name) and ":" not in name)

    def add_labels(self, labels: Part, is_chosen: bool = False) -> None:
        self.used.add(("label_column", labels.name))
        name = labels.name.rpartition(".")[2]
        rank = 0 if names.says_labels(name) else 1 if names.is_label(name) else 2
        rank = 3 if names.is_result(name) else rank
        labels.rank = -1 if is_chosen or labels.name == self.label_column else rank
        labels.samples_in = "rows"
        self.labels.append(labels)

    def id_lists_for(self, matrix: Part) -> Iterator[tuple[Path, np.ndarray]]:
        """Lists such as ids.txt, or images_ids.txt for images.npy, but not genes.txt."""
        for path in sorted(self.id_lists, key=lambda path: -len(path.name)):
            rest = names.split_suffix(path)[0].removeprefix(names.split_suffix(matrix.path)[0])
            if rest.strip("_-. ") and names.is_id(rest) and not names.is_feature(rest):
                yield path, self.id_lists[path]

    def column(self, role: str, titles: list[str]) -> list[int]:
        """The position among `titles`, if any, that `id_column` or `label_column` points at."""
        if (value := getattr(self, f"{role}_column")) in (None, "", "none") or not titles:
            return []
        places = {"first": 0, "last": len(titles) - 1}
        places |= {title.casefold(): place for place, title in enumerate(titles)}
        if value.casefold() not in places:
            return []
        self.used.add((f"{role}_column", value))
        return [titles.index(value) if value in titles else places[value.casefold()]]

    def selected(self, titles: list[str]) -> list[int]:
        """The positions of the `titles` that `variables` asks for; `X` also asks for `X.1`."""
        pairs = [(wanted, p) for wanted in self.variables for p in range(len(titles))]
        pairs = [(wanted, p) for wanted, p in pairs if f"{titles[p]}.".startswith(f"{wanted}.")]
        self.used |= {("variables", wanted) for wanted, _ in pairs}
        return list(dict.fromkeys(place for _, place in pairs))

    def choose(self, path: Path, titles: list[str], usual: list[str]) -> list[str]:
        """The `titles` that `variables` asks for, or else the `usual` ones."""
        chosen = [titles[place] for place in self.selected(titles)] or usual
        if others := [name for name in titles if name not in chosen]:
            self.note(path, f"left out {listing(others)}; {flag('variables', others[0])} reads one")
        return chosen

    def check_used(self) -> None:
        given = [("id_column", self.id_column), ("label_column", self.label_column)]
        for option, value in [*given, *(("variables", name) for name in self.variables)]:
            if value not in (None, "none", "first", "last") and (option, value) not in self.used:
                raise ValueError(f"{flag(option, str(value))} names nothing in these files")
