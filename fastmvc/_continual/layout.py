"""The layouts of what both continual methods store."""

from types import NoneType
from typing import Any

from numpy import float32, float64, int32, int64

from fastmvc._continual.batches import Batches
from fastmvc._continual.constraints import Constraints
from fastmvc._continual.coordinates import Coordinates, Encoder, Merge
from fastmvc._continual.correction import Correction
from fastmvc._continual.history import LabelHistory
from fastmvc._continual.levels import Levels
from fastmvc._continual.model import ContinualModel
from fastmvc._continual.predictor import Predictor, Prototypes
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
    if encoder.loadings is None or encoder.mean is None:
        is_bare = encoder.loadings is None and encoder.mean is None and encoder.regressor is None
        return is_bare and not encoder.normalize
    first = encoder.loadings if encoder.regressor is None else encoder.regressor.linear
    return len(first) == encoder.projection.width + (
        encoder.normalize and keeps_length(encoder.projection)
    )


def _follow_on(coordinates: Coordinates) -> bool:
    """Whether each view's merge takes its term and the coordinates before it."""
    merges = coordinates.merges
    widths = [0, *(merge.entry.shape[1] for merge in merges)]
    takes = [(len(merge.carry), len(merge.entry)) for merge in merges]
    given = [*zip(widths, (encoder.width for encoder in coordinates.encoders), strict=False)]
    return takes == given and widths[-1] == coordinates.width


def _fits_its_inputs(model: ContinualModel[Any]) -> bool:
    predictor = model.predictor
    n_inputs = len(predictor.scale) + (predictor.lift is not None)
    is_narrow = len(predictor.scale) <= model.state.coordinates.width
    return is_narrow and n_inputs == len(predictor.regressor.linear)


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
    batches=OrNone(
        Record(
            Batches,
            names=Array("samples/batch_names", None, "batches"),
            numbers=Array("samples/batches", int64, "samples", below="batches"),
        )
    ),
).where("samples/fitted_rows must increase", lambda samples: increases(samples.fitted_rows))

_ENCODER = Record(
    Encoder,
    projection=PROJECTION,
    normalize=Value("views/N/normalize", bool),
    regressor=OrNone(
        _regressor("views/N/regressor", "view inputs", "view landmarks", "view inner")
    ),
    mean=OrNone(Array("views/N/mean", float32, "view inner")),
    loadings=OrNone(Array("views/N/loadings", float32, "view inner", "view terms")),
    zero_term=OrNone(Array("views/N/zero_term", float32, "view terms")),
).where("views/N/loadings must follow on from the components", _takes_its_components)

_MERGE = Record(
    Merge,
    carry=Array("views/N/carry", float32, "view before", "view after"),
    entry=Array("views/N/entry", float32, "view terms", "view after"),
    term_from_old=OrNone(Array("views/N/term_from_old", float32, "view before", "view terms")),
    old_from_term=OrNone(Array("views/N/old_from_term", float32, "view terms", "view before")),
).where(
    "views/N/term_from_old and old_from_term go together",
    lambda merge: (merge.term_from_old is None) == (merge.old_from_term is None),
)

COORDINATES = Record(
    Coordinates,
    encoders=PerView(_ENCODER),
    merges=PerView(_MERGE),
    fitted=Array("state/coordinates", float32, "fitted", "coordinates"),
    all_coordinates=OrNone(Array("state/all_coordinates", float32, "samples", "coordinates")),
).where("views/N/carry and entry must follow on from the view before", _follow_on)

_LEVELS = Record(
    Levels,
    table=Array("result/levels/table", int64, "levels", "finest", below="finest"),
    finest=Array("result/levels/finest", int64, "samples", low=-1, below="finest"),
    chosen=Value("result/levels/chosen", int),
).where(
    "result/levels/chosen must be a level", lambda levels: 0 <= levels.chosen < len(levels.table)
)

_PROTOTYPES = Record(
    Prototypes,
    labels=Array("predictor/landmark_labels", int64, "landmarks", below="finest"),
    exceptions=Array("predictor/exceptions", float32, "exceptions", "inputs"),
    exception_labels=Array("predictor/exception_labels", int64, "exceptions", below="finest"),
)

_PREDICTOR = Record(
    Predictor,
    scale=Array("predictor/scale", float32, "scaled"),
    regressor=_regressor("predictor", "inputs", "landmarks", "embedding"),
    lift=Value("predictor/lift", float, int, NoneType),
    prototypes=OrNone(_PROTOTYPES),
    radius=Value("predictor/radius", float, int, NoneType),
)

_CORRECTION = Record(
    Correction,
    lift=Value("predictor/batches/lift", float, int),
    softness=Value("predictor/batches/softness", float),
    centers=Array("predictor/batches/centers", float32, "batch clusters", "coordinates"),
    shares=Array("predictor/batches/shares", float32, "batches", "batch clusters"),
    offsets=Array("predictor/batches/offsets", float32, "batches", "batch clusters", "coordinates"),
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
        levels=OrNone(_LEVELS),
        predictor=_PREDICTOR,
        history=_HISTORY,
        correction=OrNone(_CORRECTION),
    )
    return layout.where("predictor/scale must give the predictor's inputs", _fits_its_inputs).where(
        "state/all_coordinates must be there exactly if some rows are not fitted",
        lambda model: (
            model.state.samples.is_sampled == (model.state.coordinates.all_coordinates is not None)
        ),
    )
