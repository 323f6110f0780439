"""How a model of CICAG is stored."""

import numpy as np
from numpy import float32, float64, int64

from fastmvc._cicag.components import view_bounds
from fastmvc._cicag.graphs import AnchorModel
from fastmvc._cicag.model import CICAGModel
from fastmvc._model_file.common import CLUSTERING, PROJECTION, SAMPLE_INDEX
from fastmvc._model_file.layout import Array, PerView, Record, Size, Value

_ANCHOR_MODEL = Record(
    AnchorModel,
    anchors=Array("predictor/anchors", float64, "components", "anchors"),
    shift=Array("predictor/shift", float64, "anchors"),
    bounds=Array("predictor/view_bounds", int64, "bounds"),
    n_clusters=Size("clusters"),
    alpha=Value("predictor/alpha", float, int),
    beta=Value("predictor/beta", float, int),
    gamma=Value("predictor/gamma", float, int),
).where(
    "predictor/anchors must have a column for each cluster",
    lambda model: len(model.shift) >= model.n_clusters,
)


def _bounds_fit(model: CICAGModel) -> bool:
    bounds = view_bounds(model.projections)
    return (
        np.array_equal(model.anchor_model.bounds, bounds)
        and len(model.view_weights) == len(model.projections)
        and bounds[-1] == model.components.shape[1]
    )


LAYOUT = Record(
    CICAGModel,
    clustering=CLUSTERING,
    index=SAMPLE_INDEX,
    projections=PerView(PROJECTION),
    view_weights=Array("predictor/view_weights", float32, "views"),
    components=Array("state/components", float32, "samples", "components"),
    anchor_model=_ANCHOR_MODEL,
    spectral_map=Array("predictor/spectral_map", float32, "anchors", "embedding"),
).where("predictor/view_bounds must divide the components among the views", _bounds_fit)
