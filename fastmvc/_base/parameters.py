"""Checks of parameters, and parameters that have one value for each view."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastmvc._input.intake import Name
from fastmvc._preprocessing.scaling import SCALINGS


def integer(name: str, value: Any, low: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise ValueError(f"{name} must be an integer of at least {low}, not {value!r}")
    return int(value)


def optional_integer(name: str, value: Any, low: int = 1) -> int | None:
    return None if value is None else integer(name, value, low)


def number(name: str, value: Any, low: float = 0.0, high: float = 1e12) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def cluster_count(value: Any, n_samples: int) -> int | None:
    """k, or None if it is to be found."""
    if is_auto(value):
        return None
    if value is None or isinstance(value, str):
        raise ValueError(f'n_clusters must be an integer of at least 1 or "auto", not {value!r}')
    if (n_clusters := integer("n_clusters", value)) > n_samples:
        raise ValueError(
            f"n_clusters={n_clusters} is more than the number of samples, n_samples={n_samples}"
        )
    return n_clusters


def kernel_name(kernel: Any) -> str:
    if not isinstance(kernel, str) or kernel not in ("smoothed", "linear", "neighbors"):
        raise ValueError(f'kernel must be "smoothed", "linear" or "neighbors", not {kernel!r}')
    return kernel


def pair_counts(
    n_candidates: Any, n_positive: Any, n_negative: Any
) -> tuple[int | None, int | None, int | None]:
    return (
        optional_integer("n_candidates", n_candidates),
        optional_integer("n_positive", n_positive, 0),
        optional_integer("n_negative", n_negative, 0),
    )


def draw_seed(random_state: Any) -> int:
    """The one number from which a fit draws. NumPy's global generator is never touched."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    return integer("random_state", random_state, 0)


def for_view(setting: Any, position: int, name: Name, default: Any) -> Any:
    """A view's entry in a dict by name or a list by position."""
    if isinstance(setting, Mapping):
        return setting.get(name, default)
    return setting[position] if position < len(setting) else default


def check_covers(parameter: str, setting: Any, names: Sequence[Name]) -> None:
    """In `fit`, an entry that meets no view is a mistake."""
    if isinstance(setting, Mapping):
        if unknown := [key for key in setting if key not in names]:
            raise ValueError(f"{parameter} names view {unknown[0]!r}; the views are {list(names)}")
    elif setting is not None and not isinstance(setting, str) and len(setting) != len(names):
        raise ValueError(f"{parameter} has {len(setting)} entries for {len(names)} views")


def scaling_for(setting: Any, position: int, name: Name) -> str:
    if not isinstance(setting, str | Mapping | Sequence):
        raise ValueError(f"scaling must be a name, or a list or dict of names, not {setting!r}")
    scaling = setting if isinstance(setting, str) else for_view(setting, position, name, "auto")
    if scaling not in SCALINGS:
        raise ValueError(f"view {name!r}: scaling must be one of {SCALINGS}, not {scaling!r}")
    return str(scaling)


def weights_for(setting: Any, names: Sequence[Name]) -> np.ndarray:
    """The user's view weights; a view without one weighs 1."""
    if not isinstance(setting, Mapping | Sequence | np.ndarray) or isinstance(setting, str):
        raise ValueError(f"view_weights must be a list or dict of numbers, not {setting!r}")
    weights = (for_view(setting, position, name, 1) for position, name in enumerate(names))
    return np.array([number("each of view_weights", weight) for weight in weights])
