"""The members of the model file: what the docs say of them, and what `load` refuses."""

import copy
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.base import clone

import fastmvc
from fastmvc._model_file.format1 import upgrade_format1
from tests.saved_models import FITS, FITTED, FOLDER, views


def read(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("model.json")), arrays


def write(path, document, arrays):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
        for name, array in arrays.items():
            np.save(content := io.BytesIO(), array)
            archive.writestr(f"{name}.npy", content.getvalue())


def general(name):
    return re.sub(r"/\d+/", "/N/", name)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The document and the arrays of each kind of model."""
    path, contents = tmp_path_factory.mktemp("models") / "model", {}
    for name, (model, names, knowledge) in FITS.items():
        clone(model).set_params(random_state=0).fit(views(names, FITTED), **knowledge).save(path)
        contents[name] = read(path)
    fastmvc.FastMVC(3).fit(views(["dense"], FITTED), known_labels=list("abc") * 20).save(path)
    contents["named"], batch = read(path), np.arange(len(FITTED)) % 2
    shifted = np.random.default_rng(0).normal(9 * batch[:, None], size=(len(batch), 4))
    shifted[0, 0] = np.nan
    fastmvc.FastMVC(3, random_state=0).fit([shifted], batch=batch).save(path)
    contents["batches"] = read(path)
    counts = np.random.default_rng(0).lognormal(3, size=(len(batch), 4)).round()
    fastmvc.FastMVC(3, random_state=0).fit([counts]).save(path)
    return contents | {"counts": read(path)}


@pytest.fixture
def loads(tmp_path):
    def attempt(document, arrays):
        write(tmp_path / "model", document, arrays)
        try:
            fastmvc.load(tmp_path / "model")
        except ValueError as error:
            assert "damaged" in str(error)
            return False
        return True

    return attempt


def test_the_docs_list_the_members_that_are_written(files):
    page = (Path(__file__).parent.parent / "docs" / "model-file.md").read_text("utf-8")
    cells = " ".join(re.findall(r"^\| (`\w+/.*?) \|", page, re.MULTILINE))
    written = {
        general(name) for document, arrays in files.values() for name in document["values"] | arrays
    }
    assert set(re.findall("`(.*?)`", cells)) == written


def out_of_range(value):
    return lambda array: (
        np.full_like(array, value) if array.dtype.kind == "i" and array.size else None
    )


# An edit of one array, or None where it does not apply, and the members that may be so edited.
EDITS = {
    "too high": (out_of_range(len(FITTED)), {"result/history/n_views"}),
    "too low": (out_of_range(-2), {"result/history/n_views"}),
    "another type": (lambda array: np.zeros(array.shape, complex), set()),
    "another dimension": (lambda array: array[None], set()),
    "a row fewer": (
        lambda array: array[:-1] if len(array) else None,
        {"result/objective", "result/k_scores", "result/levels/table", "state/views/N/objective"}
        | {"constraints/must_link", "constraints/cannot_link", "constraints/known_labels"},
    ),
    "a column fewer": (
        lambda array: array[:, :-1] if array.ndim == 2 and array.size else None,
        {"state/views/N/probe"},
    ),
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    "name",
    [
        "FastMVC-sampled",
        "FastMVC-markers",
        "CCMVCFSF-sampled-neighbors",
        "CCMVCFSF-auto-knowledge",
        "CICAG",
    ],
)
def test_an_edited_array_is_refused(files, loads, name, edit):
    (document, arrays), (change, free) = files[name], EDITS[edit]
    assert loads(document, arrays)
    edited = {member: change(array) for member, array in arrays.items()}
    accepted = {
        general(member)
        for member, array in edited.items()
        if array is not None and loads(document, arrays | {member: array})
    }
    assert accepted <= free


@pytest.mark.parametrize("name", ["FastMVC-sampled", "CCMVCFSF-sampled-neighbors", "CICAG"])
def test_a_missing_member_is_refused(files, loads, name):
    document, arrays = files[name]
    for member in arrays.keys() - {"samples/ids", "views/0/zero_term", "views/1/zero_term"}:
        assert not loads(document, {key: arrays[key] for key in arrays if key != member}), member


@pytest.mark.parametrize(
    ("member", "value"),
    [
        ("views/count", 1),
        ("views/0/n_features", 4),
        ("views/1/n_features", 2),
        ("views/0/kind", "Tensor"),
        ("views/0/scaling/form", "sparse"),
        ("views/0/scaling/lift", "1"),
        ("state/seed", 0.5),
    ],
)
def test_an_edited_value_is_refused(files, loads, member, value):
    document, arrays = files["FastMVC"]
    assert not loads(document | {"values": document["values"] | {member: value}}, arrays)


@pytest.mark.parametrize("name", FITS)
def test_the_upgrade_gives_the_members_of_format_2_and_changes_no_argument(files, name):
    old = read(FOLDER / f"format1-{name}.fastmvc")
    before = copy.deepcopy(old)
    (document, arrays), current = upgrade_format1(*old), files[name][0]
    assert_equal(old, before)
    assert document | {"values": None} == current | {"values": None}
    assert document["values"].keys() <= current["values"].keys()
    written = {
        general(name): array.dtype for _, some in files.values() for name, array in some.items()
    }
    assert all(
        array.dtype.kind == "U" or array.dtype == written[general(name)]
        for name, array in arrays.items()
    )
