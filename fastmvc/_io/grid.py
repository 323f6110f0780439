"""From the cells of a text table or a sheet to columns of numbers and of text."""

import numpy as np
import polars as pl

from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag
from fastmvc._io.layout import MISSING, NUMERAL, NUMERALS, Layout
from fastmvc._io.table import Column, Table

TOP_ROWS = 40
# Also HTSeq's __no_feature and the like.
TOTAL = r"(?i)^((grand )?totals?|sum|mean|average|median|sd|std|stdev|__[a-z_]+)[ :]*$"


class Grid:
    """`cells` go row after row, in one series: Polars has a cost for each. Rows have `lengths`."""

    def __init__(self, cells: pl.Series, lengths: np.ndarray, separator: str = "") -> None:
        self.cells, self.lengths, self.separator = cells, lengths, separator
        self.starts = np.cumsum(lengths) - lengths
        self.first = cells.gather(self.starts)
        # Each row's length without the empty cells at its end.
        ends = np.arange(1, len(cells) + 1) * (cells != "").to_numpy()
        self.reach = (np.maximum.reduceat(ends, self.starts) - self.starts).clip(0)
        # Comments, code fences, Excel's line that names the separator, and GEO's description.
        is_comment = self._begins("^#([^N]|N[^/]|$)") & (self.reach == 1)
        self.is_remark = is_comment | self._begins("^(```|sep=|![A-Za-z]+_)")

    def as_table(self, view: Part, found: Found) -> Table:
        n_top = min(len(self.lengths), int(self.is_remark.argmin()) + TOP_ROWS)
        top = [self.cells.slice(self.starts[n], self.lengths[n]).to_list() for n in range(n_top)]
        top = [[""] if self.is_remark[place] else row for place, row in enumerate(top)]
        layout, described = Layout(top, found.header), 0
        if self.first[0] in ("#1.2", "#1.3"):
            # GCT's second line counts the rows, the samples, and the annotations of each.
            described, skipped = map(int, top[1][2:4] if self.first[0] == "#1.3" else (1, 0))
            layout.header, layout.start, view.samples_in = top[2], 3 + skipped, "columns"
        self.start, rows = layout.start, self._data_rows(layout)
        view.is_table, view.blank = True, self.reach[rows] == 0
        if n_skipped := np.count_nonzero(self.reach) - (~view.blank).sum() - bool(layout.header):
            found.note(view.path, f"skipped {n_skipped} line(s) of titles, units or totals")
        titles = layout.header or [f"column {place + 1}" for place in range(layout.width)]
        titles = titles if layout.header or titles[1:] else [view.name]
        columns = self._columns(titles[: layout.width], rows, found)
        if self.decimal == "," or not layout.header:
            found.note(view.path, "decimal commas" if layout.header else "no header")
        del columns[1 : 1 + described]
        return Table(view, columns, found, bool(layout.header), MISSING)

    def _begins(self, pattern: str) -> np.ndarray:
        return self.first.str.contains(pattern).to_numpy()

    def _data_rows(self, layout: Layout) -> np.ndarray:
        places, width = np.arange(len(self.lengths)), layout.width
        is_short, is_long, is_blank = self.lengths < width, self.reach > width, self.reach == 0
        kept = (places >= layout.start) & ~self.is_remark & ~(is_blank & is_short)
        # Below the last row of values may stand a row of totals and some sentences.
        is_total = self._begins(TOTAL)
        below = places > places[kept & (self.reach > 1) & ~is_total].max(initial=-1)
        is_apart = is_short | (np.cumsum(below & is_blank) > 0)
        kept &= ~(below & (is_total | (is_apart & self._begins(r"\pL.* ") & (width > 1))))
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
        cells = self.cells.gather((np.arange(len(titles))[:, None] + self.starts[rows]).ravel())
        cells, n_rows = cells.replace({"": None}), len(rows)
        is_index = _are_indexes(titles, cells, n_rows, found)
        others = np.repeat(~is_index, n_rows)
        # A doubt about the decimal mark matters only in the columns that are to be features.
        is_wanted = np.isin(range(len(titles)), found.selected(titles) or range(len(titles)))
        features = cells.filter(others & np.repeat(is_wanted, n_rows) & (not found.labels_only))
        self.decimal = found.decimal or _decimal_mark(features, self.separator)
        numbers = _to_numbers(cells, self.decimal)
        unread = (numbers.is_null() & ~cells.fill_null("").is_in(MISSING)).to_numpy() & others
        unread = unread.reshape(-1, n_rows)
        sources = [cells if is_text else numbers for is_text in unread.any(axis=1) | is_index]
        values = [source.slice(n * n_rows, n_rows) for n, source in enumerate(sources)]
        columns = list(map(Column, titles, values, is_index.tolist(), strict=True))
        for n in np.flatnonzero(unread.any(axis=1)):
            columns[n].fault = self._fault(columns[n], unread[n], rows)
        return columns

    def _fault(self, column: Column, unread: np.ndarray, rows: np.ndarray) -> str:
        words, other = column.values.filter(unread), ".,".replace(self.decimal, "")
        n_words = words.filter(~words.str.contains(f"^({NUMERAL}|{NUMERALS})$")).n_unique()
        # A column of names has more different words than numbers. A gap has few, such as ND.
        if column.values.filter(~column.values.is_in(MISSING)).n_unique() < 2 * n_words:
            return ""
        advice = f" (with {flag('decimal', other)} it is)" * _to_numbers(words[:1], other).count()
        where = f"row {rows[unread.argmax()] + 1}, column {column.title!r}"
        return f"{where}: {words[0][:40]!r} is not a number{advice}"


