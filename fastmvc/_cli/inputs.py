"""From the flags to the model, the views, the true labels and the batches."""

import re
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastmvc import load
from fastmvc._cli.destinations import check_not_inputs
from fastmvc._cli.summary import Summary
from fastmvc._input.dataset import Dataset
from fastmvc._input.ids import locate
from fastmvc._input.markers import Marked
from fastmvc._io.found import Found
from fastmvc._io.read import read_labels, read_views

_READING = ("samples_in", "id_column", "label_column", "header", "decimal", "variables")


def running_options(args: Namespace) -> dict[str, Any]:
    return {"n_jobs": args.jobs, "verbose": False if args.quiet else None}


def read_model(args: Namespace) -> Any:
    return load(args.model).set_params(**running_options(args))


def fitted_features(model: Any) -> list[str]:
    """The names of the columns of those of the model's views that have names."""
    named = [view.columns for view in model._fitted.projections if view.columns is not None]
    return [name for columns in named for name in columns.tolist()]


def read_dataset(args: Namespace, summary: Summary, **hints: Any) -> Dataset:
    # Workers open the files again, from working directories of their own.
    paths = [path.absolute() for path in args.files] if args.scheduler else args.files
    dataset = read_views(*paths, **{name: getattr(args, name) for name in _READING}, **hints)
    # Only now are a matrix's companion files known.
    check_not_inputs(args, dataset.files)
    for note in dataset.notes:
        summary.say(note)
    summary.lap("reading")
    return dataset


def renamed(views: dict[str, Marked], names: list[str] | None) -> dict[str, Marked]:
    if not names:
        return views
    if not len(views) == len(names) == len(set(names)):
        raise ValueError(
            f"give --name once for each view read ({', '.join(views)}), each with its own name"
        )
    return dict(zip(names, views.values(), strict=True))


def read_truth(
    args: Namespace,
    dataset: Dataset | None,
    ids: np.ndarray | None,
    n_samples: int,
    summary: Summary,
) -> np.ndarray | None:
    """The labels of --truth, or else of the views' files, in the order of `ids`."""
    if args.truth:
        return _read_column([args.truth], args.truth_column, "truth", ids, n_samples, summary)
    if dataset is None:
        return None
    own = dataset.sample_ids
    if dataset.labels is None or own is None or ids is None or ids is own:
        return dataset.labels
    return np.append(dataset.labels.astype(object), np.array(None))[locate(own, ids)]


def read_batch(args: Namespace, dataset: Dataset, summary: Summary) -> Any:
    """The batches of the dataset's samples, in its order; one name for them all; or None."""
    if not (args.batch or args.batch_column):
        return args.batch_name
    if args.batch_name:
        raise ValueError("--batch-name goes with neither --batch nor --batch-column")
    paths, ids = [args.batch] if args.batch else args.files, dataset.sample_ids
    n_samples = next(iter(dataset.views.values())).shape[0]
    column = args.batch_column
    batch = _read_column(paths, column, "batch", ids, n_samples, summary)
    if column and (holders := [n for n, own in dataset.feature_names.items() if column in own]):
        raise ValueError(
            f"the column {column!r} holds numbers, and so is a feature of {holders[0]}: write the "
            "batches as text, or move them to a file for --batch"
        )
    return batch


def _read_column(
    paths: list[Path], column: str | None, flag: str, ids: Any, n_samples: int, summary: Summary
) -> np.ndarray:
    """A column that is read as labels are, with the messages reworded for its own `flag`."""
    found = Found(label_column=column, for_batches=flag == "batch")
    reworded = partial(
        re.sub, r'label_column="[^"]*" \(--label-column ([^)]*)\)', rf"--{flag}-column \1"
    )
    try:
        values = read_labels(paths, ids, n_samples, found)
    except ValueError as error:
        raise ValueError(reworded(str(error))) from None
    for note in found.notes:
        summary.say(reworded(note).replace("the labels", f"the labels for --{flag}"))
    return values
