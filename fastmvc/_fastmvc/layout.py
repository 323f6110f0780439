"""How a model of FastMVC is stored."""

from numpy import float16, float32, float64, int64

from fastmvc._continual.layout import COORDINATES, SAMPLES, SEED, continual_model, pair_buffer
from fastmvc._fastmvc.algorithm import State
from fastmvc._fastmvc.view_weights import ViewAgreement
from fastmvc._model_file.layout import Array, PerView, Record

_AGREEMENT = Record(
    ViewAgreement,
    samples=Array("state/agreement/rows", int64, "probed", below="fitted"),
    probes=PerView(Array("state/views/N/probe", float16, "probed", "view probe")),
    credits=Array("state/agreement/credits", float64, "views"),
    alignment=Array("state/agreement/alignment", float64, "views", "views"),
    z_scores=Array("state/agreement/z_scores", float64, "views", "views"),
)

_STATE = Record(
    State,
    seed=SEED,
    samples=SAMPLES,
    coordinates=COORDINATES,
    neighbors=pair_buffer("state/neighbors", "views"),
    agreement=_AGREEMENT,
    view_weights=Array("state/view_weights", float64, "views"),
    coverage=Array("state/coverage", float32, "fitted"),
    steps=Array("state/steps", float32, "steps", "coordinates"),
)

LAYOUT = continual_model(_STATE)
