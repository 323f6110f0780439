import csv
import io
import os
import pickle
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import scipy.sparse as sp

import fastmvc
from fastmvc._cli.main import main
from fastmvc._cli.stored import chunk_readers
from fastmvc._cli.tables import Table
from fastmvc.metrics import accuracy
from tests import test_batches
from tests.data import frame

pd = pytest.importorskip("pandas")

CLASSES = np.arange(90) % 3
IDS = np.array([f"s{number}" for number in range(90)])


def features(width, seed=0, classes=CLASSES):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.normal(0, 4, (3, width))[classes])


def table(name, width, seed, ids=IDS):
    columns = [f"{name}{number}" for number in range(width)]
    return pd.DataFrame(features(width, seed), pd.Index(ids, name="id"), columns)


def rows(text):
    return list(csv.reader(io.StringIO(text)))


def labels(text):
    return [int(row[1]) for row in rows(text)[1:]]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (name, width) in enumerate({"a": 6, "b": 6, "c": 9}.items()):
        np.save(f"{name}.npy", features(width, seed))
        table(name, width, seed).to_csv(f"{name}.csv")


@pytest.fixture
def run(capsys):
    def run(line):
        status = main(line.split())
        captured = capsys.readouterr()
        assert status == 0, captured.err
        return captured

    return run


@pytest.fixture
def refused(capsys):
    def refused(line):
        try:
            status = main([*line.split(), "-q"])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert status and not out
        assert err.startswith("fastmvc: error: ") and err.count("\n") == 1
        return err

    return refused


@pytest.fixture
def no_fit(monkeypatch):
    monkeypatch.setattr(fastmvc.FastMVC, "fit", lambda *_: pytest.fail("the fit was spent"))


@pytest.mark.parametrize(
    ("flag", "method"),
    [("fastmvc", fastmvc.FastMVC), ("ccmvc-fsf", fastmvc.CCMVCFSF), ("cicag", fastmvc.CICAG)],
)
def test_cluster_gives_the_librarys_labels(run, flag, method):
    out, err = run(f"cluster a.npy c.npy -k 3 --method {flag}")
    expected = method(3, random_state=0).fit_predict([np.load("a.npy"), np.load("c.npy")])
    assert rows(out) == [["sample", "cluster"], *([str(i), str(c)] for i, c in enumerate(expected))]
    assert "90 x 9" in err and "Cluster sizes: 30 30 30" in err


@pytest.mark.parametrize(("name", "separator"), [("what.csv", ","), ("what.tsv.gz", "\t")])
def test_describe_writes_the_librarys_table(run, name, separator):
    run(f"cluster a.csv c.csv -k 3 --describe {name} --save model")
    expected = fastmvc.describe(fastmvc.load("model"), fastmvc.read_views("a.csv", "c.csv"))
    written = pd.read_csv(name, sep=separator, keep_default_na=False)
    assert written.columns.tolist() == expected.columns.tolist()
    for column in ("cluster", "size", "view"):
        assert written[column].tolist() == expected[column].tolist()
    for column in ("features", "low_features", "typical_samples"):
        assert written[column].tolist() == [", ".join(items) for items in expected[column]]
    assert written.separation.tolist() == pytest.approx(expected.separation.tolist(), abs=1e-3)


def test_describe_writes_no_formula(run):
    table("=a", 6, 0, np.char.add("@", IDS)).to_csv("+a.csv")
    run("cluster +a.csv -k 3 --describe what.csv")
    cells = [cell for row in rows(Path("what.csv").read_text()) for cell in row]
    assert {cell[:2] for cell in cells if set(cell) & set("=@+")} == {"'=", "'@", "'+"}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("a.csv", "overwrite the input"), ("x.csv -o x.csv", "same file"), ("x.xlsx", "text table")],
)
def test_the_path_of_describe_is_checked_first(refused, no_fit, flags, cause):
    assert cause in refused(f"cluster a.csv -k 3 --describe {flags}")


def test_predict_says_once_how_many_columns_are_lacking(run):
    fitted = run("cluster a.csv c.csv -k 3 --save model").out
    table("c", 9, 2).iloc[:, 2:].to_csv("query.csv")
    out, err = run("predict model query.csv --confidence")
    assert labels(out) == labels(fitted)
    assert err.count("view 'c' lacks 2 of the 9 fitted columns") == 1


