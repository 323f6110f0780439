"""`read_views` and `read_labels`."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._input.dataset import Dataset
from fastmvc._input.ids import unite
from fastmvc._io import ambiguous, labels, names, samples
from fastmvc._io.found import Found, Part, flag
from fastmvc._io.orientation import orient, take_shared_ids
from fastmvc._io.sources import read_paths
from fastmvc._optional import require


def read_views(
    *paths: str | os.PathLike[str],
    samples_in: str | None = None,
    id_column: str | None = None,
    label_column: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    variables: Sequence[str] | None = None,
    n_samples: int | None = None,
    known_ids: Any = None,
    known_features: Iterable[str] = (),
) -> Dataset:
    """Read views, with their labels and sample IDs, from files and folders.

    Each option is inferred when left out, and an error names it where the files are ambiguous.
    Errors are one line, which names the file and the cause. Nothing is ever unpickled.

    Parameters
    ----------
    *paths : path-like
        Files, or folders of them.
    samples_in : {"rows", "columns"}, optional
        How the samples lie, in every file whose format leaves that open.
    id_column : str, optional
        The column of sample IDs in tables: its name, "first", "last" or "none".
    label_column : str, optional
        The column or variable of true labels: its name, "first", "last" or "none".
    header : bool, optional
        Whether text tables start with a header.
    decimal : {".", ","}, optional
        The decimal mark of text tables.
    variables : list of str, optional
        The variables, modalities, sheets or columns to read, in the files that have them.
    n_samples, known_ids : optional
        The number and the IDs of the samples expected. They break a tie between rows and columns.
    known_features : iterable of str, optional
        The features that a model needs. They tell how a table lies, and its other columns
        need not hold numbers.

    Returns
    -------
    Dataset
        The views, with their sample IDs and any labels.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fastmvc import read_views
    >>> flowers = load_iris(as_frame=True).data.rename(index="flower{}".format)
    >>> flowers.iloc[:, :2].to_csv("sepal.csv", index_label="id")
    >>> flowers.iloc[:100, 2:].to_csv("petal.csv", index_label="id")
    >>> dataset = read_views("sepal.csv", "petal.csv")
    >>> list(dataset.views), len(dataset.sample_ids)
    (['sepal', 'petal'], 150)
    """
    if not paths:
        raise ValueError("read_views needs at least one file or folder")
    if samples_in not in (None, "rows", "columns") or decimal not in (None, ".", ","):
        raise ValueError("samples_in must be 'rows' or 'columns', and decimal '.' or ','")
    chosen = [variables] if isinstance(variables, str) else list(variables or ())
    found = Found(samples_in, id_column, label_column, header, decimal, chosen)
    found.known_features = frozenset(known_features)
    known_ids = _read(paths, found, known_ids, n_samples)
    for message in found.warnings:
        warnings.warn(message, stacklevel=2)
    if not found.matrices:
        problem = "found no numeric matrix of samples and features; encode or embed any text first."
        raise ValueError(" ".join([f"{', '.join(map(str, paths))}: {problem}", *found.notes]))
    orient(found, n_samples, known_ids)
    take_shared_ids(found)
    for table in (m for m in found.matrices if m.is_table and m.samples_in == "columns"):
        samples.drop_annotations(table, found)
        labels.take_rows(table, found)
    found.check_used()
    ambiguous.refuse_numbers(found)
    samples.refuse_parts(found)
    samples.apply_masks(found)
    return _assemble(found)


def read_labels(paths: Sequence[Path], ids: Any, n_samples: int, found: Found) -> np.ndarray:
    """One label, or None, for each sample: by ID where both sides have IDs, else by position."""
    found.labels_only = True
    ids = _read(paths, found, ids, n_samples)
    found.check_used()
    # A few samples may each have a class of their own, and the labels then look like IDs.
    if not found.labels and n_samples <= 10:
        found.labels = [Part(path.name, path, data) for path, data in found.id_lists.items()]
    if (values := labels.choose(found, ids, n_samples, moved=False)) is None:
        problem = f"found no column titled '{'batch' if found.for_batches else 'label'}'."
        raise ValueError(" ".join([f"{paths[0]}: {problem}", *found.notes]))
    return values


def _read(paths: Sequence[Any], found: Found, ids: Any, n_samples: int | None) -> np.ndarray | None:
    read_paths([Path(path) for path in paths], found)
    ids = None if ids is None else np.asarray(ids).astype(str)
    samples.settle_blank_rows(found, n_samples)
    labels.take_matrices(found)
    return ids


def _assemble(found: Found) -> Dataset:
    matrices = dict(zip(_unique_names(found.matrices), found.matrices, strict=True))
    ids: dict[str, Any] = {name: samples.ids_of(m, found) for name, m in matrices.items()}
    samples.check_pairing(ids, found)
    first, (union, places) = found.matrices[0], _unite(matrices, ids)
    n_samples = first.n_samples if union is None else len(union)
    dataset = Dataset({}, sample_ids=union, files=found.files)
    for name, matrix in matrices.items():
        features = matrix.row_names if matrix.samples_in == "columns" else matrix.column_names
        if features is not None:
            dataset.feature_names[name] = features
        view = samples.arrange(matrix, places[name], n_samples)
        if matrix.is_table:
            index = None if ids[name] is None else union
            view = require("pandas", "files").DataFrame(view, index, features, copy=False)
        dataset.views[name] = view
        if union is not None and matrix.n_samples < n_samples:
            absent = np.delete(union, places[name]).tolist()
            found.note(matrix.path, f"{name} lacks {len(absent)} sample(s), such as {absent[0]!r}")
    moved = any(rows is not None for rows in places.values()) or first.regrouped
    dataset.labels = labels.choose(found, union, n_samples, moved)
    dataset.notes = list(dict.fromkeys(found.notes))
    return dataset


def _unite(matrices: dict[str, Part], ids: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    first, *others = matrices.values()
    # Matching IDs costs a third of the parsing, and files most often have the same ones in order.
    union: Any = first.row_names
    if first.distinct and all(np.array_equal(union, own) for own in ids.values()):
        return union, dict.fromkeys(ids)
    try:
        return unite(ids, {name: matrix.n_samples for name, matrix in matrices.items()})
    except ValueError as error:
        advice = f". To take other IDs, pass {flag('id_column', 'NAME', 'none')}"
        if any(matrix.path == first.path for matrix in others):
            advice += f"; to choose among a file's views, {flag('variables', first.name)}"
        raise ValueError(f"{error}{advice * first.is_table}") from None


def _unique_names(matrices: list[Part]) -> list[str]:
    """The views' own names, with as much of the path as it takes to tell them apart."""
    chosen = [matrix.name for matrix in matrices]
    for depth in range(3):
        counts = Counter(chosen)
        for place, matrix in enumerate(matrices):
            if counts[chosen[place]] > 1:
                path = matrix.path.absolute()
                inside = "" if matrix.name == names.split_suffix(path)[0] else f":{matrix.name}"
                start = (path.name, f"{path.parent.name}/{path.name}", f"{place + 1}:{path.name}")
                chosen[place] = start[depth] + inside
    return chosen
