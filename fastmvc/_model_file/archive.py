"""A ZIP archive of `.npy` arrays and one JSON document, to and from plain data."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np

from fastmvc._atomic import replacing
from fastmvc._backend.rows import fetch
from fastmvc._model_file.format1 import upgrade_format1

FORMAT_VERSION = 2
_DOCUMENT, _SUFFIX = "model.json", ".npy"


class NewerFormatError(ValueError):
    pass


@dataclass(frozen=True)
class Contents:
    """The estimator's name, its constructor's arguments, and the arrays and values by name."""

    estimator: str
    parameters: dict[str, Any]
    members: dict[str, Any]


def write_file(path: str | os.PathLike[str], contents: Contents) -> None:
    arrays = {name: value for name, value in contents.members.items() if hasattr(value, "shape")}
    document = {
        "format": "fastmvc",
        "version": FORMAT_VERSION,
        "estimator": contents.estimator,
        "parameters": {name: _to_json(value) for name, value in contents.parameters.items()},
        "values": {name: value for name, value in contents.members.items() if name not in arrays},
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_DOCUMENT, json.dumps(document, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(name + _SUFFIX, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, fetch(array), allow_pickle=False)


def read_file(file: BinaryIO) -> Contents:
    """The contents in the current format, whichever the file has."""
    archive = zipfile.ZipFile(file)
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != "fastmvc":
        raise ValueError(f"its format is {document['format']!r}")
    if document["version"] > FORMAT_VERSION:
        raise NewerFormatError(
            f"format version {document['version']}, newer than the {FORMAT_VERSION} that this "
            "release reads"
        )
    names = [name for name in archive.namelist() if name.endswith(_SUFFIX)]
    arrays = {name.removesuffix(_SUFFIX): _read_array(archive, name) for name in names}
    if document["version"] == 1:
        document, arrays = upgrade_format1(document, arrays)
    given = {name: _from_json(value) for name, value in document["parameters"].items()}
    return Contents(document["estimator"], given, document["values"] | arrays)


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # Reaching the end is also what checks the CRC.
            raise ValueError(f"{name} is longer than its header says")
    return array


def _to_json(value: Any) -> Any:
    """A parameter. JSON has neither tuples, nor arrays, nor keys that are numbers."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # The seed that it gave is in the model.
    if hasattr(value, "shape"):
        return {"array": np.asarray(value).tolist()}
    if isinstance(value, Mapping):
        return {"dict": _to_json([list(item) for item in value.items()])}
    if isinstance(value, list | tuple | range):
        items = [_to_json(item) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    return value


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((kind, items),) = value.items()
    makers: dict[str, Callable[[Any], Any]] = {"array": np.array, "dict": dict, "tuple": tuple}
    return makers[kind](_from_json(items))