def test_predict_needs_numbers_only_in_the_fitted_columns(run, refused):
    fitted = labels(run("cluster a.csv -k 3 --save model").out)
    table("a", 6, 0).assign(site="x", dose=["ND", *range(89)]).to_csv("query.csv")
    assert labels(run("predict model query.csv").out) == fitted
    table("a", 6, 0).T.to_csv("turned.csv")
    assert labels(run("predict model turned.csv").out) == fitted
    table("a", 6, 0)[:3].set_axis([*"xxy"]).to_csv("sites.csv", index_label="site")
    assert labels(run("predict model sites.csv").out) == fitted[:3]
    table("a", 6, 0).assign(a3="ND").to_csv("query.csv")
    assert "'a3' is a text column" in refused("predict model query.csv")


@pytest.mark.parametrize("flags", ["", "-k auto", "--method ccmvc-fsf", "--method cicag"])
def test_k_is_chosen(run, flags):
    assert "3 clusters, chosen from the data" in run(f"cluster a.npy c.npy {flags}").err


@pytest.mark.parametrize(
    "line", ["cluster a.csv -k 2 --save m", "add-view m b.csv", "recluster m -k 6 --save m"]
)
def test_levels_and_outlier_scores_are_the_librarys(run, line):
    run("cluster a.csv -k 2 --save m")
    out, err = run(f"{line} --levels --outliers --confidence")
    written, model = pd.read_csv(io.StringIO(out)), fastmvc.load("m")
    levels = [f"level_{number}" for number in range(len(model.levels_))]
    assert list(written) == ["sample", "cluster", "confidence", "outlier_score", *levels]
    np.testing.assert_array_equal(written[levels].T, model.levels_)
    np.testing.assert_allclose(written["outlier_score"], model.outlier_scores_, atol=1e-4)
    assert f"each level: {' '.join(map(str, written[levels].nunique()))}\n" in err


def test_predict_scores_a_row_out_of_range_highest(run):
    run("cluster a.npy --save m")
    np.save("new.npy", features(6) * np.where(np.arange(90) == 7, 1000, 1)[:, None])
    written = pd.read_csv(io.StringIO(run("predict m new.npy --outliers").out))
    assert written["outlier_score"].idxmax() == 7


def test_recluster_needs_no_view_and_changes_the_model_only_if_told(run, refused):
    run("cluster a.csv c.csv -k 2 --save m")
    pd.DataFrame({"id": IDS, "label": CLASSES})[::-1].to_csv("truth.csv", index=False)
    Path("a.csv").unlink()
    before = Path("m").read_bytes()
    out, err = run("recluster m -k 3 --truth truth.csv --save other")
    assert labels(out) == fastmvc.load("m").recluster(3).labels_.tolist()
    assert labels(out) == fastmvc.load("other").labels_.tolist()
    assert [row[0] for row in rows(out)[1:]] == IDS.tolist() and "accuracy 1.000" in err
    assert "more than the number of samples" in refused("recluster m -k 91 --save m")
    assert "overwrite the input" in refused("recluster m -k 3 -o m --save m")
    assert Path("m").read_bytes() == before
    run("recluster m -k auto --save ./m")
    assert fastmvc.load("m").n_clusters_ == 3


@pytest.mark.parametrize("method", ["ccmvc-fsf", "cicag"])
def test_what_only_fastmvc_has_is_refused_before_reading(run, refused, method):
    run(f"cluster a.npy -k 3 --method {method} --save m")
    lines = {
        f"cluster gone.npy --method {method} --levels": "--levels",
        f"cluster gone.npy --method {method} --outliers": "--outliers",
        "predict m gone.npy --outliers": "--outliers",
        "recluster m -k 2": "recluster",
    } | ({"add-view m gone.npy --levels": "--levels"} if method != "cicag" else {})
    for line, feature in lines.items():
        assert f"{feature} needs a FastMVC model" in refused(line)


