"""The model file: a ZIP of plain arrays and one JSON document. See docs/model-file.md.

The names of the records below, and of their fields, are the format. Renaming or adding one needs
a new FORMAT_VERSION and a migration in `load`.
"""

import dataclasses
import json
import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from fastmvc import _model as model
from fastmvc._atomic import replacing
from fastmvc._ccmvc_fsf import algorithm as contrastive
from fastmvc._ccmvc_fsf.estimator import CCMVCFSF
from fastmvc._cicag import algorithm as anchor_graphs
from fastmvc._cicag import model as anchoring
from fastmvc._cicag.estimator import CICAG
from fastmvc._continual import constraints as priors
from fastmvc._continual import coordinates as stream
from fastmvc._continual import model as labelling
from fastmvc._fastmvc import sketch
from fastmvc._fastmvc.estimator import FastMVC
from fastmvc._fastmvc.view_weights import Jury
from fastmvc._input import sample_index as roster
from fastmvc._preprocessing import projection, scaling
from fastmvc._solvers import landmarks as extension
from fastmvc._solvers import pair_buffer

FORMAT_VERSION = 1
_DOCUMENT = "model.json"
_ESTIMATORS = {estimator.__name__: estimator for estimator in (FastMVC, CCMVCFSF, CICAG)}
_RECORDS = {
    record.__name__: record
    for record in (
        anchor_graphs.AnchorModel,
        anchoring.AnchoredModel,
        contrastive.Consensus,
        extension.Extension,
        Jury,
        labelling.ContinualModel,
        labelling.History,
        model.Outcome,
        pair_buffer.PairBuffer,
        priors.Priors,
        projection.Projection,
        roster.Roster,
        scaling.DenseScaler,
        scaling.SparseScaler,
        sketch.Sketch,
        stream.Encoder,
        stream.Stream,
    )
}


def _encode(value: Any, path: str, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # The seed that it gave is in the model.
    if hasattr(value, "shape"):
        arrays[f"{path}.npy"] = value
        return {"array": f"{path}.npy"}
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        fields = {name: _encode(getattr(value, name), f"{path}/{name}", arrays) for name in names}
        return {"record": type(value).__name__, "fields": fields}
    if isinstance(value, Mapping):
        return {"dict": _encode([list(item) for item in value.items()], path, arrays)}
    if isinstance(value, list | tuple | range):
        items = [_encode(item, f"{path}/{number}", arrays) for number, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    return value


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_decode(item, archive) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        with archive.open(value["array"]) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            if member.read(1):  # Reaching the end is also what checks the CRC.
                raise ValueError(f"{value['array']} is longer than its header says")
        return array
    if "record" in value:
        fields = {name: _decode(field, archive) for name, field in value["fields"].items()}
        return _RECORDS[value["record"]](**fields)
    if "dict" in value:
        return dict(_decode(value["dict"], archive))
    return tuple(_decode(value["tuple"], archive))


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    arrays: dict[str, Any] = {}
    name, kind = next(item for item in _ESTIMATORS.items() if isinstance(estimator, item[1]))
    parameters = {key: getattr(estimator, key) for key in kind().get_params()}
    document = {
        "format": "fastmvc",
        "version": FORMAT_VERSION,
        "estimator": name,
        "parameters": _encode(parameters, "parameters", arrays),
        "model": _encode(estimator._fitted, "model", arrays),
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, allow_nan=False))
        for member_name, array in arrays.items():
            with archive.open(member_name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. Nothing in the file is unpickled or executed.

    Raises
    ------
    ValueError
        If the file is truncated or damaged, is no fastmvc model, or has a newer format.
    """
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            archive = zipfile.ZipFile(file)
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] != "fastmvc":
                raise KeyError("format")
            version = document["version"]
            if version <= FORMAT_VERSION:
                parameters = _decode(document["parameters"], archive)
                estimator = _ESTIMATORS[document["estimator"]](**parameters)
                estimator._model = _decode(document["model"], archive)
                return estimator
        except MemoryError:
            raise
        except Exception as error:  # ZIP, JSON and NumPy each have their own ways to say it.
            raise ValueError(
                f"{path} is not a fastmvc model, or it is truncated or damaged ({error})"
            ) from error
    raise ValueError(
        f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this release "
        "reads: upgrade fastmvc"
    )
