"""How a text table is laid out, judged from its first lines."""

import bz2
import csv
import gzip
import io
import lzma
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from fastmvc._io import headers, names
from fastmvc._io.cells import MISSING, SAMPLED, is_number, is_text, is_whole, to_number
from fastmvc._io.found import Found, Options, flag
from fastmvc._optional import require

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_HEAD_BYTES = 1 << 15
_HEAD_LINES = 40


@dataclass
class Layout:
    encoding: str
    separator: str
    # None where the first lines hold only whole numbers.
    decimal: str | None
    # How the first lines spell a missing number, if they do.
    missing: str | None
    # The rows above the data, as `csv` counts them.
    skip: int
    header: list[str] | None
    # For each column, whether it is kept as typed.
    text: list[bool]
    # Whether the encoding, the quotes and the line ends are those that Polars reads.
    plain: bool


def open_file(path: Path, mode: str = "rb", **text_options: str) -> IO[Any]:
    return _OPENERS.get(path.suffix.lower(), open)(path, mode, **text_options)


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        # A comment stays in one piece.
        lines = ("#" if line.startswith("# ") else line.strip() for line in lines)
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def find_layout(path: Path, found: Found) -> Layout:
    encoding, head = _read_head(path)
    separator, rows = _split_head(head, path)
    width = _usual_width(rows)
    numeric = headers.numeric_columns(rows, width)
    start = headers.find_start(rows, width, numeric)
    if titles := sum(map(any, rows[:start])):
        found.note(path, f"skipped {titles} line(s) above the table")

    first = rows[start]
    body = [row for row in rows[start + 1 :] if len(row) >= width and any(row)]
    if any(first[width:]):
        raise ValueError(f"row {start + 1} has {len(first)} fields where the others have {width}")
    first = first[:width]
    gap = [""] * (width - len(first))
    has_header = found.options.header
    if has_header is None:
        short = bool(gap) and any(map(is_text, first[-1:]))
        has_header = short or headers.is_header(gap + first, body, numeric)
        if not has_header:
            found.note(path, "no header")
        elif not any(map(is_text, first[:SAMPLED])):
            found.note(path, "the numbers in the first row are a header")
    header = None
    if has_header:
        # R leaves out the name of the column of row names; a trailing separator looks the same.
        header = gap + first if any(row[width - 1] for row in body) else first + gap
        start += 1
        if len(body) > 1 and _is_units(body[0], numeric, width):
            found.note(path, "skipped a row of units below the header")
            start = rows.index(body.pop(0), start) + 1
    else:
        body.insert(0, first + gap)
        start = start if titles else 0

    text = _text_columns(header or default_header(width), body, found.options)
    sampled = [place for place in range(width) if not text[place]][:SAMPLED]
    cells = [row[place] for row in body for place in sampled]
    decimal = found.options.decimal or _find_decimal(cells, separator)
    if decimal == ",":
        found.note(path, f"separated by {_SEPARATORS.get(separator)}, with decimal commas")
    missing = next((cell for cell in cells if cell and cell in MISSING), None)
    # In a single column of words, Polars cannot notice a stray line.
    plain = (
        text != [True] and encoding == "utf-8-sig" and f'{separator} "' not in head and "\n" in head
    )
    return Layout(encoding, separator, decimal, missing, start, header, text, plain)


def default_header(width: int) -> list[str]:
    return [f"column {place + 1}" for place in range(width)]


def _read_head(path: Path) -> tuple[str, str]:
    with open_file(path) as stream:
        head = b"".join([*stream.readlines(_HEAD_BYTES), *islice(stream, _HEAD_LINES)])
        if stream.read(1):
            head = head.removesuffix(b"\n")  # In UTF-16 this byte is half a character.
    match = (
        require("charset_normalizer", "files")
        .from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, steps=1)
        .best()
    )
    if match is None:
        raise ValueError("this is not text in a known encoding; save it as UTF-8")
    return match.encoding.replace("utf_8", "utf-8-sig"), str(match)


