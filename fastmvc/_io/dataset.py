"""`read_views` and `read_labels`."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc._input.ids import unite
from fastmvc._input.markers import Features, Marked
from fastmvc._io import doubts, labels, names
from fastmvc._io.found import Found, Labels, Matrix, Options, flag
from fastmvc._io.orientation import orient
from fastmvc._io.rows import arrange
from fastmvc._io.sources import read_paths
from fastmvc._optional import require


@dataclass(eq=False)
class Dataset:
    """What `read_views` found.

    Attributes
    ----------
    views : dict
        The views by name, each with one row for every sample. An absent sample is a row of NaN,
        or an empty row in a sparse view.
    labels : ndarray of shape (n_samples,) or None
        Integers or text. If any is missing, the array holds objects and those are None.
    sample_ids : ndarray of str, of shape (n_samples,), or None
        The union of the views' IDs, in the order first seen.
    feature_names : dict
        The names of the columns, for each view that has them.
    notes : list of str
        What was inferred or left out.
    files : list of Path
        Every file that was read.
    """

    views: dict[str, Any] = field(repr=False)
    labels: np.ndarray | None = None
    sample_ids: np.ndarray | None = None
    feature_names: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def marked_views(self) -> dict[str, Marked]:
        """The views with their IDs and column names attached: what `fit(dataset)` takes."""
        return {
            name: type(view)(view.data, self.sample_ids)
            if isinstance(view, Marked)
            else Features(view, self.sample_ids, self.feature_names.get(name))
            for name, view in self.views.items()
        }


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
) -> Dataset:
    """Read views, with their labels and sample IDs, from files and folders.

    The formats are MATLAB, NumPy, CSV and TSV, Parquet, Matrix Market and 10x, AnnData, MuData,
    HDF5 and Zarr. Each option is inferred when left out, and an error names it where the files
    are ambiguous. Nothing is ever unpickled.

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
        The variables, modalities or columns to read, in the files that have them.
    n_samples : int, optional
        The number of samples expected. It only breaks a tie between rows and columns.
    known_ids : array-like, optional
        IDs that the samples are expected to have, for the same purpose.

    Returns
    -------
    Dataset

    Raises
    ------
    ValueError, OSError, ImportError
        With one line that names the file and the cause.
    """
    if not paths:
        raise ValueError("read_views needs at least one file or folder")
    chosen = [variables] if isinstance(variables, str) else list(variables or ())
    found = Found(Options(samples_in, id_column, label_column, header, decimal, chosen))
    read_paths([Path(path) for path in paths], found)
    found.options.check_used()
    if not found.matrices:
        advice = f"If whole numbers are a feature, pass {flag('label_column', 'none')}."
        raise ValueError(
            f"{', '.join(map(str, paths))}: found no numeric matrix, only labels or IDs. "
            + " ".join([*found.notes, advice])
        )
    doubts.settle_blank_rows(found, n_samples)
    doubts.settle_mask_files(found)
    doubts.settle_edge_columns(found)
    orient(found, n_samples, None if known_ids is None else np.asarray(known_ids).astype(str))
    doubts.settle_label_rows(found)
    doubts.settle_label_vectors(found)
    return _assemble(found)


def read_labels(
    path: str | os.PathLike[str],
    sample_ids: Any,
    n_samples: int,
    *,
    label_column: str | None = None,
) -> np.ndarray:
    """Read one label for each sample: by ID where both sides have IDs, else by position.

    A sample that the file does not label gets None, in an array of objects.
    """
    found = Found(Options(label_column=label_column, labels_only=True))
    read_paths([Path(path)], found)
    found.options.check_used()
    doubts.settle_blank_rows(found, n_samples)
    ids = None if sample_ids is None else np.asarray(sample_ids).astype(str)
    # Where every sample has a class of its own, the labels look like a list of IDs.
    found.labels += [Labels(file.name, file, values) for file, values in found.id_lists.items()]
    values = labels.choose(found, ids, n_samples, moved=False)
    if values is None:
        raise ValueError(f"{path}: found no labels; give their column the title 'label'")
    return values


def _assemble(found: Found) -> Dataset:
    matrices = dict(zip(_unique_names(found.matrices), found.matrices, strict=True))
    lengths = {name: m.data.shape[m.samples_in == "columns"] for name, m in matrices.items()}
    ids = {name: _sample_ids(matrix, lengths[name], found) for name, matrix in matrices.items()}
    for path in found.id_lists:
        if not any(own is found.id_lists[path] for own in ids.values()):
            found.note(path, "left out, as it is only a list of names")
    _check_row_numbers(ids)
    first = found.matrices[0]
    union, places = first.row_names, dict.fromkeys(ids)
    # Matching IDs costs a third of the parsing, and files most often have the same ones in order.
    in_step = union is not None and all(
        own is not None and np.array_equal(union, own) for own in ids.values()
    )
    if not (in_step and first.rows_are_distinct):
        union, places = unite(ids, lengths)
    n_samples = next(iter(lengths.values())) if union is None else len(union)

    dataset = Dataset({}, sample_ids=union, files=found.files)
    for name, matrix in matrices.items():
        turned = matrix.samples_in == "columns"
        sources = None
        if places[name] is not None or matrix.absent is not None:
            own = np.arange(lengths[name])
            sources = np.full(n_samples, -1)
            sources[own if places[name] is None else places[name]] = (
                own if matrix.absent is None else np.where(matrix.absent, -1, own)
            )
        if lengths[name] < n_samples:
            found.note(matrix.path, f"{n_samples - lengths[name]} sample(s) are absent from {name}")
        view = arrange(matrix.data, turned, sources)
        features = matrix.row_names if turned else matrix.column_names
        if features is not None:
            dataset.feature_names[name] = features
        if matrix.marker and sources is not None:
            view = arrange(view, True, sources)
        if matrix.marker:
            view = matrix.marker(view)
        elif matrix.is_table:
            index = None if ids[name] is None else union
            view = require("pandas", "files").DataFrame(view, index, features, copy=False)
        dataset.views[name] = view
    moved = any(rows is not None for rows in places.values())
    dataset.labels = labels.choose(found, union, n_samples, moved)
    dataset.notes = list(dict.fromkeys(found.notes))
    return dataset


def _unique_names(matrices: list[Matrix]) -> list[str]:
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


def _sample_ids(matrix: Matrix, length: int, found: Found) -> np.ndarray | None:
    turned = matrix.samples_in == "columns"
    ids = matrix.column_names if turned else matrix.row_names
    if turned and ids is not None and matrix.is_table and names.are_generated(ids):
        # V1, V2 and so on are R's names for nameless columns, and 0, 1 those of pandas.
        ids = None if ids[0] in ("V1", "0") else ids
    if ids is not None:
        if (ids == "").any():
            raise ValueError(f"{matrix.path}: sample {np.argmax(ids == '') + 1} has an empty ID")
        if matrix.corner and not turned:
            found.note(matrix.path, f"the sample IDs are in column {matrix.corner!r}")
        return ids
    # A list such as ids.txt, or images_ids.txt for images.npy.
    for path, listed in sorted(found.id_lists.items(), key=lambda item: -len(item[0].name)):
        stem = names.split_suffix(path)[0]
        owner = stem.removeprefix(names.split_suffix(matrix.path)[0]).strip("_.- ")
        if len(listed) == length and owner and names.is_id(owner) and not names.is_feature(owner):
            found.note(matrix.path, f"the sample IDs are in {path.name}")
            return listed
    return None


def _check_row_numbers(ids: dict[str, np.ndarray | None]) -> None:
    """pandas numbers rows from 0 and R from 1; as IDs, these would shift one view by a row."""
    bases = {
        str(own[0]): (name, len(own))
        for name, own in ids.items()
        if own is not None and labels.are_row_numbers(own)
    }
    if len(bases) > 1 and bases["0"][1] == bases["1"][1]:
        raise ValueError(
            f"the rows of view {bases['0'][0]!r} are numbered from 0 and those of view "
            f"{bases['1'][0]!r} from 1: give them the same sample IDs, or none"
        )
