"""The columns that the flags add to the labels."""

import warnings
from argparse import Namespace
from typing import Any

import numpy as np

from fastmvc import FastMVC


def require_fastmvc(model: Any, feature: str) -> None:
    if not isinstance(model, FastMVC):
        raise ValueError(
            f"{feature} needs a FastMVC model, not {type(model).__name__}: "
            "cluster with --method fastmvc"
        )


def check_columns(args: Namespace, model: Any) -> None:
    batch = args.batch or args.batch_column or args.batch_name
    flags = {"--outliers": args.outliers, "--levels": args.levels, "--batch": batch}
    for flag, is_given in flags.items():
        if is_given:
            require_fastmvc(model, flag)


def fitted_columns(args: Namespace, model: Any) -> dict[str, np.ndarray]:
    columns = {"cluster": model.labels_}
    if args.confidence:
        columns["confidence"] = model.confidence_
    if args.outliers:
        columns["outlier_score"] = model.outlier_scores_
    if args.levels:
        columns |= {f"level_{number}": labels for number, labels in enumerate(model.levels_)}
    return columns


def predicted_columns(args: Namespace, model: Any, views: Any, batch: Any) -> dict[str, np.ndarray]:
    columns = {"cluster": np.asarray(model.predict(views, batch=batch))}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Given just now.
        if args.confidence:
            columns["confidence"] = np.asarray(model.confidence(views, batch=batch))
        if args.outliers:
            columns["outlier_score"] = np.asarray(model.outlier_score(views, batch=batch))
    return columns