def test_every_output_at_once(run):
    pytest.importorskip("matplotlib")
    assert run("cluster a.csv b.csv -k 3 -o l.csv --save m --plot p.png --confidence -q") == (
        "",
        "",
    )
    written, model = pd.read_csv("l.csv"), fastmvc.load("m")
    assert written["sample"].tolist() == IDS.tolist()
    np.testing.assert_array_equal(written["cluster"], model.labels_)
    np.testing.assert_allclose(written["confidence"], model.confidence_, atol=1e-4)
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_ids_stay_as_typed_and_never_become_formulas(run):
    plain, formulas = ["007", "NA", 'é, "x"', "-5"], ["=1+1", "@SUM(A1)", "-2+3", "+A1"]
    table("a", 6, 0, [*plain, *formulas, *IDS[8:]]).to_csv("odd.csv")
    written = [row[0] for row in rows(run("cluster odd.csv -k 3").out)[1:9]]
    assert written == [*plain, *(f"'{formula}" for formula in formulas)]


def test_a_carriage_return_in_an_id_starts_no_row():
    file = io.BytesIO()
    Table(np.array(["a\r=1", "b"]), {"cluster": np.arange(2)}).write(file)
    assert rows(file.getvalue().decode())[1:] == [["a\r=1", "0"], ["b", "1"]]


def test_truth_is_matched_by_id_and_gaps_are_not_scored(run):
    truth = pd.DataFrame({"id": IDS, "label": np.array(["x", "y", "z"])[CLASSES]})
    truth.iloc[:9:-1].to_csv("truth.csv", index=False)
    err = run("cluster a.csv b.csv -k 3 --truth truth.csv").err
    assert "Scores on 80 labelled samples: accuracy 1.000" in err


@pytest.mark.parametrize(
    "flags", ["--scaling none auto --view-weights 3,1", "--scaling a=none --view-weights c=1 a=3"]
)
def test_settings_for_each_view(run, flags):
    err = run(f"cluster a.npy c.npy -k 3 {flags}").err
    assert re.search(r"^a +90 x 6 +none +0.75$", err, re.MULTILINE)


def test_reading_flags_reach_the_reader(run):
    np.save("turned.npy", features(6).T)
    assert accuracy(CLASSES, labels(run("cluster turned.npy -k 3 --samples-in columns").out)) == 1
    assert "90 x 2" in run("cluster a.csv -k 3 --variables a0 a1 --header --id-column id").err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cluster gone.csv -k 3", "no such file"),
        ("recluster m", "-k"),
        ("recluster gone -k 2", "gone"),
        ("cluster a.npy -k many", "whole number"),
        ("cluster a.npy -k 91", "more than the number of samples"),
        ("cluster a.npy -k 3 --scaling odd", "scaling must be one of"),
        ("cluster a.npy -k 3 --view-weights x", "--view-weights"),
        ("cluster a.npy b.npy -k 3 --view-weights a=1 2", "VIEW=VALUE"),
        ("cluster a.npy -k 3 --view-weights 1 --method cicag", "takes no --view-weights"),
        ("predict a.csv a.npy", "not a fastmvc model"),
        ("add-view gone a.npy", "no such model file"),
    ],
)
def test_bad_input_gets_one_line(refused, line, cause):
    assert cause in refused(line)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-o a.csv", "overwrite the input"),
        ("-o soft.csv", "overwrite the input"),
        ("--save hard.csv", "overwrite the input"),
        ("-o folder/b.csv", "overwrite the input"),
        ("--truth c.csv -o c.csv", "overwrite the input"),
        ("-o new --save folder/../new", "the same file"),
        ("-o out.h5mu", "end the name in .csv"),
        ("-o out.parquet", "end the name in .csv"),
        ("-o nowhere/new", "does not exist"),
        ("--save folder", "is a folder"),
        ("--plot new.docx", "unknown format"),
        ("--truth gone.csv", "no such file"),
    ],
)
def test_paths_are_checked_before_the_fit(refused, no_fit, flags, cause):
    Path("folder").mkdir()
    Path("b.csv").rename("folder/b.csv")
    Path("soft.csv").symlink_to("a.csv")
    os.link("a.csv", "hard.csv")
    assert cause in refused(f"cluster a.csv folder -k 3 {flags}")


def test_a_companion_file_is_an_input(refused, no_fit):
    from scipy.io import mmwrite

    mmwrite("rna.mtx", sp.coo_array(features(6).T))
    Path("rna_barcodes.txt").write_text("\n".join(IDS))
    assert "overwrite the input" in refused("cluster rna.mtx -k 3 -o rna_barcodes.txt")


@pytest.mark.filterwarnings("always")
def test_a_warning_is_one_line(run):
    np.save("two.npy", np.tile([[0.5, 1.5, 2], [3, 0.5, 1]], (20, 1)))
    (line,) = run("cluster two.npy -k 4 -q").err.splitlines()
    assert line.startswith("fastmvc: warning: FastMVC found 2 distinct clusters")