def _are_indexes(titles: list[str], cells: pl.Series, n_rows: int, found: Found) -> np.ndarray:
    """Which columns must stay as typed, though they may hold only digits."""
    is_index = np.isin(range(len(titles)), found.column("id", titles))
    for n, title in enumerate(titles if found.id_column != "none" else ()):
        is_first = n == 0 < len(titles) - 1 and not names.is_label(title)
        if is_first or names.is_id(title):
            # No program writes a number with a leading zero.
            is_index[n] |= cells.slice(n * n_rows, n_rows).str.contains(r"^0\d+$").any()
            is_index[n] |= names.says_id(title) or (is_first and names.is_subject(title))
    return is_index


def _to_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Text as floats, with null where a cell is no number. Thousands may be grouped."""
    numbers, other = cells.cast(pl.Float64, strict=False), ".,".replace(decimal, "")
    places = (numbers.is_null() | (decimal == ",")).arg_true()
    text = cells.gather(places).str.normalize("NFKC").str.replace("−", "-").str.to_lowercase()
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+([{decimal}]\d*)?$")
    text = text.str.replace_all(rf"[^-\d{decimal}]", "").zip_with(grouped, text)
    text = text.str.replace_many([other, decimal], ["?", "."]).replace({"true": "1", "false": "0"})
    return numbers.scatter(places, text.cast(pl.Float64, strict=False)).fill_nan(None)


def _decimal_mark(cells: pl.Series, separator: str) -> str:
    """The mark with which most of the cells are numbers."""
    marked = cells.filter(cells.str.contains("[.,]"))
    marked = marked.gather_every(len(marked) // 5000 + 1)
    points, commas = (_to_numbers(marked, mark).is_not_null() for mark in ".,")
    if points.sum() != commas.sum() or not points.any():
        return "," if commas.sum() > points.sum() else "."
    # Every number reads both ways, as 1,234 does. The separator says which is the custom.
    custom = "," if separator == ";" else "."
    for cell in marked.filter(points & ~marked.str.contains(custom, literal=True)):
        advice = f"pass {flag('decimal', '.', ',')}"
        raise ValueError(f"{cell!r} may have a decimal mark or grouped thousands: {advice}")
    return custom
