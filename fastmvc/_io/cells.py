"""The cells of a text table or a sheet: which are missing, and which are numbers."""

import re

import polars as pl

from fastmvc._io.found import flag

MISSING = ("", "NA", "na", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>")
# What is meant as a number, though it may not parse: 1.234,5 or (0.5) or <1 or 12%; or as several.
NUMERAL = r"[^\w\s#]{0,2}\s?(\d+([.,'’\s]\d{3})*([.,．，]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s?[^\w\s]?"
NUMERALS = r"\[?\s*-?\d[-+.eE\d]*([,\s]+-?\d[-+.eE\d]*){3,}\s*\]?"

is_numeral = re.compile(f"{NUMERAL}|[-+]?[Ii]nf").fullmatch


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_numeral(cell)


def to_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Text as floats, with null where a cell is no number. Thousands may be grouped."""
    numbers, other = cells.cast(pl.Float64, strict=False), ".,".replace(decimal, "")
    places = (numbers.is_null() | (decimal == ",")).arg_true()
    text = cells.gather(places).str.normalize("NFKC").str.replace("−", "-").str.to_lowercase()
    grouped = text.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{other}'’\s]\d{{3}})+([{decimal}]\d*)?$")
    text = text.str.replace_all(rf"[^-\d{decimal}]", "").zip_with(grouped, text)
    text = text.str.replace_many([other, decimal], ["?", "."]).replace({"true": "1", "false": "0"})
    return numbers.scatter(places, text.cast(pl.Float64, strict=False)).fill_nan(None)


def decimal_mark(cells: pl.Series, separator: str) -> str:
    """The mark with which most of the cells are numbers."""
    marked = cells.filter(cells.str.contains("[.,]"))
    marked = marked.gather_every(len(marked) // 20_000 + 1)
    points, commas = (to_numbers(marked, mark).is_not_null() for mark in ".,")
    if points.sum() != commas.sum() or not points.any():
        return "," if commas.sum() > points.sum() else "."
    # Every number reads both ways, as 1,234 does. The separator says which is the custom.
    custom = "," if separator == ";" else "."
    for cell in marked.filter(points & ~marked.str.contains(custom, literal=True)):
        advice = f"pass {flag('decimal', '.', ',')}"
        raise ValueError(f"{cell!r} may have a decimal mark or grouped thousands: {advice}")
    return custom
