"""The ways in which programs respell a sample ID."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime

_INVISIBLE = re.compile("[\0\u00ad\u200b-\u200f\u2060\ufeff]")
_WHOLE_NUMBER = re.compile(r"0*(\d+)(\.0+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6}0*)?)?(Z|[-+]\d\d:\d\d)?)?")


def respelled_pairs(ours: list[str], theirs: list[str]) -> dict[str, str]:
    """For each ID that only `ours` has, the ID that only `theirs` has and is certainly the same.

    A respelling counts only if it keeps all the IDs of each list apart.
    """
    pairs: dict[str, str] = {}
    common = set(ours) & set(theirs)
    # R renames one side: A-1 is A.1, but A-1 and A+1 are not the same for both becoming A.1.
    for our_key, their_key in (_plain, _plain), (_r_name, str), (str, _r_name):
        left = [name for name in ours if name not in common and name not in pairs]
        taken = common.union(pairs.values())
        free = {their_key(name): name for name in theirs if left and name not in taken}
        found = {name: free[key] for name in left if free and (key := our_key(name)) in free}
        if found and _keeps_apart(our_key, ours) and _keeps_apart(their_key, theirs):
            pairs |= found
    return pairs


def similar_pair(ours: list[str], theirs: list[str]) -> tuple[str, str] | None:
    """Two IDs that differ only in letter case, punctuation or leading zeros."""
    outlines = {_outline(name): name for name in theirs}
    pairs = ((name, outlines.get(_outline(name))) for name in (ours if outlines else ()))
    return next(((name, other) for name, other in pairs if other is not None), None)


def _keeps_apart(key: Callable[[str], str], names: list[str]) -> bool:
    return len(set(map(key, names))) == len(set(names))


def _plain(name: str) -> str:
    """`name` without odd white space, a whole number's padding, or the unit of a time."""
    name = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())
    if number := _WHOLE_NUMBER.fullmatch(name):
        return number[1]
    if not _TIME.fullmatch(name):
        return name
    try:
        time = datetime.fromisoformat(name)
    except ValueError:
        return name
    return (time.astimezone(UTC) if time.tzinfo else time).replace(tzinfo=None).isoformat()


def _r_name(name: str) -> str:
    """What R's make.names, and so read.csv, turns a column's name into."""
    starts_well = re.match(r"[^\W\d_]|\.(?!\d)", name)
    return re.sub(r"[^\w.]", ".", name if starts_well else f"X{name}")


def _outline(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+|[1-9]\d*|0(?!\d)", name.casefold()))
