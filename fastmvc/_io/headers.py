"""Telling titles, the header and a row of units from the data of a text table."""

import re
from itertools import pairwise

from fastmvc._io import names
from fastmvc._io.cells import SAMPLED, is_number, is_text, is_whole, to_number

Row = list[str]


def is_remark(row: Row) -> bool:
    """Whether `row` is a comment, a code fence or Excel's line that declares the separator."""
    if not any(row) or sum(map(is_number, row[:SAMPLED])) * 2 >= len(row[:SAMPLED]):
        return False
    return row[0].startswith(("```", "sep=")) or (row[0][:1] == "#" and sum(map(bool, row)) == 1)


def numeric_columns(rows: list[Row], width: int) -> list[int]:
    """Some of the columns that hold more numbers than words in the lower rows."""
    full = [row for row in rows if len(row) >= width and any(row)]
    lower = full[len(full) // 2 :]
    return [
        place
        for place in range(min(width, SAMPLED))
        if sum(is_number(row[place]) - is_text(row[place]) for row in lower) > 0
    ]


def has_words_over_numbers(row: Row, numeric: list[int], width: int) -> bool:
    if len(row) < width - 1:
        return False
    cells = [([""] * (width - len(row)) + row)[place] for place in numeric]
    return sum(map(is_text, cells)) > sum(map(is_number, cells))


def find_start(rows: list[Row], width: int, numeric: list[int]) -> int:
    """The first row of the table proper, below titles, export details and names of groups."""
    places = [place for place, row in enumerate(rows) if any(row) and not is_remark(row)]
    if not places:
        raise ValueError("the file is empty")

    def is_data(row: Row) -> bool:
        return len(row) >= width and all(is_number(row[place]) for place in numeric)

    def is_named(place: int) -> bool:
        row = rows[place]
        known = any(cell and (names.is_id(cell) or names.is_label(cell)) for cell in row[:SAMPLED])
        return known and len(row) >= width and all(r[-1:] != row[-1:] for r in rows[place + 1 :])

    candidates: list[int] = []
    data_rows = 0
    for place in places[:12]:
        row = rows[place]
        # An export detail such as "Year,2024" can pass for data, but a gap sets it apart.
        in_reach = not data_rows or (data_rows < 4 and not candidates and not any(rows[place - 1]))
        if numeric and in_reach and has_words_over_numbers(row, numeric, width):
            candidates.append(place)
        elif (
            in_reach and not candidates and is_named(place) and (width == 1 or names.is_id(row[0]))
        ):
            return place
        else:
            data_rows += is_data(row)
    if candidates:
        return max(
            candidates, key=lambda place: (is_named(place), len(set(rows[place]) - {""}), place)
        )
    for place in places:
        row = rows[place]
        # A sample whose cells are all empty has an ID like those below it.
        like_an_id = len(row) == width > 1 and _outline(row[0]) == _outline(rows[places[-1]][0])
        alone = is_text(row[0]) and not any(row[1:]) and not like_an_id
        if not any(any(other[1:]) for other in rows):
            is_title = alone and " " in row[0] and place + 1 not in places and place < places[-1]
        else:
            is_title = (alone and len(row) != width - 1) or (
                len(row) < width - 1 and is_text(row[0])
            )
        if not is_title:
            return place
    return places[0]


def is_header(first: Row, body: list[Row], numeric: list[int]) -> bool:
    """Whether `first`, a row of full width, names the columns."""
    if not body:
        return 2 * sum(map(is_number, first)) < sum(map(is_text, first))
    last = max(place for place, cell in enumerate(first) if cell)
    last_is_new = all(row[last] != first[last] for row in body)
    if not numeric:
        if not first[0] or any(names.is_label(c) or (c and names.is_id(c)) for c in first):
            return last_is_new or bool(first[0] and names.is_id(first[0]))
        # In a table of labels, nothing like the header comes again below it.
        return not any(
            title and _outline(cell) == _outline(title)
            for row in body
            for cell, title in zip(row, first, strict=False)
        )
    if has_words_over_numbers(first, numeric, len(first)):
        return True
    if (names.is_label(first[last]) and last_is_new) or (first[0] and names.is_id(first[0])):
        return True
    if not first[0] and all(first[1:]) and all(row[0] for row in body):
        return 0 not in numeric or _counts_up(first[1:]) or all(is_whole(row[0]) for row in body)
    skip = int(not is_number(first[0]))
    return _numbers_are_header(first[skip:], [row[skip:] for row in body])


def _numbers_are_header(cells: Row, body: list[Row]) -> bool:
    """Whether a first row of numbers names the columns: 0, 1, 2, or years, or wavelengths."""
    counts_up, rises = _counts_up(cells), _rises(cells) and len(cells) >= 8
    if not counts_up and not rises:
        return False
    fractions = any(
        is_number(cell) and not is_whole(cell) for row in body for cell in row[:SAMPLED]
    )
    if fractions and all(map(is_whole, cells)) and len(cells) > 1 and (rises or len(body) > 2):
        return True
    if len(cells) < 3 or all(map(_rises, body)):
        return False
    if counts_up and len(cells) > 4:
        return True
    raise ValueError(
        f"the first row ({', '.join(cells[:3])}, ...) may be a header or a sample: "
        "pass header=True (--header) or header=False (--no-header)"
    )


def _counts_up(cells: Row) -> bool:
    """Whether `cells` are 0, 1, 2 or 1, 2, 3; pandas starts again at 0 for a joined column."""
    cells = cells[:-1] if len(cells) > 2 and cells[-1] in ("0", "") else cells
    return any(cells == [str(n + base) for n in range(len(cells))] for base in (0, 1))


def _rises(cells: Row) -> bool:
    values = [to_number(cell.replace(",", "."), None) for cell in cells[:SAMPLED]]
    numbers = [value for value in values if value is not None]
    return len(numbers) == len(values) and all(low < high for low, high in pairwise(numbers))


def _outline(cell: str) -> str:
    return re.sub(r"^[ACGT]{8,}|\d+", "#", cell)
