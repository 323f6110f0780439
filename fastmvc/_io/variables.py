"""Choosing the views, kernels, labels, masks and IDs among the named arrays of one file."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastmvc._input.ids import as_ids
from fastmvc._input.markers import Graph, Kernel
from fastmvc._io import names
from fastmvc._io.found import Found, Part, flag, listing
from fastmvc._io.labels import are_whole, as_classes


def add_variables(loaded: dict[str, Any], path: Path, found: Found) -> None:
    every = [leaf for name in loaded for leaf in _walk(Part(name, path, loaded[name], key=name))]
    selected = [every[place] for place in found.selected([v.name for v in every])]
    roles = defaultdict(list)
    for variable in every:
        role = "view" if variable in selected else _role(variable, found, len(every) == 1)
        roles[role].append(variable)
    labels, masks, lists = roles["labels"], roles["mask"], roles["ids"]
    for variable in labels:
        variable.name, variable.data = variable.title, as_classes(variable.data)
        found.add_labels(variable)
    views = [] if found.labels_only else selected or _choose_views(roles["view"], labels)
    if unused := [v.title for v in every if v not in views + labels + masks + lists]:
        found.note(path, f"left out {listing([*dict.fromkeys(unused)])}")
    _add_views(views, found)
    found.masks += masks
    for ids in lists[:1]:
        found.id_lists[path] = as_ids(ids.data).astype(str)
        _give_ids(found.id_lists[path], views + labels)


def _walk(variable: Part) -> Iterator[Part]:
    """The matrices and vectors in a variable, through structs, cells and stacks."""
    name, path, value = variable.name, variable.path, variable.data
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _walk(Part(f"{name}.{key}", path, member, key=key))
    elif isinstance(value, list) or min(getattr(value, "shape", None) or [0]):
        members = _members(value)
        if not members or all(map(np.isscalar, members)):
            is_vector = members or isinstance(value, list) or value.ndim == 1
            variable.data = np.asarray(members or value[:]) if is_vector else value
            yield variable
            return
        for n, member in enumerate(members, start=1):
            yield from _walk(Part(f"{name}.{n}", path, member, key=variable.key, group=name))


def _members(value: Any) -> list[Any]:
    if not isinstance(value, list) and value.dtype.kind not in "OST":
        return _layers(value) if value.ndim == 3 else []
    members = value if isinstance(value, list) else np.ravel(value[...]).tolist()
    return [m.decode(errors="replace") if isinstance(m, bytes) else m for m in members]


def _role(variable: Part, found: Found, is_alone: bool) -> str | None:
    key, data, kind = variable.key, variable.data, variable.data.dtype.kind
    if _holds_labels(variable, found, is_alone):
        return "labels"
    if kind == "U" or names.says_id(key):
        is_ids = (names.says_id(key) or names.is_sample(key)) and not names.is_feature(key)
        return "ids" if is_ids and data.ndim == 1 and not variable.group else None
    return _role_of_numbers(key, data, is_alone) if kind in "iubf" and data.ndim <= 2 else None


def _role_of_numbers(key: str, data: Any, is_alone: bool) -> str | None:
    if not (names.is_mask(key) or names.is_split(key) or names.is_label(key)):
        return "view"
    block = data.data if issparse(data) else np.asarray(data[:1000])
    is_flags = np.isin(block, (-1, 0, 1)).all()
    # Y may be the second of two views, and test.npy or X_train a view of counts.
    is_view = is_alone or names.is_label(key) or names.mentions_view(key)
    if not names.says_labels(key) and (not are_whole(block) or (is_view and not is_flags)):
        return "view"
    return "mask" if names.is_mask(key) else "view" if is_view and names.is_split(key) else None


def _holds_labels(variable: Part, found: Found, is_alone: bool) -> bool:
    key = variable.key
    if variable.title == found.label_column or (found.labels_only and is_alone):
        return as_classes(variable.data) is not None
    # A vector in a cell of no usual name has no name to go by. Nor need one of words in a file.
    is_usual = any(test(key) for test in (names.is_view, names.is_mask, names.is_split))
    is_words = is_alone and variable.data.dtype.kind == "U"
    is_nameless = is_words or (variable.group and not is_usual)
    is_candidate = found.is_label(key) or (is_nameless and variable.data.ndim == 1)
    classes = as_classes(variable.data) if is_candidate else None
    # Names such as label_names and classes also go to a list of the classes.
    return classes is not None and len(np.unique(classes)) < max(len(classes), 2)


def _choose_views(usable: list[Part], labels: list[Part]) -> list[Part]:
    """The members of a cell, else numbered variables, else the matrices that fit the labels."""
    usual = [variable for variable in usable if names.is_view(variable.key)]
    matrices = [variable for variable in usable if variable.data.ndim == 2]
    if any(matrix.group for matrix in matrices):
        return _cell_members(usable, matrices, usual)
    if len(numbered := [v for v in usual if v.key[-1].isdecimal()]) > 1:
        return sorted(numbered, key=lambda variable: names.natural_order(variable.name))
    # Without matrices, the vectors are one sample or one feature whose other axis was squeezed.
    return _fitting(matrices, labels) or (usual if labels else usable)


def _cell_members(usable: list[Part], matrices: list[Part], usual: list[Part]) -> list[Part]:
    """The one cell of matrices. Those with a `usual` name, such as X, count for more."""
    named = [matrix for matrix in matrices if matrix in usual]
    named_cells = [matrix.group for matrix in named if matrix.group]
    cells = list(dict.fromkeys(named_cells or [m.group for m in matrices if m.group]))
    if len(cells) > 1:
        raise _several("several sets of views", cells)
    return [v for v in usable if v.group == cells[0] or (v in named and not named_cells)]


def _fitting(matrices: list[Part], labels: list[Part]) -> list[Part]:
    lengths = {len(vector.data) for vector in labels}
    matrices = [v for v in matrices if lengths & set(v.data.shape)] or matrices
    if all(any(part in v.name.casefold() for v in matrices) for part in ("train", "test")):
        raise _several("separate training and test sets", [v.name for v in matrices])
    return matrices


def _several(problem: str, sets: list[str]) -> ValueError:
    return ValueError(f"it holds {problem} ({listing(sets)}): pass {flag('variables', sets[0])}")


def _add_views(views: list[Part], found: Found) -> None:
    for view in views:
        if view.data.dtype.kind not in "iubf" or view.data.ndim > 2:
            raise ValueError(f"{view.name} is not a matrix of real numbers")
        view.data = view.data[None, :] if view.data.ndim == 1 else view.data
    for name in dict.fromkeys(view.title for view in views):
        _mark_squares([view for view in views if name in (view.group, view.name)], found)
    found.matrices += views


def _give_ids(ids: np.ndarray, parts: list[Part]) -> None:
    for part in parts:
        if part.data.shape[0] == len(ids):
            part.row_names, part.samples_in = ids, "rows"
        elif part.data.shape[-1] == len(ids):
            part.column_names, part.samples_in = ids, "columns"


def _block(matrix: Any) -> np.ndarray:
    """The leading block, which stands for a matrix that may be on disk."""
    block = matrix.tocsr()[:1000, :1000].toarray() if issparse(matrix) else matrix[:1000, :1000]
    return np.nan_to_num(np.asarray(block, np.float64))


def _is_symmetric(matrix: Any) -> bool:
    block = _block(matrix) if matrix.shape[0] == matrix.shape[1] else None
    return block is not None and np.abs(block - block.T).max() <= 1e-5 * np.abs(block).max()


def _layers(stack: Any) -> list[Any]:
    """The matrices of an n × n × v or v × n × n stack of symmetric ones."""
    (first, middle, last), is_real = stack.shape, stack.dtype.kind in "iubf"
    if is_real and first == middle and _is_symmetric(stack[:, :, 0]):
        return [stack[:, :, layer] for layer in range(last)]
    return [stack[n] for n in range(first)] if is_real and _is_symmetric(stack[0]) else []


def _may_be_kernel(block: np.ndarray) -> bool:
    """No sample is more like another than like itself: the Cauchy-Schwarz inequality."""
    return bool((block**2 <= 1.0001 * np.outer(np.diag(block).clip(0), np.diag(block))).all())


def _mark_squares(views: list[Part], found: Found) -> None:
    """Mark a cell or a stack, or what a MATLAB file calls a kernel. Distances stay features."""
    first, is_named = views[0], names.is_kernel(views[0].key)
    is_set = first.group or (is_named and first.path.suffix.lower() == ".mat")
    if not is_set or not all(_is_symmetric(view.data) for view in views):
        return
    blocks = [_block(view.data) for view in views]
    is_graph = not is_named and all(b.min() >= 0 and np.mean(b > 0) < 0.5 for b in blocks)
    for view in views if is_graph or is_named or all(map(_may_be_kernel, blocks)) else ():
        view.marker, view.samples_in = Graph if is_graph else Kernel, "rows"
        found.note(view.path, f"{view.title} holds {view.marker.__name__.lower()}s")
