"""How a model of CCMVC-FSF is stored."""

from numpy import float32, float64

from fastmvc._ccmvc_fsf.algorithm import State
from fastmvc._continual.layout import COORDINATES, SAMPLES, SEED, continual_model, pair_buffer
from fastmvc._model_file.layout import Array, PerView, Record, Value

_STATE = Record(
    State,
    seed=SEED,
    samples=SAMPLES,
    coordinates=COORDINATES,
    consensus=Array("state/consensus", float32, "fitted", "coordinates"),
    pairs=pair_buffer("state/pairs", 2),
    objectives=PerView(Array("state/views/N/objective", float64, "view iterations")),
    converged=Value("result/converged", bool),
)

LAYOUT = continual_model(_STATE)
