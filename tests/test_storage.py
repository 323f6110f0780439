"""Saving, loading and pickling."""

import errno
import io
import json
import os
import pickle
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastmvc
from fastmvc import CCMVCFSF, FastMVC, Graph, Kernel, Partition
from fastmvc._atomic import replacing
from tests.data import K, blobs, frame, mixed, run_python


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fastmvc"


@pytest.fixture
def saved(path):
    FastMVC(K, random_state=0).fit(blobs()[0]).save(path)
    return path


def test_save_and_pickle_keep_everything(make, path):
    (first, second, text), truth = mixed()
    views = {
        "é/a": frame(first),
        7: text,
        "kernel": Kernel(second @ second.T),
        "graph": Graph(second @ second.T > 15),
        "teacher": Partition(truth.astype(str)),
    }
    model = make(scaling={7: "counts"}).fit(views)
    model.save(path)
    for copy in (fastmvc.load(str(path)), pickle.loads(pickle.dumps(model))):
        assert (type(copy), copy.get_params()) == (type(model), model.get_params())
        assert (copy.view_names_, copy.scaling_) == (model.view_names_, model.scaling_)
        for name in ("labels_", "embedding_", "sample_ids_", "objective_"):
            assert_array_equal(getattr(copy, name), getattr(model, name))
        assert_array_equal(copy.transform(views), model.transform(views))


def test_resuming_in_another_process_gives_the_same_labels(tmp_path):
    views, truth = blobs(widths=(8, 10, 12), noise=2)
    known = np.where(np.arange(240) < 20, truth, -1)
    models = [
        FastMVC(K, random_state=0).fit(views[:2], known_labels=known),
        FastMVC(K, random_state=np.random.default_rng(0), max_samples=100).fit(views[:2]),
        CCMVCFSF(K, random_state=np.random.RandomState(0)).fit(views[:2]),
        CCMVCFSF(K, random_state=0, kernel="neighbors", max_samples=100).fit(views[:2]),
    ]
    paths = [tmp_path / f"{number}.fastmvc" for number in range(len(models))]
    for model, path in zip(models, paths, strict=True):
        model.save(path)
    np.save(tmp_path / "view.npy", views[2])
    code = """
        import sys, numpy, fastmvc
        for path in sys.argv[2:]:
            fastmvc.load(path).add_view(numpy.load(sys.argv[1])).save(path)
    """
    run_python(code, tmp_path / "view.npy", *paths)
    for model, path in zip(models, paths, strict=True):
        assert_array_equal(fastmvc.load(path).labels_, model.add_view(views[2]).labels_)
        assert_array_equal(fastmvc.load(path).embedding_, model.embedding_)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, contents):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def test_the_file_is_json_and_plain_arrays(saved):
    contents = members(saved)
    assert json.loads(contents.pop("model.json"))["estimator"] == "FastMVC"
    kinds = {
        np.load(io.BytesIO(array), allow_pickle=False).dtype.kind for array in contents.values()
    }
    assert kinds == set("if")


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(ValueError, match="truncated"):
        fastmvc.load(saved)


def test_a_flipped_bit_in_an_array(saved):
    content, largest = bytearray(saved.read_bytes()), max(members(saved).values(), key=len)
    content[content.index(largest) + len(largest) // 2] ^= 1
    saved.write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        fastmvc.load(saved)


def test_a_pickled_array_is_refused(saved):
    contents, array = members(saved), io.BytesIO()
    np.save(array, np.array([{}]), allow_pickle=True)
    rewrite(saved, contents | {"result/labels.npy": array.getvalue()})
    with pytest.raises(ValueError, match="not a fastmvc model"):
        fastmvc.load(saved)


@pytest.mark.parametrize(
    "content",
    [
        b"sample,cluster\n",
        pickle.dumps(FastMVC()),
        {"x.npy": ""},
        {"model.json": '{"format": "x"}'},
    ],
    ids=["text", "pickle", "zip", "json"],
)
def test_a_foreign_file(path, content):
    if isinstance(content, dict):
        rewrite(path, content)
    else:
        path.write_bytes(content)
    with pytest.raises(ValueError, match=r"model\.fastmvc is not a fastmvc model"):
        fastmvc.load(path)


def test_a_newer_file(saved):
    contents = members(saved)
    document = json.loads(contents["model.json"]) | {"version": 99}
    rewrite(saved, contents | {"model.json": json.dumps(document)})
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        fastmvc.load(saved)


def test_missing_files_and_folders(saved):
    with pytest.raises(FileNotFoundError):
        fastmvc.load(saved.with_name("other"))
    with pytest.raises(FileNotFoundError, match="folder"):
        fastmvc.load(saved).save(saved.with_name("other") / "model")


@pytest.mark.parametrize("step", ["numpy.lib.format.write_array", "os.fsync"])
def test_a_full_disk_leaves_the_previous_file_whole(saved, monkeypatch, step):
    def fail(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, model = saved.read_bytes(), CCMVCFSF(2).fit(blobs()[0])
    monkeypatch.setattr(step, fail)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_a_process_that_dies_while_saving_leaves_the_previous_file_whole(saved):
    before = saved.read_bytes()
    code = """
        import os, sys, numpy, fastmvc
        model = fastmvc.load(sys.argv[1])
        numpy.lib.format.write_array = lambda *_, **__: os._exit(0)
        model.save(sys.argv[1])
        sys.exit("the save was not cut short")
    """
    run_python(code, saved)
    assert saved.read_bytes() == before


@pytest.mark.skipif(not hasattr(os, "chown"), reason="needs groups")
@pytest.mark.parametrize("allowed", [True, False])
def test_replacing_a_file_keeps_its_group_or_else_gives_none_its_rights(
    tmp_path, monkeypatch, allowed
):
    others = set(os.getgroups()) - {os.getegid()} or ({54321} if os.geteuid() == 0 else set())
    if not others:
        pytest.skip("this user is in only one group")
    (path := tmp_path / "model").touch()
    os.chown(path, -1, min(others))
    path.chmod(0o660)
    if not allowed:
        monkeypatch.setattr(os, "chown", Mock(side_effect=PermissionError))
    with replacing(path) as file:
        file.write(b"new")
    expected = (min(others), 0o660) if allowed else (os.getegid(), 0o600)
    assert (path.stat().st_gid, path.stat().st_mode & 0o777) == expected
