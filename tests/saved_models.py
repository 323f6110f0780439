"""The data and the fits behind `tests/models/`, from formulas that no library's version changes.

A release that brings a new format adds its files with `python -m tests.saved_models FORMAT`. It
records each model's labels and predictions beside them. An existing file is never written again.
"""

import json
import sys
from pathlib import Path

import numpy as np

import fastmvc
from fastmvc import CCMVCFSF, CICAG, FastMVC, Features, Graph, Kernel, Partition

FOLDER = Path(__file__).parent / "models"
FITTED, NEW = np.arange(60), np.arange(60, 360)
IDS = [f"s{row}" for row in FITTED]
KNOWLEDGE = {
    "must_link": [(0, 3), (1, 4)],
    "cannot_link": [(0, 1)],
    "known_labels": np.where(FITTED < 6, 2 - FITTED % 3, -1),
}
FEATURES, MARKERS = ("dense", "counts"), ("kernel", "graph", "partition")

# The estimator, its views and its prior knowledge.
FITS = {
    "FastMVC": (FastMVC(3), FEATURES, {}),
    "FastMVC-sampled": (FastMVC(3, max_samples=45), FEATURES, {}),
    "FastMVC-markers": (FastMVC(3, view_weights={"kernel": 2}), MARKERS, {}),
    "FastMVC-knowledge": (FastMVC(3, view_weights=np.array([2.0, 3.0])), FEATURES, KNOWLEDGE),
    "FastMVC-auto": (FastMVC("auto", scaling=("none", "auto")), FEATURES, {}),
    "CCMVCFSF": (CCMVCFSF(3, kernel="linear"), FEATURES, {}),
    "CCMVCFSF-sampled-neighbors": (CCMVCFSF(3, kernel="neighbors", max_samples=45), FEATURES, {}),
    "CCMVCFSF-markers": (CCMVCFSF(3, kernel="linear"), MARKERS, {}),
    "CCMVCFSF-auto-knowledge": (CCMVCFSF("auto", kernel="linear"), FEATURES, KNOWLEDGE),
    "CICAG": (CICAG(3, beta=1.0, gamma=1.0), FEATURES, {}),
    "CICAG-auto-markers": (CICAG("auto", beta=1.0, gamma=1.0), MARKERS, {}),
}


def _ripple(rows):
    return np.sin(rows[:, None] * np.arange(1, 37) * 1.7)


def _dense(rows):
    return 3 * np.eye(3)[rows % 3] + 0.3 * _ripple(rows)[:, :3]


def views(names, rows):
    """Views of three classes: sample i is in class i mod 3."""
    ids, similarities = [f"s{row}" for row in rows], _dense(rows) @ _dense(FITTED).T
    made = {
        "dense": Features(_dense(rows), ids),
        "counts": Features(np.repeat(np.eye(3), 12, 1)[rows % 3] * (_ripple(rows) > 0.2), ids),
        "kernel": Kernel(similarities, ids),
        "graph": Graph(similarities > 8.5, ids),
        "partition": Partition(np.array(["a", "b", "c"])[rows % 3], ids),
    }
    return {name: made[name] for name in names}


def useless_view():
    """Columns that tell nothing of the classes."""
    return Features(np.sin(FITTED[:, None] ** 2 * np.sqrt([2, 3, 5, 7, 11, 13])), IDS)


def _write(version):
    for name, (model, names, knowledge) in FITS.items():
        path = FOLDER / f"format{version}-{name}.fastmvc"
        if not path.exists():
            model.set_params(random_state=0).fit(views(names, FITTED), **knowledge).save(path)
        if not path.with_suffix(".json").exists():
            model = fastmvc.load(path)
            record = {
                "labels": model.labels_.tolist(),
                "predictions": model.predict(views(names, NEW)).tolist(),
                "scaling": model.scaling_,
                "k_scores": model.k_scores_ and list(model.k_scores_.items()),
            }
            path.with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    _write(sys.argv[1])