def test_ctrl_c_ends_quietly(monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(fastmvc.FastMVC, "fit", interrupt)
    assert main(["cluster", "a.npy", "-k", "3", "-q"]) == 130
    assert capsys.readouterr() == ("", "")


def test_a_closed_pipe_ends_quietly_and_keeps_the_model():
    reader, writer = os.pipe()
    os.close(reader)
    line = [sys.executable, "-m", "fastmvc", "cluster", "a.npy", "-k", "3", "-q", "--save", "m"]
    with os.fdopen(writer, "wb") as pipe:
        ended = subprocess.run(line, stdout=pipe, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (141, b"")
    assert fastmvc.load("m").view_names_ == ["a"]


def test_add_view_brings_new_samples_and_scores_by_id(run):
    table("a", 6, 0)[:80].to_csv("a.csv")
    table("b", 6, 1).assign(label=CLASSES)[:4:-1].to_csv("b.csv")
    run("cluster a.csv -k 3 --save m")
    out, err = run("add-view m b.csv --scaling center")
    expected = fastmvc.FastMVC(3, random_state=0, scaling={"a": "auto"})
    expected.fit(fastmvc.read_views("a.csv")).set_params(scaling="center")
    assert labels(out) == expected.add_view(fastmvc.read_views("b.csv")).labels_.tolist()
    assert [row[0] for row in rows(out)[1:]] == [*IDS[:80], *IDS[:79:-1]]
    assert "Scores on 85 labelled samples: accuracy 1.000" in err
    assert fastmvc.load("m").scaling_["b"] == "center"


def test_add_view_turns_a_file_to_fit_the_model(run):
    run("cluster a.npy -k 3 --save m")
    np.save("turned.npy", features(9).T)
    assert "90 x 9" in run("add-view m turned.npy").err


def test_a_failed_add_view_leaves_every_file(run, refused, monkeypatch):
    run("cluster a.npy -k 3 --save m -o l.csv")
    np.save("short.npy", features(6)[:50])
    before = Path("m").read_bytes(), Path("l.csv").stat().st_ino
    assert "--name" in refused("add-view m a.npy")
    assert "50 rows" in refused("add-view m short.npy")
    assert "overwrite the input" in refused("add-view m b.npy -o m")

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np.lib.format, "write_array", full_disk)
        assert "No space" in refused("add-view m b.npy -o l.csv")
    assert (Path("m").read_bytes(), Path("l.csv").stat().st_ino) == before
    assert not list(Path().glob(".*.tmp"))
    run("add-view m a.npy --name again")
    assert fastmvc.load("m").view_names_ == ["a", "again"]


def command(line, **streams):
    return subprocess.run([sys.executable, "-m", "fastmvc", *line.split()], **streams).returncode


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("stream", "status"), [("stdout", 1), ("stderr", None)])
def test_add_view_that_cannot_print_leaves_the_model(run, stream, status):
    run("cluster a.npy -k 3 --save m")
    before = Path("m").read_bytes()
    with Path("/dev/full").open("w") as full:
        ended = command("add-view m b.npy", **{stream: full})
    assert ended == status if status else ended != 0
    assert Path("m").read_bytes() == before


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="needs /dev/stdout")
def test_output_to_a_descriptor_appends_if_the_shell_does():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        assert command("cluster a.npy -k 3 -q -o /dev/stdout", stdout=log) == 0
    assert Path("log").read_text().startswith("earlier\nsample,cluster\n0,")


@pytest.mark.parametrize(("name", "separator"), [("l.TSV", "\t"), ("l.csv.gz", ","), ("l", ",")])
def test_the_output_is_what_its_suffix_says(run, name, separator):
    expected = labels(run("cluster a.csv -k 3").out)
    run(f"cluster a.csv -k 3 -o {name}")
    assert pd.read_csv(name, sep=separator)["cluster"].tolist() == expected


def test_pairing_by_position_is_said(run):
    np.save("y.npy", CLASSES)
    assert "by position" in run("cluster a.csv -k 3 --save m --truth y.npy").err
    assert "by position: no IDs in b" in run("add-view m b.npy").err
    assert "position" not in run("add-view m c.csv").err


