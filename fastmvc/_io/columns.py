"""Splitting a table's columns into IDs, labels and features."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._io import names
from fastmvc._io.cells import MISSING
from fastmvc._io.found import Found, Labels, Matrix, flag, listing
from fastmvc._io.labels import are_codes, are_whole, from_one_hot
from fastmvc._io.layout import default_header
from fastmvc._optional import require

# Inside a wider table, "class" or "name" is a word that is being counted.
_NARROW = 200


class Table:
    """A Polars frame, whose columns go by position because titles may repeat."""

    def __init__(self, frame: Any, header: list[str] | None, decimal: str | None = None) -> None:
        self.polars = require("polars", "files")
        self.columns = frame.get_columns()
        self.titles = header or default_header(frame.width)
        self.decimal = decimal
        self.left = list(range(frame.width))

    def text(self, place: int) -> Any:
        text = self.columns[place].cast(self.polars.String).fill_null("").str.strip_chars()
        # macOS stores an accent as a separate character, which would not match the same ID.
        is_ascii = text.str.len_bytes().sum() == text.str.len_chars().sum()
        return text if is_ascii else text.str.normalize("NFC")

    def numbers(self, place: int) -> Any:
        """The column as numbers, or None if it holds words."""
        column = self.columns[place]
        if column.dtype.is_numeric() or column.dtype == self.polars.Boolean:
            return column
        if column.dtype != self.polars.String:
            return None
        for text in column.head(20), column:
            text = text.fill_null("").str.strip_chars()
            if self.decimal == ",":
                text = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
            truths = text.str.to_lowercase().replace({"true": "1", "false": "0"})
            numbers = truths.cast(self.polars.Float64, strict=False)
            if not text.filter(numbers.is_null()).is_in(MISSING).all():
                return None
        return numbers

    def is_discrete(self, place: int) -> bool:
        numbers = self.numbers(place)
        return numbers is None or are_whole(numbers.to_numpy())

    def is_distinct(self, place: int) -> bool:
        column = self.columns[place].drop_nulls()
        return bool(column.n_unique() == len(column))

    def is_empty(self, place: int) -> bool:
        column = self.columns[place]
        if column.dtype == self.polars.String:
            return not (column.head(1).item() or "").strip() and not (self.text(place) != "").any()
        return bool(column.null_count() == len(column))

    def names(self, place: int) -> np.ndarray:
        column = self.columns[place]
        if column.dtype.is_float() and self.is_discrete(place):
            self.columns[place] = column.cast(self.polars.Int64, strict=False)
        text = self.text(place)
        # NumPy's text is padded UTF-32; this spares a Python string for every row.
        width = max(text.str.len_chars().max(), 1)
        joined = text.str.pad_end(width, "\0").str.join().item()
        return np.array([joined]).view(f"U{width}")

    def values(self, place: int) -> np.ndarray:
        column = self.columns[place]
        return (column if column.dtype.is_numeric() else self.text(place)).to_numpy()


def add_table(
    frame: Any,
    header: list[str] | None,
    path: Path,
    found: Found,
    blank: np.ndarray,
    decimal: str | None = None,
    embeddings: dict[str, np.ndarray] | None = None,
) -> None:
    """Record the IDs, the labels and the view of a table, or its `embeddings` as the views."""
    table = Table(frame, header, decimal)
    options, stem = found.options, names.split_suffix(path)[0]
    # A trailing separator leaves a nameless column with nothing in it; an empty feature stays.
    spare = [p for p in table.left if names.is_id(header[p])] if header else [0, frame.width - 1]
    table.left = [p for p in table.left if p not in spare or not table.is_empty(p)]
    chosen_label = options.column("label_column", table.titles)
    for_labels = options.labels_only or names.says_labels(stem)
    id_place = _take_ids(table, chosen_label, for_labels, path, found)
    ids = None if id_place is None else table.names(id_place)
    corner = table.titles[id_place] if header and id_place is not None else ""
    if ids is not None and not table.left and not embeddings:
        found.id_lists[path] = ids[~blank]
        return

    label_places = _take_labels(table, chosen_label, stem, found, bool(embeddings))
    for place in label_places:
        title = table.titles[place] if header and not table.titles[place].isdecimal() else stem
        rank = names.label_rank(title)
        if rank == 2 and names.is_label(stem):
            rank = 1
        if place == chosen_label or options.is_label_choice(title):
            rank = -1
        found.labels.append(Labels(title, path, table.values(place), ids, rank, blank))

    if selected := options.selected(table.titles):
        table.left = [place for place in table.left if place in selected]
    elif embeddings and table.left:
        found.note(path, f"left out {listing([table.titles[place] for place in table.left])}")
        table.left = []
    for name, data in (embeddings or {}).items():
        found.matrices.append(Matrix(name, path, data, ids, None, "rows", None, True, corner))
    if not table.left:
        return
    data = _features(table)
    titles = np.array([table.titles[place] for place in table.left]) if header else None
    if options.label_column != "none" and (for_labels or names.is_label(stem)):
        if sets := _label_sets(data, titles, stem, for_labels):
            whole_rows = (ids, 1, blank) if len(data) > 1 else (None, 1, None)
            found.labels += [
                Labels(name, path, values, *whole_rows) for name, values in sets.items()
            ]
            return
        found.note(path, "read as a view, since it does not hold one class for each sample")
    matrix = Matrix(stem, path, data, ids, titles, None, None, True, corner, blank)
    matrix.samples_in = "rows" if label_places else None
    matrix.rows_are_distinct = id_place is not None and table.is_distinct(id_place)
    found.matrices.append(matrix)


def _take_ids(
    table: Table, chosen_label: int | None, for_labels: bool, path: Path, found: Found
) -> int | None:
    """Remove every column that names the rows, and return the best of them."""
    if found.options.id_column == "none":
        return None
    chosen = found.options.column("id_column", table.titles)
    places = [
        place
        for place in table.left
        if place == chosen or (place != chosen_label and _names_rows(table, place, for_labels))
    ]
    if not places:
        return None
    table.left = [place for place in table.left if place not in places]
    if len(places) > 1:
        # A program's row numbers give way to a column that a person has named.
        places.sort(
            key=lambda place: (
                place != chosen,
                not table.is_distinct(place),
                names.is_unnamed(table.titles[place]) and table.numbers(place) is not None,
            )
        )
        found.note(path, f"left out {listing([repr(table.titles[p]) for p in places[1:]])} as IDs")
    return places[0]


def _names_rows(table: Table, place: int, for_labels: bool) -> bool:
    title, is_first = table.titles[place], place == table.left[0]
    if names.says_id(title):
        return True
    # Numbers under a plural, such as "cases", are counts.
    if names.is_id(title) and title[-1:] in ("s", "S") and table.numbers(place) is not None:
        return False
    if names.is_id(title) and (title or is_first):
        alone = len(table.left) == 1 and not title
        return table.is_discrete(place) and ((is_first and not alone) or table.is_distinct(place))
    if not is_first or names.is_label(title):
        return False
    if table.numbers(place) is None:
        # A few repeats are duplicate IDs, to be reported as such; many make a category.
        column = table.columns[place]
        return table.is_distinct(place) or (
            len(table.left) > 1 and 2 * column.n_unique() > len(column)
        )
    if for_labels and len(table.left) > 1 and len(table.columns[place]) > 2:
        return table.is_distinct(place) and table.is_discrete(place)
    return bool(table.text(place).head(100).str.contains(r"^0\d+$").any())


def _take_labels(
    table: Table, chosen: int | None, stem: str, found: Found, has_embeddings: bool
) -> list[int]:
    """Remove the columns of labels, and return them."""
    left, titles = table.left, table.titles
    if found.options.label_column == "none" or not left:
        return []
    coordinates = "x" in map(str.casefold, titles)
    places = [
        place
        for place in left
        if place == chosen
        or (
            (len(left) <= _NARROW or place in (left[0], left[-1]))
            and names.is_label(titles[place])
            and not (coordinates and titles[place].casefold() == "y")
            and table.is_discrete(place)
        )
    ]
    rest = [place for place in left if place not in places]
    if not has_embeddings and not found.options.selected(titles):
        words = [place for place in rest[:_NARROW] if table.numbers(place) is None]
        told = found.options.labels_only or names.is_metadata(stem)
        single = len(left) == 1 and table.is_discrete(left[0])
        if single and not told and not names.is_label(stem):
            single = bool(rest) and not words and are_codes(table.numbers(left[0]).to_numpy())
        # A file of labels is no view, whatever else it holds.
        described = (told or names.says_labels(stem)) and (words or places)
        if words == rest or single or described:
            places += words or ([] if places else rest[-1:])
            rest = []
    table.left = rest
    return places


def _label_sets(
    data: np.ndarray, titles: np.ndarray | None, stem: str, certain: bool
) -> dict[str, np.ndarray]:
    """The labels in a table of several numeric columns: one row, one-hot, or a few sets."""
    if not are_whole(data):
        return {}
    if len(data) == 1:
        return {stem: data[0]}
    if (codes := from_one_hot(data)) is not None:
        return {stem: codes}
    if not certain:
        return {}
    return dict(
        zip(
            default_header(data.shape[1]) if titles is None else titles.tolist(),
            data.T,
            strict=True,
        )
    )


def _features(table: Table) -> np.ndarray:
    polars = table.polars
    columns = {str(place): table.numbers(place) for place in table.left}
    for place in table.left:
        if columns[str(place)] is None:
            title = table.titles[place]
            cells = table.text(place)
            words = cells.filter(cells.cast(polars.Float64, strict=False).is_null())
            example = next((cell for cell in words if cell not in MISSING), cells[0])
            raise ValueError(
                f"{title!r} is a text column among the features (it holds {example[:40]!r}): "
                f"remove it, or pass {flag('label_column', title)} or {flag('id_column', title)}"
            )
    series = list(columns.values())
    single = all(column.dtype == polars.Float32 for column in series)
    matrix = np.empty((len(series[0]), len(series)), np.float32 if single else np.float64, "F")

    def copy(places: np.ndarray) -> None:
        for place in places:
            matrix[:, place] = series[place].to_numpy()

    # Faster than the frame's own to_numpy, as NumPy asks for large memory pages.
    n_threads = polars.thread_pool_size()
    with ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(copy, np.array_split(np.arange(len(series)), n_threads)))
    return matrix
