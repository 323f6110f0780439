"""The layouts of what both continual methods store."""

from numpy import float32, float64, int32, int64

from fastmvc._continual.constraints import Constraints
from fastmvc._continual.coordinates import Coordinates, Encoder
from fastmvc._continual.history import LabelHistory
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.predictor import Predictor
from fastmvc._continual.samples import Samples
from fastmvc._model_file.common import CLUSTERING, PROJECTION, SAMPLE_INDEX, increases
from fastmvc._model_file.layout import Array, Extent, OrNone, PerView, Record, Value
from fastmvc._preprocessing.projected import keeps_length
from fastmvc._solvers.landmarks import LandmarkRegressor
from fastmvc._solvers.pair_buffer import PairBuffer


def _regressor(folder: str, inputs: str, landmarks: str, outputs: str) -> Record:
    return Record(
        LandmarkRegressor,
        linear=Array(f"{folder}/linear", float32, inputs, outputs),
        landmarks=Array(f"{folder}/landmarks", float32, landmarks, inputs),
        offsets=Array(f"{folder}/offsets", float32, landmarks, outputs),
    ).where(f"{folder}/landmarks must have a row", lambda regressor: len(regressor.landmarks))


def _takes_its_components(encoder: Encoder) -> bool:
    first = encoder.loadings if encoder.regressor is None else encoder.regressor.linear
    return len(first) == encoder.projection.width + (
        encoder.normalize and keeps_length(encoder.projection)
    )


SEED = Value("state/seed", int)

SAMPLES = Record(
    Samples,
    index=SAMPLE_INDEX,
    fitted_rows=Array("samples/fitted_rows", int64, "fitted", below="samples"),
    constraints=Record(
        Constraints,
        must_link=Array("constraints/must_link", int64, "must", 2, below="samples"),
        cannot_link=Array("constraints/cannot_link", int64, "cannot", 2, below="samples"),
        known=Array("constraints/known_labels", int64, "known", 2, below="samples"),
        names=OrNone(Array("constraints/label_names", None, "label names")),
    ),
).where("samples/fitted_rows must increase", lambda samples: increases(samples.fitted_rows))

_ENCODER = Record(
    Encoder,
    projection=PROJECTION,
    normalize=Value("views/N/normalize", bool),
    regressor=OrNone(
        _regressor("views/N/regressor", "view inputs", "view landmarks", "view terms")
    ),
    mean=Array("views/N/mean", float32, "view terms"),
    loadings=Array("views/N/loadings", float32, "view terms", "coordinates"),
).where("views/N/loadings must follow on from the components", _takes_its_components)

COORDINATES = Record(
    Coordinates,
    encoders=PerView(_ENCODER),
    fitted=Array("state/coordinates", float32, "fitted", "coordinates"),
    observed=Array("state/observed", bool, "fitted"),
    all_coordinates=OrNone(Array("state/all_coordinates", float32, "samples", "coordinates")),
)

_PREDICTOR = Record(
    Predictor,
    scale=Array("predictor/scale", float32, "inputs"),
    regressor=_regressor("predictor", "inputs", "landmarks", "embedding"),
)

_HISTORY = Record(
    LabelHistory,
    samples=Array("result/history/samples", int64, "tracked", below="samples"),
    n_views=Array("result/history/n_views", int64, "calls"),
    labels=Array("result/history/labels", int32, "calls", "tracked", low=-1, below="samples"),
)


def pair_buffer(folder: str, n_sources: Extent) -> Record:
    return Record(
        PairBuffer,
        partners=Array(f"{folder}/partners", int32, "fitted", "slots", low=-1, below="fitted"),
        sources=Array(f"{folder}/sources", int64, "slots", low=-1, below=n_sources),
        depths=Array(f"{folder}/depths", float64, "slots"),
    )


def continual_model(state: Record) -> Record:
    """The layout of a whole model, from that of its method's state."""
    layout = Record(
        ContinualModel,
        clustering=CLUSTERING,
        state=state,
        fitted_embedding=Array("result/embedding", float32, "fitted", "embedding"),
        predictor=_PREDICTOR,
        history=_HISTORY,
    )
    return layout.where(
        "predictor/scale must not be longer than the coordinates",
        lambda model: len(model.predictor.scale) <= model.state.coordinates.width,
    ).where(
        "state/all_coordinates must be there exactly if some rows are not fitted",
        lambda model: (
            model.state.samples.is_sampled == (model.state.coordinates.all_coordinates is not None)
        ),
    )