def test_advice_about_the_truth_names_its_own_flag(refused):
    pd.DataFrame({"id": IDS, "u": [*"ab"] * 45, "v": [*"abc"] * 30}).to_csv("t.csv", index=False)
    assert "choose with --truth-column u" in refused("cluster a.csv -k 3 --truth t.csv")


def test_cicag_takes_no_later_view(run, refused):
    run("cluster a.npy -k 3 --method cicag --save m")
    assert "all its views at once" in refused("add-view m b.npy")


@pytest.mark.filterwarnings("ignore")
def test_two_add_views_at_once_lose_no_view(run):
    run("cluster a.npy -k 3 --save m")
    Path("link").symlink_to("m")
    lines = ["add-view m b.npy -q -o 1.csv", "add-view link c.npy -q -o 2.csv"]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(main, map(str.split, lines))) == [0, 0]
    assert sorted(fastmvc.load("m").view_names_) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("given", "matched"),
    [
        ("c.npy a.npy", ["c c name", "a a name"]),
        ("a2.npy b2.npy c2.npy", ["a2 a position", "b2 b position", "c2 c position"]),
        ("c2.npy", ["c2 c its columns"]),
        ("b.npy a2.npy c2.npy", ["b b name", "a2 a its columns", "c2 c its columns"]),
        ("b2.csv a2.csv c2.csv", ["b2 b its columns", "a2 a its columns", "c2 c its columns"]),
        ("b2.npy --name b", ["b2 b --name"]),
    ],
)
def test_predict_says_how_it_matched_the_views(run, given, matched):
    fitted = labels(run("cluster a.csv b.csv c.csv -k 3 --save m").out)
    for path in list(Path().glob("?.*")):
        os.link(path, path.with_stem(f"{path.stem}2"))
    out, err = run(f"predict m {given} --confidence")
    found = re.findall(r"Matched (.+) to the model's view (.+) by (.+)", err)
    assert [" ".join(match) for match in found] == matched
    assert np.equal(labels(out), fitted).mean() > 0.95


def test_predict_asks_where_it_cannot_tell(run, refused):
    fastmvc.FastMVC(3, random_state=0).fit([np.load("a.npy"), np.load("b.npy")]).save("m")
    assert "view 0 or 1: say which with --name" in refused("predict m a.npy")
    assert "columns of none" in refused("predict m c.npy")
    assert "expecting 6" in refused("predict m c.npy --name 0")
    assert "not one of the model's views" in refused("predict m a.npy --name x")
    assert "once for each view" in refused("predict m a.npy b.npy --name 0")
    assert "the model only 2" in refused("predict m a.npy b.npy c.npy")
    assert accuracy(CLASSES, labels(run("predict m b.npy --name 1").out)) == 1


def test_demo_fuses_to_more_than_any_view(run):
    out = run("demo").out
    alone = re.findall(r"alone +FastMVC +(\S+)", out)
    fused = dict(re.findall(r"fused +(\w+) +(\S+)", out))
    assert len(alone) == 4 and list(fused) == ["FastMVC", "CCMVCFSF", "CICAG"]
    assert float(fused["FastMVC"]) > max(map(float, alone))


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"fastmvc {fastmvc.__version__}\n"


@pytest.mark.parametrize(
    ("name", "k", "n_samples"), [("benchmark/MSRC-v5.mat", 7, 210), ("special/tcga_brca", 3, 220)]
)
def test_public_files(data_folder, capsys, name, k, n_samples):
    assert main(["cluster", str(data_folder / name), "-k", str(k)]) == 0
    out, err = capsys.readouterr()
    assert len(labels(out)) == n_samples
    assert float(re.search(r"accuracy ([\d.]+)", err)[1]) > 0.7


@pytest.fixture
def stored():
    """One view in each kind of storage, and the classes."""
    classes = np.arange(5000) % 3
    np.save("mapped.npy", features(40, 0, classes))
    np.save("turned.npy", features(30, 1, classes).T.copy())
    with pytest.importorskip("h5py").File("stored.h5", "w") as file:
        file["hdf"] = features(20, 2, classes)
    pytest.importorskip("zarr").save_array("chunked.zarr", features(10, 3, classes))
    sp.save_npz("sparse.npz", sp.csr_array(np.maximum(features(12, 4, classes), 0)))
    return "mapped.npy turned.npy stored.h5 chunked.zarr", classes


