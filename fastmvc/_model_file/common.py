"""The layouts of what every model has: its result, its samples and its views' projections."""

import numpy as np
from numpy import float32, float64, int64

from fastmvc._input.sample_index import SampleIndex
from fastmvc._model import Clustering
from fastmvc._model_file.layout import Array, OneOf, OrNone, Record, Size, Value
from fastmvc._preprocessing.projection import Projection
from fastmvc._preprocessing.scalers import DenseScaler, SparseScaler
from fastmvc._preprocessing.scaling import SCALINGS


def increases(numbers: np.ndarray) -> bool:
    return bool((np.diff(numbers) > 0).all())


CLUSTERING = Record(
    Clustering,
    centers=Array("result/centers", float32, "clusters", "embedding"),
    labels=Array("result/labels", int64, "samples", low=-1, below="clusters"),
    objective=Array("result/objective", float64, "iterations"),
    converged=Value("result/converged", bool),
    k_scores=OrNone(Array("result/k_scores", float64, "candidates", 2)),
).where("result/centers must have a row", lambda result: len(result.centers))

SAMPLE_INDEX = Record(
    SampleIndex,
    n_samples=Size("samples"),
    ids=OrNone(Array("samples/ids", None, "samples")),
    numbered=Value("samples/default_index_seen", bool),
    plain=Value("samples/view_without_ids_seen", bool),
    reordered=Value("samples/reordered_view_seen", bool),
)

_SCALING = Value("views/N/scaling/name", str, choices=SCALINGS)

_DENSE_SCALER = Record(
    DenseScaler,
    name=_SCALING,
    origin=Array("views/N/scaling/origin", float64, "view features"),
    gain=Array("views/N/scaling/gain", float64, "view features"),
    shift=Array("views/N/scaling/shift", float32, "view shifts"),
    lift=Value("views/N/scaling/lift", float, int),
    limit=Value("views/N/scaling/limit", float, int),
    tail=Value("views/N/scaling/tail", float, int),
    max_norm=Value("views/N/scaling/max_norm", float, int),
    by_total=Value("views/N/scaling/by_total", bool),
    zero_is_absent=Value("views/N/scaling/zero_is_absent", bool),
    precision=OrNone(Array("views/N/scaling/precision", float32, "view features", "view features")),
    pseudocounts=OrNone(Array("views/N/scaling/pseudocounts", float64, "view features")),
).where(
    "views/N/scaling/shift must be empty or as long as the gain",
    lambda scaler: len(scaler.shift) in (0, len(scaler.gain)),
)

_SPARSE_SCALER = Record(
    SparseScaler,
    name=_SCALING,
    background=Value("views/N/scaling/background", float, int),
    columns=Array("views/N/scaling/columns", int64, "view columns", below="view features"),
    gain=Array("views/N/scaling/gain", float64, "view columns"),
    root=Value("views/N/scaling/root", bool),
    unit=Value("views/N/scaling/unit_rows", bool),
).where("views/N/scaling/columns must increase", lambda scaler: increases(scaler.columns))

PROJECTION = (
    Record(
        Projection.of,
        name=Value("views/N/name", str, int),
        kind=Value("views/N/kind", str, choices=("Features", "Kernel", "Graph", "Partition")),
        n_features=Value("views/N/n_features", int, size="view features"),
        columns=OrNone(Array("views/N/feature_names", None, "view features")),
        classes=OrNone(Array("views/N/classes", None, "view classes")),
        scaler=OneOf("views/N/scaling/form", dense=_DENSE_SCALER, sparse=_SPARSE_SCALER),
        components=Array("views/N/components", float32, "view scaled", "view components"),
        offset=Array("views/N/offset", float32, "view components"),
    )
    .where(
        "views/N/components must have a row for each scaled column",
        lambda view: (
            len(view.components) == len(view.scaler.gain) + isinstance(view.scaler, DenseScaler)
        ),
    )
    .where(
        "views/N/classes must have an entry for each column",
        lambda view: view.classes is None or max(len(view.classes), 1) == view.n_features,
    )
)
