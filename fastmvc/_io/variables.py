"""Choosing the views, labels and IDs among the named arrays of one file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

from fastmvc._input.ids import as_ids
from fastmvc._io import names
from fastmvc._io.found import Found, Labels, Matrix, flag, listing
from fastmvc._io.labels import are_codes, are_whole, from_one_hot
from fastmvc._io.masks import apply_masks, is_mask_shaped
from fastmvc._io.squares import is_symmetric, marker_of


@dataclass(eq=False)
class Variable:
    # The whole address, such as data.X.2 for the second element of the cell X in a struct.
    name: str
    # The last part of it that a person chose: X.
    key: str
    # The address of the cell or the stack that it belongs to: data.X.
    group: str | None
    value: Any

    @property
    def is_matrix(self) -> bool:
        return len(self.value.shape) == 2 and self.value.dtype.kind in "iubf"

    @property
    def is_vector(self) -> bool:
        return len(self.value.shape) == 1


def add_variables(loaded: dict[str, Any], path: Path, found: Found) -> None:
    variables = [leaf for name, value in loaded.items() for leaf in _walk(name, name, None, value)]
    selected = [variables[place] for place in found.options.selected([v.name for v in variables])]
    rest = [variable for variable in variables if variable not in selected]
    labels = _find_labels(rest, path, found)
    rest = [variable for variable in rest if variable.name not in labels]
    ids = next(filter(_holds_ids, rest), None)
    rest = [variable for variable in rest if variable is not ids]

    if found.options.labels_only:
        views = []
    else:
        lengths = {len(vector.values) for vector in labels.values()}
        views = selected or _choose_views(rest, lengths, bool(labels or ids))
    rest = [variable for variable in rest if variable not in views]
    matrices = _as_matrices(views, path, found)
    masks = [v for v in rest if names.is_mask(v.key) or is_mask_shaped(v.value, len(views))]
    if matrices and masks:
        apply_masks({mask.name: (mask.group, mask.value) for mask in masks}, matrices, path, found)
    rest = [variable for variable in rest if variable not in masks]
    if not labels:
        labels = _guess_labels(rest, path, matrices)

    sample_ids = None if ids is None else as_ids(ids.value).astype(str)
    if sample_ids is not None:
        _give_ids(sample_ids, matrices, list(labels.values()))
        if not matrices and not labels:
            found.id_lists[path] = sample_ids
    unread = any(len(v.value.shape) > 2 for v in rest) and not found.options.labels_only
    if not matrices and (unread or (not labels and sample_ids is None)):
        held = listing([f"{v.name} {v.value.shape}" for v in variables]) or "no plain arrays"
        raise ValueError(f"found no numeric matrix of samples and features; it holds {held}")
    if left_out := list(dict.fromkeys(v.group or v.name for v in rest if v.name not in labels)):
        found.note(path, f"left out {listing(left_out)}")
    found.matrices += matrices
    # The copies in a cell such as truelabel are one set.
    found.labels += {(v.name, str(v.values.tolist())): v for v in labels.values()}.values()


def _walk(name: str, key: str, group: str | None, value: Any) -> Iterator[Variable]:
    """The matrices and vectors in `value`, through structs, cells and stacks."""
    if isinstance(value, dict):
        for field, member in value.items():
            yield from _walk(f"{name}.{field}", field, None, member)
        return
    if scipy.sparse.issparse(value) and min(value.shape) > 1:
        yield Variable(name, key, group, value)
        return
    if scipy.sparse.issparse(value):
        value = value.toarray()
    if not isinstance(value, list):
        if not getattr(value, "shape", ()) or value.dtype.names or 0 in value.shape:
            return
        if value.dtype.kind == "c":
            raise ValueError(f"{name} holds complex numbers")
        # Vectors are read now; a single row or column of fractions is a view.
        if len(value.shape) == 1 or value.dtype.kind == "O":
            value = np.asarray(value[...])
        elif len(value.shape) == 2 and 1 in value.shape and not names.is_view(key):
            flat = np.ravel(value[...])
            is_column = value.shape[0] > 1 and are_codes(flat)
            if is_column or flat.dtype.kind in "SUT" or names.is_label(key) or names.says_id(key):
                value = flat
    if isinstance(value, list) or value.dtype.kind in "OST":
        members = value if isinstance(value, list) else list(value.tolist())
        members = [m.decode() if isinstance(m, bytes) else m for m in members]
        if all(map(np.isscalar, members)):
            if members:
                yield Variable(name, key, group, np.array(members))
            return
    elif len(value.shape) == 3 and (layers := _layers(value)):
        members = layers
    else:
        yield Variable(name, key, group, value)
        return
    for number, member in enumerate(members, start=1):
        yield from _walk(f"{name}.{number}", key, name, member)


def _layers(stack: Any) -> list[Any]:
    """The matrices of an n × n × v or v × n × n stack of symmetric ones."""
    first, middle, last = stack.shape
    if first == middle and is_symmetric(stack[:, :, 0]):
        return [stack[:, :, layer] for layer in range(last)]
    if middle == last and is_symmetric(stack[0]):
        return [stack[layer] for layer in range(first)]
    return []


def _label_values(variable: Variable) -> np.ndarray | None:
    value = variable.value
    if variable.is_vector:
        return value if value.dtype.kind == "U" or are_whole(value) else None
    if _is_label_matrix(variable):
        return from_one_hot(value.toarray() if scipy.sparse.issparse(value) else value[...])
    return None


def _is_label_matrix(variable: Variable) -> bool:
    """Whether this is one-hot or multiple labels, and not the second of two views X and Y."""
    value = variable.value
    if not variable.is_matrix or not names.is_label(variable.key) or min(value.shape) > 1000:
        return False
    block = value.data if scipy.sparse.issparse(value) else np.asarray(value[:1000])
    return bool(np.isin(block, (-1, 0, 1)).all() or (min(value.shape) < 10 and are_whole(block)))


def _find_labels(variables: list[Variable], path: Path, found: Found) -> dict[str, Labels]:
    labels = {}
    for variable in variables:
        name = variable.group or variable.name
        chosen = found.options.is_label_choice(name)
        if not chosen and not names.is_label(variable.key):
            continue
        values = _label_values(variable)
        # Names such as label_names and classes also go to a list of the classes.
        if values is None or (values.dtype.kind == "U" and len(set(values)) == len(values) > 1):
            if not chosen:
                continue
            if values is None:
                raise ValueError(f"{name} does not hold one label for each sample")
        rank = -1 if chosen else names.label_rank(variable.key)
        labels[variable.name] = Labels(name, path, values, rank=rank)
    repeating = {k: v for k, v in labels.items() if len(np.unique(v.values)) < len(v.values)}
    return repeating or labels


def _guess_labels(variables: list[Variable], path: Path, views: list[Matrix]) -> dict[str, Labels]:
    """Vectors whose names say nothing, but which have a class for each sample."""
    labels = {}
    for variable in variables:
        value = variable.value
        if not variable.is_vector or names.is_split(variable.key):
            continue
        repeats = len(np.unique(value)) < len(value) and _label_values(variable) is not None
        if repeats and all(len(value) in view.data.shape for view in views):
            labels[variable.name] = Labels(variable.name, path, value, rank=2)
    return labels


def _holds_ids(variable: Variable) -> bool:
    key, value = variable.key, variable.value
    if not variable.is_vector or names.is_feature(key) or variable.group:
        return False
    if value.dtype.kind == "U":
        return names.says_id(key) or names.is_sample(key)
    return names.says_id(key) and are_whole(value)


def _choose_views(variables: list[Variable], lengths: set[int], has_more: bool) -> list[Variable]:
    usable = [v for v in variables if not _is_bookkeeping(v)]
    matrices = [variable for variable in usable if variable.is_matrix]
    if len(variables) == 1 and variables[0].is_matrix and not names.says_labels(variables[0].key):
        return variables
    groups = {variable.group: variable.key for variable in matrices if variable.group}
    if groups:
        usual = [group for group, key in groups.items() if names.is_view(key)]
        if len(usual or groups) > 1:
            _refuse("several sets of views", [str(group) for group in usual or groups])
        group = next(iter(usual or groups))
        # A view of one feature was squeezed to a vector; in a cell of no usual name it is labels.
        return [
            v
            for v in usable
            if (v.group == group and (v.is_matrix or (v.is_vector and _is_feature(v, usual))))
            or (not usual and not v.group and v.is_matrix and names.is_view(v.key))
        ]

    numbered = [v for v in usable if names.is_view(v.key) and v.key[-1].isdecimal()]
    numbered = [v for v in numbered if v.is_matrix or v.is_vector]
    if len(numbered) > 1:
        return sorted(numbered, key=lambda variable: names.natural_order(variable.name))
    if not matrices:
        # One sample, or one feature, whose other axis was squeezed away.
        return [
            v
            for v in usable
            if v.is_vector
            and _is_feature(v, names.is_view(v.key))
            and (v.group or not has_more or names.is_view(v.key))
        ]
    if lengths:
        matrices = [v for v in matrices if lengths & set(v.value.shape)] or matrices
    parts = {part for v in matrices for part in ("train", "test") if part in v.name.casefold()}
    if len(parts) > 1:
        _refuse("separate training and test sets", [variable.name for variable in matrices])
    unmasked = [v for v in matrices if not is_mask_shaped(v.value, len(matrices) - 1)]
    return unmasked or matrices


def _is_feature(vector: Variable, named_as_view: object) -> bool:
    value = vector.value
    return value.dtype.kind in "iuf" and (bool(named_as_view) or not are_whole(value))


def _is_bookkeeping(variable: Variable) -> bool:
    """Whether this is labels, a mask or a list of row numbers."""
    if names.says_labels(variable.key) or _is_label_matrix(variable):
        return True
    key, value = variable.key, variable.value
    named = names.is_mask(key) or names.says_id(key)
    named |= names.is_split(key) and not any(map(names.is_view, names.words(key)))
    if not named or value.dtype.kind not in "iubf":
        return False
    return scipy.sparse.issparse(value) or are_whole(np.asarray(value[:1000]))


def _refuse(problem: str, choices: list[str]) -> None:
    raise ValueError(
        f"it holds {problem} ({listing(choices)}): choose with {flag('variables', choices[0])}"
    )


def _as_matrices(views: list[Variable], path: Path, found: Found) -> list[Matrix]:
    matrices = []
    for view in views:
        if view.value.dtype.kind not in "iubf" or len(view.value.shape) > 2:
            raise ValueError(f"{view.name} is not a numeric matrix")
        data = view.value[None, :] if view.is_vector else view.value
        matrices.append(Matrix(view.name, path, data))
    for group in dict.fromkeys(view.group or view.name for view in views):
        pairs = [p for p in zip(views, matrices, strict=True) if group in (p[0].group, p[0].name)]
        first = pairs[0][0]
        # A bare matrix is features, unless a file of several variables calls it a kernel.
        if not first.group and not (path.suffix.lower() == ".mat" and names.is_kernel(first.key)):
            continue
        if marker := marker_of([matrix.data for _, matrix in pairs], first.key):
            found.note(path, f"{group} holds {marker.__name__.lower()}s")
            for _, matrix in pairs:
                matrix.marker, matrix.samples_in = marker, "rows"
    return matrices


def _give_ids(ids: np.ndarray, matrices: list[Matrix], labels: list[Labels]) -> None:
    for matrix in matrices:
        if matrix.data.shape[0] == len(ids):
            matrix.row_names, matrix.samples_in = ids, "rows"
        elif matrix.data.shape[1] == len(ids):
            matrix.column_names, matrix.samples_in = ids, "columns"
        else:
            raise ValueError(f"it has {len(ids)} sample IDs, which do not fit {matrix}")
    for vector in labels:
        if len(vector.values) == len(ids):
            vector.ids = ids
