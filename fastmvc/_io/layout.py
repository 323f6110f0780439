"""Telling words from numbers, and so titles, the header and a row of units from the data."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from fastmvc._input.ids import are_row_numbers
from fastmvc._io import names

Row = list[str]
MISSING: tuple[str, ...] = ("", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "<NA>")
# Those of Excel, of databases, and of cBioPortal.
MISSING += ("#N/A", "NULL", "null", r"\N", "[Not Available]", "[Not Applicable]")
# What is meant as a number, though it may not parse: 1.234,5 or (0.5) or <1 or 12%; or as several.
NUMERAL = r"[^\w\s#]{0,2}\s?(\d+([.,'’\s]\d{3})*([.,．，]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s?[^\w\s]?"
NUMERALS = r"\[?\s*-?\d[-+.eE\d]*([,\s]+-?\d[-+.eE\d]*){3,}\s*\]?"
# What starts a row of units or of classes below the header.
_SUBHEADER = re.compile(r"(?i)$|[(\[]|units?\b|composite element|(class|group|label|subtype)$")
is_numeral = re.compile(f"{NUMERAL}|[-+]?[Ii]nf").fullmatch


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_numeral(cell)


class Layout:
    """The `header`, or None; the number of columns; and the row where the data `start`."""

    header: Row | None = None

    def __init__(self, rows: list[Row], has_header: bool | None) -> None:
        if not (filled := [place for place, row in enumerate(rows) if any(row)]):
            raise ValueError("the file is empty")
        # The lower rows are the least likely to be titles.
        lower = [rows[place] for place in filled[(len(filled) - 1) // 2 :]]
        self.rows, self.width = rows, Counter(sorted(map(len, lower))[::-1]).most_common()[0][0]
        self.numeric = _numeric_columns(lower, self.width)
        filled = [place for place in filled if not self._is_title(place)] or filled
        named = self._fullest_header(filled[:12])
        self.start = filled[0] if named is None else named
        first, *body = (rows[place] for place in filled if place >= self.start)
        if has_header is None:
            has_header = named is not None or self._is_header(first, body)
        if has_header:
            self._take_header(first, body)

    def _over_numbers(self, row: Row) -> Row:
        """The cells of `row` in the numeric columns. R's header lacks the first."""
        return [([""] * (self.width - len(row)) + row)[place] for place in self.numeric]

    def _is_title(self, place: int) -> bool:
        row, below = self.rows[place], self.rows[place + 1 : place + 2]
        alone = not any(row[1:]) and not any(*below or [[]]) and (self.width > 1 or " " in row[0])
        is_short = len(row) < self.width - (row[0][:1] != "#")
        return bool(below) and is_word(row[0]) and (alone or is_short)

    def _fullest_header(self, places: list[int]) -> int | None:
        """The fullest row above the data that has words over numbers, or a title for IDs."""
        ranks, n_data = {}, 0
        for place, row in ((place, self.rows[place]) for place in places):
            named = bool(row[0]) and names.is_id(row[0])
            # An export detail such as "Year,2024" can pass for data, but a gap sets it apart.
            in_reach = not n_data or (n_data < 4 and not any(self.rows[place - 1]))
            if in_reach and (named or _excess(self._over_numbers(row)) < 0):
                titles = {cell for cell in row if cell[:1] not in "(["}
                ranks[place] = row[0][:1] != "#", len(titles), named, not n_data, place
            else:
                n_data += row[0][:1] != "#"
        return max(ranks, key=ranks.__getitem__, default=None)

    def _is_header(self, first: Row, body: list[Row]) -> bool:
        """Whether a first row that has no words over numbers still names the columns."""
        if not body:
            return 2 * sum(not is_word(cell) for cell in first) < sum(map(is_word, first))
        if _is_unlike(first, body) or len(first) < self.width:
            return True
        if not first[0] and all(first[1:]) and all(is_word(r[0]) or r[0].isdigit() for r in body):
            return True
        skip = int(not is_numeral(first[0]))
        # pandas starts again at 0 for a joined column.
        end = -1 if first[skip + 2 :] and first[-1] in ("0", "") else None
        return _numbers_are_header(first[skip:end], [row[skip:30] for row in body])

    def _take_header(self, first: Row, body: list[Row]) -> None:
        header, gap = [first[0].removeprefix("# "), *first[1:]], [""] * (self.width - len(first))
        # R leaves out the name of the column of row names; a trailing separator looks the same.
        self.header = gap + header if any(any(r[self.width - 1 :]) for r in body) else header + gap
        for row in body[:-1]:
            is_unnamed = 0 in self.numeric or _SUBHEADER.match(row[0])
            is_units = not any(map(is_numeral, row)) and _excess(self._over_numbers(row)) < 0
            # Under several rows of titles, pandas gives the name of the index a row of its own.
            if not (is_unnamed and is_units) and (any(row[1:]) or not names.is_id(row[0])):
                break
            self.start = self.rows.index(row, self.start + 1)
        self.start += 1


def _numeric_columns(rows: list[Row], width: int) -> list[int]:
    columns = zip(*(row[:30] for row in rows if len(row) == width), strict=True)
    return [place for place, cells in enumerate(columns) if _excess([*cells]) > 0]


def _excess(cells: Row) -> int:
    """How many more numbers than words there are."""
    return sum(bool(is_numeral(cell)) - is_word(cell) for cell in cells)


def _is_unlike(first: Row, body: list[Row]) -> bool:
    """In a table of labels, nothing like the header comes again below it."""
    seen = {_outline(cell) for row in body for cell in row[:30] + row[-1:] if cell}
    new = [cell for cell in first if is_word(cell) and _outline(cell) not in seen]
    return new == [*filter(None, first)] or any(map(names.is_label, new))


def _outline(cell: str) -> str:
    """`cell` without what differs from one number or ID to the next."""
    return "#" if is_numeral(cell) else re.sub(r"^[ACGT]{8,}|\d+", "#", cell)


def _numbers_are_header(cells: Row, body: list[Row]) -> bool:
    """True for the default names of pandas. Years or wavelengths may be a header or a sample."""
    counts_up = are_row_numbers(np.array(cells or [""]))
    is_other_type = "".join(cells).isdecimal() and "." in "".join(map("".join, body))
    is_ordered = _is_sorted(cells) and not all(map(_is_sorted, body))
    if not is_ordered and not (is_other_type and len(set(cells)) == len(cells) > 1):
        return False
    if counts_up and (is_other_type or len(cells) > 4):
        return True
    if (is_other_type and (is_ordered or cells[2:])) or len(cells) > (2 if counts_up else 7):
        advice = "pass header=True (--header) or header=False (--no-header)"
        raise ValueError(f"the row {', '.join(cells[:3])}… may be a header or a sample: {advice}")
    return False


def _is_sorted(cells: Row) -> bool:
    plain = [c.replace(",", ".") for c in cells[:30] if re.fullmatch(r"-?\d+([.,]\d*)?", c)]
    steps = {(a < b) - (a > b) for a, b in pairwise(map(float, plain))}
    return len(plain) == len(cells[:30]) and steps in ({1}, {-1})