def _usual_width(rows: list[list[str]]) -> int:
    filled = [row for row in rows if any(row) and not headers.is_remark(row)]
    # The lower rows are the least likely to be titles.
    counts = Counter(map(len, filled[(len(filled) - 1) // 2 :]))
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _split_head(head: str, path: Path) -> tuple[str, list[list[str]]]:
    """The separator that splits the rows evenly into the largest share of numbers, and the rows."""

    def split(separator: str, most: int) -> list[list[str]]:
        return list(islice(split_rows(io.StringIO(head, newline=""), separator), most))

    shares = {}
    for separator in filter(head.__contains__, _SEPARATORS):
        try:
            rows = split(separator, _HEAD_LINES // 2)
        except csv.Error:  # A wide row, left in one piece, passes the limit on a field's size.
            continue
        if (width := _usual_width(rows)) > 1:
            full = [row for row in rows if len(row) == width and any(row)]
            cells = [cell for row in full[len(full) // 2 :] for cell in row[:SAMPLED]]
            numbers, words = sum(map(is_number, cells)), sum(map(is_text, cells))
            shares[separator] = numbers / max(numbers + words, 1), len(full) / sum(map(any, rows))
    # Spaces also stand between the words of a label.
    spaced = shares.pop(" ", (0, 0))[0]
    separator = max(shares, key=lambda separator: sum(shares[separator]), default=",")
    if not shares and spaced > (0.5 if names.split_suffix(path)[1] in (".csv", ".tsv") else 0):
        separator = " "
    # One column with decimal commas, which a spreadsheet does not quote.
    if separator == "," and re.match(r'[^,"\r\n]+(\s+-?\d+(,\d+)?){2,}\s*$', head):
        separator = ";"
    return separator, split(separator, _HEAD_LINES)


def _is_units(row: list[str], numeric: list[int], width: int) -> bool:
    """Whether `row` has words such as `(mm)` above the numbers, and nothing like a sample."""
    unnamed = 0 in numeric or not row[0] or row[0][0] in "([" or "unit" in row[0].casefold()
    worded = headers.has_words_over_numbers(row, numeric, width)
    return unnamed and worded and not any(map(is_number, row))


def _text_columns(header: list[str], body: list[list[str]], options: Options) -> list[bool]:
    chosen = {options.column(option, header) for option in ("id_column", "label_column")}
    text = []
    for place, title in enumerate(header):
        cells = [row[place] for row in body if row[place] not in MISSING]
        if place in chosen or names.says_id(title):
            text.append(True)
        elif place == 0 or (title and names.is_id(title)):
            # Whole numbers may turn out to be IDs, whose leading zeros matter.
            fractions = sum(is_number(cell) and not is_whole(cell) for cell in cells)
            text.append(fractions <= sum(map(is_text, cells)))
        elif names.is_label(title):
            text.append(not cells or any(map(is_text, cells)))
        elif cells and is_number(cells[0]):
            text.append(False)
        else:
            text.append(sum(map(is_text, cells)) > sum(map(is_number, cells)))
    return text


def _find_decimal(cells: list[str], separator: str) -> str | None:
    marked = [cell for cell in cells if ("," in cell or "." in cell) and is_number(cell)]
    if not marked:
        return None
    votes = {mark: sum(to_number(cell, mark) is not None for cell in marked) for mark in ".,"}
    if votes["."] != votes[","]:
        return max(votes, key=lambda mark: votes[mark])
    # Every number reads both ways, as 1,234 does. The separator says which is the custom.
    custom = "," if separator == ";" else "."
    if all(custom in cell for cell in marked):
        return custom
    raise ValueError(
        f"{marked[0]!r} may have a decimal mark or grouped thousands: "
        f"pass {flag('decimal', '.')} or {flag('decimal', ',')}"
    )
