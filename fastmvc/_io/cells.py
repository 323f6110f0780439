"""The cells of a text table: which are missing, and which are numbers."""

import re

MISSING = ("", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>")

# Enough cells to judge a row by, however wide the table.
SAMPLED = 30

_TYPOGRAPHIC = str.maketrans("−－．，’", "--.,'")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,'\s]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.'\s]\d{3})+(,\d*)?"),
}


def to_number(cell: str, decimal: str | None) -> float | None:
    """The number in `cell`, or None. Thousands may be grouped once the decimal mark is known."""
    if not cell.isascii():
        cell = cell.translate(_TYPOGRAPHIC)
    if decimal and _GROUPED[decimal].fullmatch(cell):
        cell = re.sub(rf"[^-\d{decimal}]", "", cell)
    if "_" in cell or (decimal == "," and "." in cell):
        return None
    try:
        return float(cell.replace(",", ".") if decimal == "," else cell)
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Whether `cell` is a number with either decimal mark."""
    if cell in MISSING:
        return False
    return to_number(cell, ".") is not None or to_number(cell, ",") is not None


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def is_whole(cell: str) -> bool:
    return cell.removeprefix("-").isdecimal()
