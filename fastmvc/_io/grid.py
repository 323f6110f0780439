"""From the cells of a text table or a sheet to columns of numbers and of text."""

import numpy as np
import polars as pl

from fastmvc._io import names
from fastmvc._io.cells import MISSING, NUMERAL, NUMERALS, decimal_mark, to_numbers
from fastmvc._io.found import Found, Part, flag
from fastmvc._io.layout import Layout
from fastmvc._io.table import Column, Table

TOP_ROWS = 40
TOTAL = r"(?i)^(grand )?totals?[ :]*$"


class Grid:
    """`cells` go column after column; `lengths` say how many fields each row really has."""

    def __init__(self, cells: pl.Series, lengths: np.ndarray, separator: str = "") -> None:
        self.cells, self.lengths, self.separator = cells, lengths, separator
        self.first = cells[: len(lengths)]
        self.filled = (cells != "").to_numpy().reshape(-1, len(lengths))
        # Comments, code fences, Excel's line that names the separator, and GEO's description.
        self.is_remark = self._starts("^(```|sep=|![A-Za-z]+_)")
        self.is_remark |= self._starts("^#([^N]|N[^/]|$)") & ~self.filled[1:].any(axis=0)

    def as_table(self, view: Part, found: Found) -> Table:
        n_top = min(len(self.lengths), int(self.is_remark.argmin()) + TOP_ROWS)
        top = [[""] if self.is_remark[place] else self._row(place) for place in range(n_top)]
        layout, described = Layout(top, found.header), 0
        if self.first[0] in ("#1.2", "#1.3"):
            # GCT's second line counts the rows, the samples, and the annotations of each.
            described, skipped = map(int, top[1][2:4] if self.first[0] == "#1.3" else (1, 0))
            layout.header, layout.start, view.samples_in = top[2], 3 + skipped, "columns"
        self.start, rows = layout.start, self._data_rows(layout)
        view.is_table, view.blank = True, ~self.filled[:, rows].any(axis=0)
        if n_skipped := self.filled.any(axis=0).sum() - (~view.blank).sum() - bool(layout.header):
            found.note(view.path, f"skipped {n_skipped} line(s) of titles, units or totals")
        titles = layout.header or [f"column {place + 1}" for place in range(layout.width)]
        titles = titles if layout.header or titles[1:] else [view.name]
        columns = self._columns(titles[: layout.width], rows, found)
        if self.decimal == "," or not layout.header:
            found.note(view.path, "decimal commas" if layout.header else "no header")
        del columns[1 : 1 + described]
        return Table(view, columns, found, bool(layout.header), MISSING)

    def _starts(self, pattern: str) -> np.ndarray:
        return self.first.str.contains(pattern).to_numpy().copy()

    def _row(self, place: int) -> list[str]:
        return self.cells.gather_every(len(self.lengths), place)[: self.lengths[place]].to_list()

    def _data_rows(self, layout: Layout) -> np.ndarray:
        places, width = np.arange(len(self.lengths)), layout.width
        is_short = self.lengths < width
        is_blank, is_full = np.logical_not(self.filled.sum(axis=0)), self.filled[1:].any(axis=0)
        kept = (places >= layout.start) & ~self.is_remark & ~(is_blank & is_short)
        # Below the last row of values may stand a row of totals and some sentences.
        is_total = self._starts(TOTAL)
        below = places > places[kept & is_full & ~is_total].max(initial=-1)
        is_apart = is_short | (np.cumsum(below & is_blank) > 0)
        kept &= ~(below & (is_total | (is_apart & self._starts(r"\pL.* ") & (width > 1))))
        is_long = self.filled[width:].any(axis=0)
        for place in places[(kept & is_short) | (is_long & (kept | (places == layout.start - 1)))]:
            raise ValueError(
                f"row {place + 1} has {self.lengths[place]} field(s) where the others have "
                f"{width}; is the row cut short, or is a separator not quoted?"
            )
        if is_blank[kept].all():
            raise ValueError("the table has no rows of data")
        return places[kept]

    def _columns(self, titles: list[str], rows: np.ndarray, found: Found) -> list[Column]:
        """Numbers where every cell is one, and else the text as it was typed."""
        places = np.arange(len(titles))[:, None] * len(self.first) + rows
        cells, n_rows = self.cells.gather(places.ravel()).replace({"": None}), len(rows)
        columns = [Column(title, cells.slice(n * n_rows, n_rows)) for n, title in enumerate(titles)]
        chosen = found.column("id", titles)
        for place, column in enumerate(columns if found.id_column != "none" else ()):
            column.is_index = place in chosen or _is_index(column, place == 0 < len(titles) - 1)
        others = np.repeat([not column.is_index for column in columns], n_rows)
        self.decimal = found.decimal or decimal_mark(cells.filter(others), self.separator)
        numbers = to_numbers(cells, self.decimal)
        unread = (numbers.is_null() & ~cells.fill_null("").is_in(MISSING)).to_numpy() & others
        for place, words in enumerate(unread.reshape(-1, n_rows)):
            column, values = columns[place], numbers.slice(place * n_rows, n_rows)
            if words.any():
                column.fault = self._fault(column, words, values.count(), rows)
            elif not column.is_index:
                column.values = values
        return columns

    def _fault(self, column: Column, unread: np.ndarray, n_read: int, rows: np.ndarray) -> str:
        words, other = column.values.filter(unread), ".,".replace(self.decimal, "")
        numerals = words.str.contains(f"^({NUMERAL}|{NUMERALS})$")
        # A column of names has many different words; one of numbers has a few, such as ND.
        if n_read + numerals.sum() < words.filter(~numerals).n_unique():
            return ""
        advice = f" (with {flag('decimal', other)} it is)" * to_numbers(words[:1], other).count()
        where = f"row {rows[unread.argmax()] + 1}, column {column.title!r}"
        return f"{where}: {words[0][:40]!r} is not a number{advice}"


def _is_index(column: Column, is_first: bool) -> bool:
    """Whether a column must stay as typed, though it may hold only digits."""
    if not (is_first or names.is_id(column.title)) or names.is_label(column.title):
        return False
    # No program writes a number with a leading zero.
    is_padded = column.values.str.contains(r"^0\d+$").any()
    return is_padded or names.says_id(column.title) or (is_first and not column.title)
