"""Splitting a table's columns into IDs, labels and features."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import filterfalse

import numpy as np
import polars as pl

from fastmvc._input.ids import are_row_numbers
from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag, listing
from fastmvc._io.labels import are_whole


@dataclass(eq=False)
class Column:
    title: str
    values: pl.Series
    # Whether the format makes it IDs; and, of text that is meant as numbers, what is wrong.
    is_index: bool = False
    fault: str = ""

    def __post_init__(self) -> None:
        self.is_text = not self.values.dtype.is_numeric()

    @cached_property
    def is_discrete(self) -> bool:
        return self.is_text or are_whole(self.values.to_numpy())

    @cached_property
    def share_distinct(self) -> float:
        return self.values.drop_nulls().n_unique() / max(self.values.count(), 1)

    def as_names(self) -> np.ndarray:
        whole = self.values.dtype.is_float() and self.is_discrete
        text = (self.values.cast(pl.Int64) if whole else self.values).cast(pl.String)
        lengths = (text := text.fill_null("").str.strip_chars()).str.len_chars()
        # macOS stores an accent as a separate character.
        text = text if lengths.sum() == text.str.len_bytes().sum() else text.str.normalize("NFC")
        # NumPy's text is padded UTF-32; this spares a Python string for every row.
        width = lengths.to_numpy().max(initial=1).item()
        return np.array([text.str.pad_end(width, "\0").str.join().item()]).view(f"U{width}")


@dataclass
class Table:
    """`columns` are those that have no role yet. `missing` are the words for a missing label."""

    view: Part
    columns: list[Column]
    found: Found
    has_header: bool = True
    missing: tuple[str, ...] = ("",)
    embeddings: dict[str, np.ndarray] = field(default_factory=dict)

    def record(self) -> None:
        view, found, every = self.view, self.found, self.columns
        titles = [column.title for column in every]
        ids, labels = ([every[p] for p in found.column(o, titles)] for o in ("id", "label"))
        selected = {every[place] for place in found.selected(titles)}
        self._take([column for column in every if self._is_spare(column)] + labels)
        has_ids = self._take_ids(ids)
        if has_ids and not (self.columns or labels or self.embeddings):
            found.id_lists[view.path] = view.row_names[view.row_names != ""]  # type: ignore[index]
        side = view.samples_in or names.sample_side(replace(view, column_names=self._titles()))
        turned = (side or found.samples_in) == "columns" and found.samples_in != "rows"
        self._take_labels(labels, turned, bool(selected))
        self._keep_features(selected, turned)
        _refuse_long([] if selected else every, self.columns)
        self._add_views(side)

    def _add_views(self, side: str | None) -> None:
        view, found = self.view, self.found
        for name, data in self.embeddings.items():
            found.matrices.append(replace(view, name=name, data=data, samples_in="rows"))
        if self.columns:
            found.matrices.append(replace(view, data=self._stack(), column_names=self._titles()))
        elif side != "columns" and not names.describes_features(view.name):
            found.annotations.append(view)

    def _titles(self) -> np.ndarray | None:
        return np.array([column.title for column in self.columns]) if self.has_header else None

    def _take(self, taken: list[Column]) -> list[Column]:
        gone = dict.fromkeys(taken)
        self.columns = [column for column in self.columns if column not in gone]
        return list(gone)

    def _is_spare(self, column: Column) -> bool:
        """An empty column of IDs or labels, or from a trailing separator. A feature stays."""
        at_edge = not self.has_header and column in (self.columns[0], self.columns[-1])
        has_role = at_edge or names.is_id(column.title) or names.is_label(column.title)
        return has_role and not column.values.count()

    def _take_ids(self, chosen: list[Column]) -> bool:
        if self.found.id_column == "none":
            return False
        unlabeled = [column for column in self.columns if not self._is_titled_as_labels(column)]
        ids = self._take(chosen + [column for column in unlabeled if self._names_rows(column)])
        spare = [column for column in unlabeled if column not in ids and self._could_name(column)]
        ids.sort(key=lambda c: (c not in chosen, c.share_distinct < 1, _is_weak_id(c)))
        if ids := ids or self._take(spare[:1] if self.has_header else []):
            self.view.row_names, self.view.distinct = ids[0].as_names(), ids[0].share_distinct == 1
            self.view.corner = ids[0].title if self.has_header else ""
            self.view.other_ids = [
                c.as_names() for c in filterfalse(_counts_rows, ids[1:] + spare[:5])
            ]
        return bool(ids)

    def _is_titled_as_labels(self, column: Column) -> bool:
        """A first column titled "species" may still name each row, as in a table of microbes."""
        may_name = column is self.columns[0] and len(self.columns) > 2 and len(column.values) > 10
        return names.is_label(column.title) and not (may_name and self._could_name(column))

    def _could_name(self, column: Column) -> bool:
        """Any text that tells all rows apart can name them, unless it is prose or dates."""
        if not column.is_text or column.fault or column.share_distinct < 1:
            return False
        is_name = column.values.str.contains(r"^.{0,50}[\pL--T].{0,50}$")
        return bool((is_name.fill_null(False).to_numpy() | self.view.blank).all())

    def _names_rows(self, column: Column) -> bool:
        title, is_first = column.title, column is self.columns[0]
        if column.is_index or names.says_id(title):
            return is_first or names.is_sample(title) or column.share_distinct > 0.5
        if column.is_text:
            return self._text_names_rows(column, is_first)
        # Numbers under a plural, such as "cases", are counts, and under "protein" an amount.
        named = names.is_id(title) and not re.search(r"(?i)s$|^(protein|peak|marker|term)$", title)
        # R titles its own row numbers X when it reads them back.
        named |= title == "X" and self.columns[0].is_index and are_row_numbers(column.as_names())
        named |= is_first and self._is_for_labels() and len(self.columns) > 1 < len(column.values)
        return named and column.is_discrete and column.share_distinct == 1

    def _text_names_rows(self, column: Column, is_first: bool) -> bool:
        title = column.title
        # A few repeats are duplicate IDs, to be reported as such; many make a category.
        may_repeat = self.columns[1:] and (names.is_id(title) or not self.found.known_features)
        if column.share_distinct < (0.5 if may_repeat else 1):
            return is_first and names.is_sample(title)
        was_index = bool(title) and names.is_unnamed(title)
        return names.is_sample(title) or was_index or (is_first and not column.fault)

    def _is_for_labels(self) -> bool:
        return self.found.labels_only or names.is_metadata(self.view.name)

    def _take_labels(self, chosen: list[Column], turned: bool, has_selection: bool) -> None:
        if self.found.label_column == "none":
            return
        labels = chosen + self._take([c for c in self.columns if self._is_label(c, turned)])
        words = self._words()
        is_list = words == self.columns or (self._is_for_labels() and bool(labels or words))
        if is_list and not (self.embeddings or has_selection):
            labels, self.columns = labels or self._only_classes(words, turned), []
        elif not labels and not self.has_header and self.columns[-1:] == words[-1:]:
            labels = self._take(words[-1:])
        for column in labels:
            self._add_labels(column, is_chosen=column in chosen)

    def _words(self) -> list[Column]:
        """The columns that could be labels without a title that says so."""
        words = [column for column in self.columns if column.is_text and not column.fault]
        # True labels must not pass for the batches just because they are the only text.
        if self.found.for_batches and any(names.is_label(column.title) for column in words):
            return [column for column in self.columns if column.is_discrete]
        return words

    def _is_label(self, column: Column, turned: bool) -> bool:
        title, left = column.title, self.columns
        # pandas numbers the columns from 0 again where labels were joined to the features.
        if title == left[0].title == "0" and column is left[-1] and left[1:]:
            return column.is_discrete
        # Beside a row for each compound, "class" is the compound's.
        if not (names.says_labels(title) if turned else self.found.is_label(title)):
            return False
        # Inside a wide table, "class" is a word that is being counted. Beside x, y is a coordinate.
        is_counted = len(left) > 200 and column not in (left[0], left[-1]) and not column.is_text
        is_coordinate = title.lower() == "y" and any(other.title.lower() == "x" for other in left)
        return column.is_discrete and not is_counted and not is_coordinate

    def _only_classes(self, words: list[Column], turned: bool) -> list[Column]:
        """The text column that has several values and repeats them, if there is just one."""
        # A list of genes with their kinds describes features, unless its name says otherwise.
        is_sheet = names.describes_samples(self.view.name) and not names.is_feature(
            self.view.corner
        )
        if turned and not (self.found.labels_only or is_sheet or names.is_label(self.view.name)):
            return []
        varied = [c for c in words if 1 < c.values.drop_nulls().n_unique() < c.values.count()]
        if titles := [column.title for column in varied if varied[1:]]:
            advice = f"choose with {flag('label_column', titles[0])}"
            self.found.note(self.view.path, f"any of {listing(titles)} may be labels: {advice}")
        return [] if titles else varied or words * (len(words) == 1 and self.found.labels_only)

    def _add_labels(self, column: Column, is_chosen: bool) -> None:
        view, values = self.view, column.values
        if column.is_text:
            values = pl.Series(column.as_names()).str.replace_all("\xa0", " ")
            values = values.replace(dict.fromkeys(self.missing))
        name = column.title if self.has_header and not column.title.isdecimal() else view.name
        view.samples_in = "rows"
        self.found.add_labels(replace(view, name=name, data=values.to_numpy()), is_chosen)

    def _keep_features(self, selected: set[Column], turned: bool) -> None:
        if selected or self.embeddings:
            others = [column for column in self.columns if column not in selected]
        else:
            others = self._unneeded_text(turned)
        if titles := [repr(column.title) for column in self._take(others)]:
            self.found.note(self.view.path, f"left out the column(s) {listing(titles)}")
        for column in (column for column in self.columns if column.is_text):
            fault = column.fault or f"{column.title!r} is a text column"
            advice = f"or choose the columns with {flag('variables', 'NAME')}"
            raise ValueError(f"{fault}; give each cell one number or none, {advice}")

    def _unneeded_text(self, turned: bool) -> list[Column]:
        """The text columns, but for those that are features with a bad cell."""
        titles, texts = [c.title for c in self.columns], [c for c in self.columns if c.is_text]
        if (needed := self.found.known_features.intersection(titles)) or self.found.labels_only:
            return [column for column in texts if column.title not in needed]
        extra = names.annotations(titles) if turned else self._descriptions(texts)
        return [column for column in texts if not column.fault or column.title in extra]

    def _descriptions(self, texts: list[Column]) -> list[str]:
        """The columns in which a cell such as 90+ seems to be meant as it stands, and no typo."""
        has_labels = any(labels.path == self.view.path for labels in self.found.labels)
        is_sheet = has_labels and texts == self.columns and names.describes_samples(self.view.name)
        titles = []
        for column in (column for column in texts if column.fault):
            is_open_ended = column.values.str.contains(r"^\d+\+$").any()
            if is_sheet or is_open_ended or names.is_descriptive(column.title):
                self.found.warnings.append(
                    f"{self.view.path}: {column.fault}, so the column is left out"
                )
                titles.append(column.title)
        return titles

    def _stack(self) -> np.ndarray:
        series = [column.values for column in self.columns]
        single = all(values.dtype == pl.Float32 for values in series)
        matrix = np.empty((len(series[0]), len(series)), np.float32 if single else np.float64, "F")

        def copy(places: np.ndarray) -> None:
            for place in places:
                matrix[:, place] = series[place].to_numpy()

        # Faster than a frame's own to_numpy, as NumPy asks for large memory pages.
        with ThreadPoolExecutor(n_threads := pl.thread_pool_size()) as pool:
            list(pool.map(copy, np.array_split(np.arange(len(series)), n_threads)))
        return matrix


def _counts_rows(column: Column) -> bool:
    return names.is_unnamed(column.title) and str(column.values[0]).split(".")[0].isdecimal()


def _is_weak_id(column: Column) -> bool:
    """A program's row numbers, and text under any other title, give way to a title for IDs."""
    return _counts_rows(column) or not (column.is_index or names.is_id(column.title))


def _refuse_long(every: list[Column], numeric: list[Column]) -> None:
    """Stop at a table that has a row for each pair of a sample and a feature."""
    keys = [c for c in every if (c.is_text or names.is_id(c.title)) and not _counts_rows(c)]
    if not (0 < len(numeric) < 4 and keys[1:]) or any(key.share_distinct > 0.5 for key in keys):
        return
    is_unique = pl.DataFrame({str(n): key.values for n, key in enumerate(keys)}).is_unique().all()
    index = min(keys, key=lambda key: not names.is_sample(key.title))
    others = [key for key in keys if key is not index]
    columns = max(others, key=lambda key: (names.is_feature(key.title), key.share_distinct))
    if is_unique or (names.is_sample(index.title) and names.is_feature(columns.title)):
        raise ValueError(
            "this is a long table: save a wide one for each view, as pandas does with pivot_table("
            f"index={index.title!r}, columns={columns.title!r}, values={numeric[-1].title!r})"
        )
