"""The upgrade of a file of format 1 to format 2.

Format 1 is a tree of records in the JSON document, with arrays as members of the archive.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

# The paths in that tree, and their names in format 2. The first pattern that matches a path's
# beginning renames it.
_VIEW = r"(?:stream/encoders/(\d+)/projection|views/(\d+))"
_RENAMED = {
    "outcome/centres": "result/centers",
    "outcome/": "result/",
    "embedding": "result/embedding",
    "history/": "result/history/",
    "(stream/roster|known_samples)/ids": "samples/ids",
    "(stream/roster|known_samples)/numbered": "samples/default_index_seen",
    "(stream/roster|known_samples)/plain": "samples/view_without_ids_seen",
    "(stream/roster|known_samples)/reordered": "samples/reordered_view_seen",
    "stream/core": "samples/fitted_rows",
    "stream/priors/known": "constraints/known_labels",
    "stream/priors/": "constraints/",
    f"{_VIEW}/columns": r"views/\1\2/feature_names",
    f"{_VIEW}/scaler/unit": r"views/\1\2/scaling/unit_rows",
    f"{_VIEW}/scaler/": r"views/\1\2/scaling/",
    f"{_VIEW}/(?!structure)": r"views/\1\2/",
    r"stream/encoders/(\d+)/unit": r"views/\1/normalize",
    r"stream/encoders/(\d+)/extension/": r"views/\1/regressor/",
    r"stream/encoders/(\d+)/(mean|loadings)": r"views/\1/\2",
    "scale": "predictor/scale",
    "extension/": "predictor/",
    "stream/seed": "state/seed",
    "stream/coordinates": "state/coordinates",
    "stream/seen": "state/coverage",
    "stream/everyone": "state/all_coordinates",
    "stream/buffer/": "state/{buffer}/",
    "stream/memory/strengths": "state/singular_values",
    "stream/memory/weights": "state/view_weights",
    r"stream/memory/jury/probes/(\d+)": r"state/views/\1/probe",
    "stream/memory/jury/samples": "state/agreement/rows",
    "stream/memory/jury/agreement": "state/agreement/alignment",
    "stream/memory/jury/evidence": "state/agreement/z_scores",
    "stream/memory/partition": "state/consensus",
    r"stream/memory/objectives/(\d+)": r"state/views/\1/objective",
    "samples": "state/components",
    "spectral": "predictor/spectral_map",
    "anchor_model/bounds": "predictor/view_bounds",
    "anchor_model/(anchors|shift|alpha|beta|gamma)": r"predictor/\1",
}
# Scores were clipped, every row got unit length, and none was divided by its total.
_DENSE_SCALING = {"tail": 0.0, "max_norm": 1e15, "by_total": False}


def upgrade_format1(
    document: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The document and the arrays of the same model in format 2. The arguments stay unchanged."""
    buffer, members = "neighbors" if document["estimator"] == "FastMVC" else "pairs", {}
    for path, value in _leaves(document["model"], "", arrays):
        for old, new in _RENAMED.items():
            if found := re.match(old, path):
                members[found.expand(new.format(buffer=buffer)) + path[found.end() :]] = value
                break
    _convert(members)
    given = {name: _parameter(value, arrays) for name, value in document["parameters"]["dict"]}
    values = {name: value for name, value in members.items() if not isinstance(value, np.ndarray)}
    upgraded = {
        "format": "fastmvc",
        "version": 2,
        "estimator": document["estimator"],
        "parameters": given | {"view_widths": None},
        "values": values,
    }
    return upgraded, {name: value for name, value in members.items() if name not in values}


def _convert(members: dict[str, Any]) -> None:
    """What differs in more than its name."""
    views = [name.removesuffix("/kind") for name in members if name.endswith("/kind")]
    members["views/count"] = len(views)
    for view in views:
        members[f"{view}/scaling/form"] = "sparse" if f"{view}/scaling/root" in members else "dense"
        if f"{view}/scaling/lift" in members:
            members |= {f"{view}/scaling/{name}": value for name, value in _DENSE_SCALING.items()}
        # A sparse view's components were followed by columns of zeros.
        members[f"{view}/components"] = members[f"{view}/components"][
            :, : len(members[f"{view}/offset"])
        ]
    # A last column counted each sample's views. Now a sample without any is a row of zeros.
    if (rows := members.get("state/all_coordinates")) is not None:
        members["state/all_coordinates"] = rows[:, :-1].copy()
    if (rows := members.get("state/components")) is not None:
        members["state/components"] = components = rows[:, :-1].copy()
        components[(rows[:, -1] > 0) & ~components.any(1), :1] = 1e-15
        members["predictor/view_weights"] = np.ones(len(views), np.float32)
    else:
        members.setdefault("samples/fitted_rows", np.arange(len(members["result/labels"])))
        _convert_continual(members, views)


def _convert_continual(members: dict[str, Any], views: list[str]) -> None:
    """The coordinates were the plain sum of the views' terms."""
    observed, width = members.pop("state/coverage"), members["state/coordinates"].shape[1]
    scale = np.ones(width, np.float32)
    if "state/singular_values" in members:
        # FastMVC's were orthonormal, and its weights summed to 1. Now the best view has 1.
        top = members["state/view_weights"].max() or 1
        scale = (members.pop("state/singular_values") / np.sqrt(top)).astype(np.float32)
        weights, used = members["state/view_weights"] / top, members["predictor/scale"]
        copies = (np.clip(members["state/agreement/alignment"], 0, 1) ** 8).sum(1)
        members["state/view_weights"] = weights
        members["state/agreement/credits"] = weights * copies
        members["state/coverage"] = observed * np.float32(weights.sum())
        members["state/steps"] = np.zeros((0, width), np.float32)
        members["predictor/scale"] = used / scale[: len(used)]
    for name in {"state/coordinates", "state/all_coordinates"} & members.keys():
        members[name] = members[name] * scale
    for view in views:
        members[f"{view}/carry"] = np.eye(width * (view != "views/0"), width, dtype=np.float32)
        members[f"{view}/entry"] = np.diag(scale)
    members["predictor/lift"] = members["predictor/radius"] = None


def _array(node: dict[str, Any], arrays: dict[str, np.ndarray]) -> np.ndarray:
    return arrays[node["array"].removesuffix(".npy")]


def _leaves(node: Any, path: str, arrays: dict[str, np.ndarray]) -> Iterator[tuple[str, Any]]:
    """The arrays and the values other than None, each with its path."""
    if not isinstance(node, dict):
        if node is not None:
            yield path, node
    elif "array" in node:
        yield path, _array(node, arrays)
    else:
        for key, child in node["fields"].items() if "record" in node else enumerate(node["tuple"]):
            yield from _leaves(child, f"{path}/{key}".lstrip("/"), arrays)


def _parameter(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    """A constructor's argument, with its arrays written out."""
    if isinstance(node, list):
        return [_parameter(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return {"array": _array(node, arrays).tolist()}
    return {kind: _parameter(items, arrays) for kind, items in node.items()}
