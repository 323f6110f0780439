"""Layouts, which say under what names an object is stored and what a file must hold there.

A size is a number, or a name that stands for the same number throughout one file: the first
member that has it sets it. Within `PerView`, `/N/` in a member's name is the view's number, and a
size that begins with "view " is that view's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np

Members = dict[str, Any]
Extent = int | str

_N_VIEWS = "views/count"


@dataclass(frozen=True)
class _Scope:
    """The members, the sizes found in them so far, and the view that is being read or written."""

    members: Members
    sizes: dict[str, int] = field(default_factory=dict)
    view: int | None = None
    emptied: Sequence[str] = ()

    def name(self, template: str) -> str:
        return template.replace("/N/", f"/{self.view}/")

    def get(self, template: str) -> Any:
        if self.name(template) not in self.members:
            raise ValueError(f"{self.name(template)} is missing")
        return self.members[self.name(template)]

    def size(self, extent: Extent, found: int | None = None) -> int:
        """The number that `extent` stands for, which is `found` if it has none yet."""
        if isinstance(extent, int):
            return extent
        key = f"{extent} {self.view}" if extent.startswith("view ") else extent
        return self.sizes[key] if found is None else self.sizes.setdefault(key, found)


class Layout(Protocol):
    def write(self, value: Any, scope: _Scope) -> None: ...

    def read(self, scope: _Scope) -> Any: ...


def to_members(layout: Layout, value: Any, emptied: Sequence[str] = ()) -> Members:
    """The sizes `emptied` become 0. An array that has one is left out, if it may be."""
    scope = _Scope({}, emptied=emptied)
    layout.write(value, scope)
    return scope.members


def from_members(layout: Layout, members: Members) -> Any:
    """The object, or a ValueError if a member is not as the layout says."""
    return layout.read(_Scope(members))


class Array:
    """An array of a `dtype` and a `shape`. The dtype None is for names: integers or text.

    Its values are at least `low` and less than `below`, if that is given.
    """

    def __init__(
        self,
        name: str,
        dtype: type | None,
        *shape: Extent,
        low: int = 0,
        below: Extent | None = None,
    ) -> None:
        self.name, self.dtype, self.shape, self.low, self.below = name, dtype, shape, low, below

    def is_emptied(self, scope: _Scope) -> bool:
        return any(extent in scope.emptied for extent in self.shape)

    def write(self, value: Any, scope: _Scope) -> None:
        if self.is_emptied(scope):
            is_kept = [extent not in scope.emptied for extent in self.shape]
            value = np.empty(np.multiply(value.shape, is_kept), value.dtype)
        fits = self.dtype is None or value.dtype == self.dtype
        scope.members[scope.name(self.name)] = value if fits else value.astype(self.dtype)

    def read(self, scope: _Scope) -> np.ndarray:
        name, array = scope.name(self.name), scope.get(self.name)
        kinds = "iU" if self.dtype is None else np.dtype(self.dtype).kind
        if not isinstance(array, np.ndarray) or array.dtype.kind not in kinds:
            raise ValueError(f"{name} has the wrong type")
        if array.ndim != len(self.shape):
            raise ValueError(f"{name} has {array.ndim} dimensions, not {len(self.shape)}")
        if array.shape != (shape := tuple(map(scope.size, self.shape, array.shape, strict=True))):
            raise ValueError(f"{name} has shape {array.shape}, not {shape}")
        if self.below is not None and array.size:
            below = scope.size(self.below)
            if array.min() < self.low or array.max() >= below:
                raise ValueError(f"{name} has values outside {self.low} to {below - 1}")
        return array.astype(self.dtype or array.dtype, copy=False)


class Value:
    """A JSON value of one of some `types`; among `choices`, or equal to a `size`, if given."""

    def __init__(
        self, name: str, *types: type, choices: Sequence[Any] = (), size: str | None = None
    ) -> None:
        self.name, self.types, self.choices, self.size = name, types, choices, size

    def write(self, value: Any, scope: _Scope) -> None:
        value = value.item() if isinstance(value, np.generic) else value
        scope.members[scope.name(self.name)] = value

    def read(self, scope: _Scope) -> Any:
        value = scope.get(self.name)
        if (
            type(value) not in self.types
            or (self.choices and value not in self.choices)
            or (self.size and value != scope.size(self.size, value))
        ):
            raise ValueError(f"{scope.name(self.name)} cannot be {value!r}")
        return value


@dataclass(frozen=True)
class Size:
    """A size that an earlier member has set. Nothing is stored for it."""

    name: str

    def write(self, value: Any, scope: _Scope) -> None:
        pass

    def read(self, scope: _Scope) -> int:
        return scope.size(self.name)


class Record:
    """An object that `make` builds from keywords, and that has attributes of the same names.

    The fields are read in their order.
    """

    def __init__(self, make: Callable[..., Any], /, **fields: Layout) -> None:
        self.make, self.fields = make, fields
        self.rules: list[tuple[str, Callable[[Any], Any]]] = []

    def where(self, rule: str, holds: Callable[[Any], Any]) -> Self:
        """Add a `rule`, in words, for what shapes and ranges cannot say."""
        self.rules.append((rule, holds))
        return self

    def write(self, value: Any, scope: _Scope) -> None:
        for name, layout in self.fields.items():
            layout.write(getattr(value, name), scope)

    def read(self, scope: _Scope) -> Any:
        value = self.make(**{name: layout.read(scope) for name, layout in self.fields.items()})
        for rule, holds in self.rules:
            if not holds(value):
                raise ValueError(scope.name(rule))
        return value


@dataclass(frozen=True)
class OrNone:
    """None is stored by leaving the members out."""

    layout: Array | Record

    def write(self, value: Any, scope: _Scope) -> None:
        is_emptied = isinstance(self.layout, Array) and self.layout.is_emptied(scope)
        if value is not None and not is_emptied:
            self.layout.write(value, scope)

    def read(self, scope: _Scope) -> Any:
        parts = self.layout.fields.values() if isinstance(self.layout, Record) else [self.layout]
        names = [scope.name(part.name) for part in parts if isinstance(part, Array)]
        return self.layout.read(scope) if any(name in scope.members for name in names) else None


class OneOf:
    """One of several records. The JSON value `name` holds its key."""

    def __init__(self, name: str, /, **records: Record) -> None:
        self.tag, self.records = Value(name, str, choices=list(records)), records

    def write(self, value: Any, scope: _Scope) -> None:
        key = next(key for key, record in self.records.items() if record.make is type(value))
        self.tag.write(key, scope)
        self.records[key].write(value, scope)

    def read(self, scope: _Scope) -> Any:
        return self.records[self.tag.read(scope)].read(scope)


@dataclass(frozen=True)
class PerView:
    """A tuple with one item for each view. Their number is the size "views"."""

    layout: Layout

    def write(self, value: Any, scope: _Scope) -> None:
        scope.members[_N_VIEWS] = len(value)
        for number, item in enumerate(value):
            self.layout.write(item, replace(scope, view=number))

    def read(self, scope: _Scope) -> tuple[Any, ...]:
        count = Value(_N_VIEWS, int, choices=range(1, 2**31), size="views").read(scope)
        return tuple(self.layout.read(replace(scope, view=number)) for number in range(count))