def test_chunks_on_disk_travel_without_their_values(stored):
    from fastmvc._input.rearranged import Rearranged

    views = list(fastmvc.read_views(*stored[0].split()).views.values())
    shuffled = Rearranged(views[0], False, np.append(-1, np.arange(4999)[::-1]))
    for view in [*views, views[0][100:, 1:-1], shuffled]:
        spans = [slice(0, 50), slice(50, 150)]
        sent = pickle.dumps(chunk_readers(view, spans))
        assert len(sent) < 5000
        np.testing.assert_array_equal(
            np.vstack([read() for read in pickle.loads(sent)]), view[:150]
        )
    assert chunk_readers(views[0] + 1, spans) is None


@pytest.fixture(scope="module")
def address():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with patch.dict(os.environ), distributed.LocalCluster(n_workers=2, **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("method", ["fastmvc", "cicag"])
def test_on_a_cluster_of_processes(address, run, stored, method):
    names, classes = stored
    flags = f"--scheduler {address} --confidence"
    out, err = run(f"cluster {names} sparse.npz -k 3 --method {method} --save m {flags}")
    assert "Dask: 2 worker(s)" in err
    assert accuracy(classes, labels(out)) == 1
    flags += " --outliers" * (method == "fastmvc")
    assert labels(run(f"predict m mapped.npy {flags}").out) == labels(out)


def test_add_view_on_a_cluster(address, run):
    run(f"cluster a.csv -k 3 --save m --scheduler {address}")
    table("b", 6, 1)[::-1].to_csv("b.csv")
    assert accuracy(CLASSES, labels(run(f"add-view m b.csv --scheduler {address}").out)) == 1


def test_add_rows_labels_the_earlier_samples_and_the_new(run, refused):
    table("a", 6, 0)[:60].to_csv("first.csv")
    table("a", 6, 0)[60:].to_csv("second.csv")
    before = labels(run("cluster first.csv -k 3 --save model").out)
    after = run("add-rows model second.csv").out
    assert [row[0] for row in rows(after)[1:]] == list(IDS)
    assert labels(after)[:60] == before and accuracy(CLASSES, labels(after)) == 1
    saved = Path("model").read_bytes()
    assert "such as 's60'" in refused("add-rows model second.csv")
    assert Path("model").read_bytes() == saved


def test_batches_come_from_a_file_a_column_or_a_name(run, refused):
    whole = frame(test_batches.VIEWS[1]).rename_axis("id").assign(site=test_batches.BATCH)
    whole[:600].to_csv("first.csv")
    whole[600:].to_csv("second.csv")
    whole["site"][::-1].to_csv("sites.csv")
    before = labels(run("cluster first.csv -k 4 --batch sites.csv --save model").out)
    assert labels(run("cluster first.csv -k 4 --batch-column site").out) == before
    assert (
        test_batches.ari(before + labels(run("predict model second.csv --batch-name c").out)) > 0.97
    )
    assert "batch has no name" in refused("add-rows model second.csv")
    assert test_batches.ari(labels(run("add-rows model second.csv --batch sites.csv").out)) > 0.97
    assert "FastMVC" in refused("cluster first.csv --method cicag --batch sites.csv")
    assert "would overwrite" in refused("cluster first.csv --batch sites.csv -o sites.csv")


@pytest.mark.parametrize("donors", [np.array(list("pq")), np.array([1, 2])])
def test_true_labels_are_not_taken_for_batches(run, refused, donors):
    columns = {"label": np.array(list("xyz"))[CLASSES], "donor": np.resize(donors, len(IDS))}
    sheet = pd.DataFrame(columns, pd.Index(IDS, name="id"))
    sheet.to_csv("sheet.csv")
    assert "--batch-column" in refused("cluster a.csv --batch sheet.csv")
    sheet.rename(columns={"donor": "Batch"}).to_csv("sheet.csv")
    assert "--batch are 'Batch'" in run("cluster a.csv --batch sheet.csv").err


def test_a_model_without_samples_only_predicts(run, refused):
    fitted = run("cluster a.csv -k 3 --save model --no-samples").out
    assert run("predict model a.csv").out == fitted
    for line in "add-view model b.csv", "add-rows model a.csv", "recluster model -k 2":
        assert "samples=False" in refused(line)


def test_a_closed_standard_output_is_no_failure(run, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert main(["cluster", "a.npy", "-k", "3", "-o", "labels.csv"]) == 0
    sys.stdout.close()
