"""Text tables and Parquet."""

import bz2
import gzip
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from fastmvc import read_views
from tests.files import only, read_labels

CLEAN = "sample,a,b,label\n007,1.5,2000.25,x\nNA,-0.5,3,y\nJosé,2.25,4,x\n=B2,7,1.125,y\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[1.5, 2000.25], [-0.5, 3], [2.25, 4], [7, 1.125]]
IDS = ["007", "NA", "José", "=B2"]


def noise(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns)).round(4)


def csv(*columns, header=None):
    rows = np.column_stack([np.asarray(column, object) for column in columns]).tolist()
    return "".join(",".join(map(str, row)) + "\n" for row in [header] * bool(header) + rows)


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": EUROPEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "mac line ends": CLEAN.replace("\n", "\r"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("2000", "2.000"),
    "thousands commas": CLEAN.replace("2000.25", '"2,000.25"'),
    "declared separator": "sep=;\n" + EUROPEAN,
    "spaces after commas": CLEAN.replace(",", ", "),
    "capitals": CLEAN.replace("sample,a,b,label", "SAMPLE,a,b,Label"),
    "title": "Results, first run\n\n" + CLEAN,
    "padded title": "Results,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "comment": "# made by a script\n" + CLEAN,
    "units": CLEAN.replace("label\n", "label\n,(mm),(kg),\n"),
    "empty rows": CLEAN.replace("\nNA", "\n\n,,,\nNA") + "\n,,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,10.25,2008.375,\n",
    "footer": CLEAN + "\nExported on Monday\n",
    "short header": CLEAN.removeprefix("sample,"),
    "groups above the header": "Details,Values,,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "a remark on each row": CLEAN.replace("\n", ",checked\n").replace("checked", "Remarks", 1),
    "a stray quotation mark": CLEAN.replace("\n", ',5" disk\n').replace('5" disk', "Medium", 1),
    "a line break in a cell": CLEAN.replace("\n", ',"a\nb"\n'),
    "typographic minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(write, content):
    dataset = read_views(write("view.CSV", content))
    view = dataset.views["view"]
    assert view.to_numpy().tolist() == VALUES
    assert view.index.tolist() == dataset.sample_ids.tolist() == IDS
    assert view.columns.tolist() == dataset.feature_names["view"].tolist() == ["a", "b"]
    assert dataset.labels.tolist() == ["x", "y", "x", "y"]


def test_columns_lined_up_with_spaces(write):
    view = only(read_views(write("view.txt", "  1.5   2000.25\n -0.5      3\n2.25 4\n7 1.125 \n")))
    assert view.to_numpy().tolist() == VALUES


def test_numeric_ids_in_a_label_file(write):
    path = write("labels.csv", "30,2\n10,1\n20,1\n")
    assert read_labels(path, [10, 20, 30], 3).tolist() == [1, 1, 2]
    dataset = read_views(write("a.csv", "id,u\n10,1.5\n20,2.5\n30,3.5\n"), path)
    assert (list(dataset.views), dataset.labels.tolist()) == (["a"], [1, 1, 2])


def test_gzip(write):
    path = write("view.tsv.gz", gzip.compress(CLEAN.replace(",", "\t").encode()))
    assert read_views(path).views["view"].to_numpy().tolist() == VALUES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "#DIV/0!"), "row 4, column 'a': '#DIV/0!' is not a number"),
        (CLEAN[:-9], r"row 5 has 2 field\(s\).*cut short"),
        (CLEAN.replace("-0.5", "(0.5)"), r"row 3, column 'a': '\(0.5\)' is not a number"),
        ("id,a,b\nx,ND,1\ny,ND,2\nz,0.5,3\n", "row 2, column 'a': 'ND' is not a number"),
        ("id\tbits\tn\nx\t0,1,1,0\t1\ny\t1,1,0,0\t2\n", "column 'bits'.*each cell one number"),
        ('id,year,emb\nx,2020,"[0.5, 1, 2, 3]"\ny,2021,"[1, 2, 3, 4]"\n', "column 'emb'"),
        ("lipid,903,17,455\np1,0.5,1.5,2\np2,3.5,1,2\n", "may be a header or a sample"),
        ("mouse,u\np,1.5\nq,2.5\np,3\nq,4\n", "duplicate sample IDs.*--id-column"),
        ("u,v\n" + "1.5,ND\n" * 50 + "2.5,3\n" * 5, "row 2, column 'v': 'ND' is not a number"),
        ("protein,u\n" + "".join(f"{n * 7 % 31},0.5\n" for n in range(12)), "--id-column first"),
        ("2019,2020,2021\n0.5,1.5,0.25\n3.5,1,2\n", "may be a header or a sample"),
        (CLEAN.replace("José", "007"), "'view' has duplicate sample IDs: '007'"),
        (CLEAN.replace("José", ""), "sample 3 has an empty ID"),
        ("id\ta\nx\t1,234\ny\t5,678\n", "'1,234' may have a decimal mark.*--decimal"),
        ("sample,a,b\n", "no rows of data"),
        ("\n\n", "empty"),
        ("1 1:0.5 2:0.25\n2 1:1.5 2:3\n", "load_svmlight_file"),
        ('[{"a": 1.5}]', "JSON is not read"),
        ("1,2,3\n5,1,4\n7,7,0\n", "may be a header or a sample.*--no-header"),
    ],
)
def test_a_bad_table_names_the_cause(write, content, message):
    with pytest.raises(ValueError, match=message):
        read_views(write("view.csv", content))


def test_options_settle_what_is_ambiguous(write):
    path = write("a.tsv", "id\ta\nx\t1,234\ny\t5,678\n")
    assert only(read_views(path, decimal=","))["a"].tolist() == [1.234, 5.678]
    assert only(read_views(path, decimal="."))["a"].tolist() == [1234, 5678]
    path = write("b.csv", "1,2,3\n5,1,4\n7,7,0\n")
    assert only(read_views(path, header=True)).to_numpy().tolist() == [[5, 1, 4], [7, 7, 0]]
    assert only(read_views(path, header=False)).shape == (3, 3)
    path = write("c.csv", CLEAN.replace("label", "remark"))
    assert read_views(path, label_column="remark").labels.tolist() == ["x", "y", "x", "y"]
    assert only(read_views(path, variables=["b"])).columns.tolist() == ["b"]
    with pytest.raises(ValueError, match=r"--label-column remarc.* names nothing"):
        read_views(write("d.csv", CLEAN), label_column="remarc")


@pytest.mark.parametrize("late", ["NA", "n/a", "", "nan"])
def test_a_missing_cell_far_down(write, late):
    values = noise(5000, 2).astype(object)
    values[4000, 1] = late
    view = only(read_views(write("view.csv", csv(values, header=["a", "b"]))))
    assert np.argwhere(view.isna()).tolist() == [[4000, 1]]


def test_grouped_thousands_far_down_are_not_fractions(write):
    path = write("view.csv", "a;b\n" + "0,5;1,5\n" * 9000 + "1.234;2\n")
    assert only(read_views(path)).iloc[-1].tolist() == [1234, 2]


def test_views_and_labels_are_matched_by_id(write, tmp_path):
    write("a.csv", "id,u\nx,1.5\ny,2.5\n")
    write("b.csv", "id,v\nz,30.5\nx,10.5\n")
    write("labels.csv", "id,kind\nz,3\nq,9\nx,1\n")
    dataset = read_views(tmp_path)
    assert dataset.sample_ids.tolist() == ["x", "y", "z"]
    assert_array_equal(dataset.views["a"]["u"], [1.5, 2.5, np.nan])
    assert_array_equal(dataset.views["b"]["v"], [10.5, np.nan, 30.5])
    assert dataset.labels.tolist() == [1, None, 3]
    assert [file.name for file in dataset.files] == ["a.csv", "b.csv", "labels.csv"]


@pytest.mark.parametrize(
    ("others", "message"),
    [
        (["id,u\np,1.5\nq,2.5\n"], "no overlap"),
        (["id,v\ny,1.5\nx,2.5\n", "w\n1.5\n2.5\n"], "'1' has no sample IDs"),
        (["id,v\ny,1.5\nx,2.5\n", "label\na\nb\n"], "give the labels an ID column"),
        (["id,v,label\nx,1.5,a\ny,2.5,b\n", "id,label\nx,b\ny,b\n"], "disagree about sample 1"),
    ],
)
def test_rows_that_cannot_be_matched(write, others, message):
    paths = [write(f"{number}.csv", content) for number, content in enumerate(others)]
    with pytest.raises(ValueError, match=message):
        read_views(write("a.csv", "id,u\nx,1.5\ny,2.5\n"), *paths)


def test_row_numbers_of_pandas_and_of_r_are_not_matched(write):
    paths = [
        write(f"{base}.csv", csv(np.arange(5) + base, noise(5, 1), header=["", f"u{base}"]))
        for base in (0, 1)
    ]
    with pytest.raises(ValueError, match="numbered from 0"):
        read_views(*paths)


def test_row_numbers_give_way_to_named_ids(write):
    dataset = read_views(write("a.csv", ",PatientID,u\n0,17,1.5\n1,4,2.5\n"))
    assert dataset.sample_ids.tolist() == ["17", "4"]
    assert only(dataset).columns.tolist() == ["u"]


def test_numeric_ids_without_a_name(write):
    ids, values = np.random.default_rng(0).permutation(900)[:20] + 100, noise(20, 3)
    first = write("a.csv", csv(ids, values))
    with pytest.raises(ValueError, match="--id-column first"):
        read_views(first)
    assert only(read_views(first, id_column="none")).shape == (20, 4)
    assert_array_equal(only(read_views(first, id_column="first")), values)
    second = write("b.csv", csv(ids[::-1], values[::-1, :2]))
    dataset = read_views(first, second, id_column="first")
    assert_array_equal(dataset.sample_ids, ids.astype(str))
    assert_array_equal(dataset.views["b"], values[:, :2])


@pytest.mark.parametrize("values", [noise(20, 3), np.arange(60).reshape(20, 3) % 7])
def test_a_feature_that_could_be_ids_is_never_taken_for_them(write, values):
    rng = np.random.default_rng(0)
    paths = [
        write(f"{name}.csv", csv(rng.permutation(20) + 1, values, header=["rank", *name]))
        for name in ("abc", "def")
    ]
    with pytest.raises(ValueError, match=r"--id-column first.*--id-column none"):
        read_views(*paths)
    assert_array_equal(read_views(*paths, id_column="none").views["def"][[*"def"]], values)


def test_a_feature_of_few_values_in_two_views_stays_in_both(write):
    sex = np.arange(20) % 2
    paths = [write(f"{n}.csv", csv(noise(20, 2), sex, header=[*n, "sex"])) for n in ("ab", "cd")]
    dataset = read_views(*paths)
    assert dataset.labels is None
    assert_array_equal(dataset.views["cd"]["sex"], sex)


def test_a_file_of_one_column_of_codes_needs_a_choice(write):
    paths = write("a.csv", csv(noise(20, 2))), write("b.csv", csv(np.arange(20) % 2, header=["u"]))
    with pytest.raises(ValueError, match=r"--label-column b.*--label-column none"):
        read_views(*paths)
    assert read_views(*paths, label_column="b").labels.tolist() == [0, 1] * 10
    assert list(read_views(*paths, label_column="none").views) == ["a", "b"]


def test_numeric_labels_without_a_name(write):
    labels, values = np.arange(20) % 3, noise(20, 3)
    first = write("a.csv", csv(values, labels))
    with pytest.raises(ValueError, match="--label-column last"):
        read_views(first)
    for dataset in (
        read_views(first, label_column="last"),
        read_views(write("a.txt", csv(values, labels, header=[0, 1, 2, 0]))),
    ):
        assert_array_equal(next(iter(dataset.views.values())), values)
        assert_array_equal(dataset.labels, labels)


def test_coordinates_are_not_labels(write):
    dataset = read_views(write("a.csv", "x,y\n1,1\n4,2\n4,1\n2,2\n"))
    assert dataset.labels is None
    assert only(dataset)["y"].tolist() == [1, 2, 1, 2]


def test_features_in_rows_are_told_by_shared_names(write):
    first = write("a.csv", ",p,q,r\ng1,1,2,3\ng2,4,5,6\n")
    second = write("b.csv", '"r","p","q"\n"m1",9,7,8\n')
    dataset = read_views(first, second)
    assert dataset.sample_ids.tolist() == ["p", "q", "r"]
    assert dataset.views["a"].to_dict("list") == {"g1": [1, 2, 3], "g2": [4, 5, 6]}
    assert dataset.views["b"]["m1"].tolist() == [7, 8, 9]
    assert only(read_views(first)).shape == (2, 3)
    for hint in {"n_samples": 3}, {"known_ids": ["q", "p"]}, {"samples_in": "columns"}:
        assert only(read_views(first, **hint)).shape == (3, 2)
    with pytest.raises(ValueError, match="--samples-in"):
        read_views(first, write("c.csv", first.read_text()))


def test_tables_with_the_same_features_and_other_ids_are_not_turned(write):
    first = write("a.csv", ",u,v\np,1.5,2\nq,3,4\n")
    with pytest.raises(ValueError, match=r"no overlap.*--samples-in"):
        read_views(first, write("b.csv", ",u,v\nP,1.5,2\nQ,3,4\n"))


def test_one_column_with_decimal_commas(write):
    assert only(read_views(write("a.csv", "u\n1,5\n-2,25\n3\n4,5\n")))["u"].tolist() == [
        1.5,
        -2.25,
        3,
        4.5,
    ]


def test_a_row_of_labels(write):
    dataset = read_views(write("a.csv", "gene,p,q,r,s\ng1,1.5,2,3,4\nlabel,1,2,1,2\n"))
    assert only(dataset).to_dict("list") == {"g1": [1.5, 2, 3, 4]}
    assert dataset.labels.tolist() == [1, 2, 1, 2]


def test_a_row_of_separators_is_an_absent_sample_only_where_it_keeps_the_files_in_step(write):
    gapped = write("a.csv", "u,v\n1.5,2\n,\n3.5,4\n")
    longer = read_views(gapped, write("b.csv", "w\n1.5\n2.5\n3.5\n"))
    assert_array_equal(longer.views["a"]["u"], [1.5, np.nan, 3.5])
    shorter = read_views(gapped, write("b.csv", "w\n1.5\n3.5\n"))
    assert shorter.views["a"]["u"].tolist() == [1.5, 3.5]
    assert len(only(read_views(write("c.csv", "u,v\n1.5,2\nNA,NA\n3.5,4\n")))) == 3


@pytest.mark.parametrize("content", ["id,u,v\ns9,1.5,2\n", "u,v\n1.5,2\n", "1.5,2\n", "s9,1.5,2\n"])
def test_a_single_row(write, content):
    assert only(read_views(write("a.csv", content))).to_numpy().tolist() == [[1.5, 2]]


def test_tables_without_ids_have_a_default_index(write):
    dataset = read_views(write("a.csv", csv(noise(4, 2))))
    assert dataset.sample_ids is None
    assert isinstance(only(dataset).index, pd.RangeIndex)


def test_a_label_file_is_never_a_view(write, tmp_path):
    write("view.csv", "id,u\nx,1.5\ny,2.5\n")
    write("metadata.csv", "id,age,sex,subtype\ny,40.5,f,B\nx,31,m,A\n")
    dataset = read_views(tmp_path)
    assert list(dataset.views) == ["view"]
    assert dataset.labels.tolist() == ["A", "B"]
    assert read_views(tmp_path, label_column="sex").labels.tolist() == ["m", "f"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("sample,kind\nc,B cells\n007,T cells\nb,T cells\n", ["T cells", "T cells", "B cells"]),
        ("c,2\n007,1\nb,1\n", [1, 1, 2]),
        ("c,u\n007,v\nb,u\n", ["v", "u", "u"]),
        ("id,kind\nc,2\n007,NA\n", [None, None, 2]),
        ('"","x"\n"1",5\n"2",5\n"3",7\n', [5, 5, 7]),
        ("5\n5\n7\n", [5, 5, 7]),
        ("1.0e+00\n1.0e+00\n2.0e+00\n", [1, 1, 2]),
        ("type 1\ntype 2\ntype 1\n", ["type 1", "type 2", "type 1"]),
        ("diet\nfish\nsun\nfish\n", ["fish", "sun", "fish"]),
        ("fish\nsun\nfish\n", ["fish", "sun", "fish"]),
        ("label\nsain\nlésé\nle\u0301se\u0301\n", ["sain", "lésé", "lésé"]),
        ("label\nT\xa0cell\nT cell\nB\n", ["T cell", "T cell", "B"]),
        ("5,5,7\n", [5, 5, 7]),
        ("diet,\nsun,\nfish,\nfish,\n", ["sun", "fish", "fish"]),
        ("a,b\n0,1\n1,0\n1,0\n", [1, 0, 0]),
    ],
)
def test_read_labels(write, content, expected):
    assert read_labels(write("a.csv", content), ["007", "b", "c"], 3).tolist() == expected


def test_read_labels_refuses_what_does_not_fit(write):
    with pytest.raises(ValueError, match="3 labels for 4 samples"):
        read_labels(write("a.csv", "1\n1\n2\n"), None, 4)
    with pytest.raises(ValueError, match="no overlap"):
        read_labels(write("a.csv", "id,label\np,1\nq,2\n"), ["x", "y"], 2)


def test_parquet_keeps_the_index_of_pandas(tmp_path):
    frame = pd.DataFrame(VALUES, IDS, ["a", "b"], np.float32).assign(
        label=pd.Categorical("xyxy"[i] for i in range(4))
    )
    frame.to_parquet(tmp_path / "view.parquet")
    dataset = read_views(tmp_path / "view.parquet")
    pd.testing.assert_frame_equal(only(dataset), frame[["a", "b"]])
    assert dataset.labels.tolist() == ["x", "y", "x", "y"]
    frame.reset_index(drop=True).to_parquet(tmp_path / "view.parquet")
    assert read_views(tmp_path / "view.parquet").sample_ids is None


def test_parquet_lists_are_views(tmp_path):
    path = tmp_path / "items.parquet"
    image = pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2))
    pq.write_table(
        pa.table({"id": [7, 5], "image": image, "text": [None, [5.0]], "url": ["a", "b"]}), path
    )
    dataset = read_views(path)
    assert dataset.sample_ids.tolist() == ["7", "5"]
    assert_array_equal(dataset.views["image"], np.float32([[1, 2], [3, 4]]), strict=False)
    assert_array_equal(dataset.views["text"], [[np.nan], [5]])
    pq.write_table(pa.table({"image": image}), path)
    assert_array_equal(only(read_views(path)), [[1, 2], [3, 4]])
    pq.write_table(pa.table({"tokens": [[1], [2, 3]]}), path)
    with pytest.raises(ValueError, match="'tokens', which is not lists of numbers of one length"):
        read_views(path)


@given(
    values=arrays(
        float, st.tuples(st.integers(1, 6), st.integers(1, 5)), elements=st.floats(-1e9, 1e9)
    ),
    ids=st.lists(
        st.text('a0é=,;" ', min_size=1, max_size=5).map(str.strip).filter(bool),
        min_size=6,
        max_size=6,
        unique=True,
    ),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n"]),
)
def test_what_pandas_writes_comes_back(tmp_path_factory, values, ids, separator, line_end):
    path = tmp_path_factory.mktemp("table") / "view.csv"
    frame = pd.DataFrame(values, pd.Index(ids[: len(values)], name="sample")).add_prefix("f")
    frame.to_csv(
        path, sep=separator, decimal="," if separator == ";" else ".", lineterminator=line_end
    )
    view = only(read_views(path))
    assert view.index.tolist() == frame.index.tolist()
    assert_array_equal(view, values)


@given(st.lists(st.lists(st.integers(1, 8), unique=True), min_size=2, max_size=3))
def test_every_value_stays_with_its_id(tmp_path_factory, subsets):
    folder = tmp_path_factory.mktemp("views")
    for view, subset in enumerate(subsets):
        members = np.array([*subset, 0])
        (folder / f"v{view}.csv").write_text(
            csv([f"s{n}" for n in members], members + 0.5, header=["id", "u"])
        )
    dataset = read_views(folder)
    samples = np.array([int(name[1:]) for name in dataset.sample_ids])
    for view, subset in zip(dataset.views.values(), subsets, strict=True):
        assert_array_equal(
            view["u"], np.where(np.isin(samples, [*subset, 0]), samples + 0.5, np.nan)
        )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["ΔlacZ", "IL1β", "Ø", "µ", "样本", "Ã"])
def test_names_in_any_script_come_back(write, name, encoding):
    ids = [f"wt{n}" if n % 7 else f"{name}{n}" for n in range(1, 60)]
    content = csv(ids, noise(59, 2), header=["sample", "u", "v"]).encode(encoding)
    assert read_views(write("a.csv", content)).sample_ids.tolist() == ids


LONG = csv([f"s{n}" for n in range(60)], noise(60, 2), header=["id", "u", "v"])


@pytest.mark.parametrize(
    ("content", "last"),
    [
        (LONG + "José,1,2\n", ["José", 1, 2]),
        ((LONG + "José,1,2\n").encode("cp1252"), ["José", 1, 2]),
        (LONG + "z,1,2\nTotal,5,6\n", ["z", 1, 2]),
        (LONG + "z,1,2\n,,\n\n", ["z", 1, 2]),
        (LONG + "z,1,2\n,,\nExported on Monday,,\n", ["z", 1, 2]),
        (LONG + '# a comment\nz,"1,000.5",2\n', ["z", 1000.5, 2]),
        (LONG + "NA,NA,\n", ["NA", np.nan, np.nan]),
        (LONG + "z,1,\n", ["z", 1, np.nan]),
        (LONG + "\nz,NA,2\n\n", ["z", np.nan, 2]),
        (LONG.replace(",", ", ") + "z , 1, 2\n", ["z", 1, 2]),
    ],
)
def test_a_row_far_down_that_is_unlike_the_first(write, content, last):
    view = only(read_views(write("a.csv", content)))
    assert view.index.tolist() == [*(f"s{n}" for n in range(60)), last[0]]
    assert_array_equal(view, [*noise(60, 2), last[1:]])


@pytest.mark.parametrize("row", ["z,1", "z,1,2,3", "z"])
def test_an_uneven_row_far_down(write, row):
    with pytest.raises(ValueError, match="row 62 has"):
        read_views(write("a.csv", f"{LONG}{row}\ny,1,2\n"))


def test_a_text_column_is_left_out_and_named(write):
    dataset = read_views(
        write("a.csv", "u,site,note,day\n1.5,A,,01.02.2024\n2.5,A,late,03.02.2024\n")
    )
    assert only(dataset).columns.tolist() == ["u"]
    assert dataset.labels is dataset.sample_ids is None
    assert "a.csv: left out the column(s) 'site', 'note', 'day'." in dataset.notes


def test_ids_need_not_come_first(write):
    first = write("a.csv", "u,mouse\n1.5,ada\n2.5,bo\n")
    second = write("b.csv", "day,v,sample\nMon,20.5,bo\nTue,10.5,ada\n")
    assert read_views(first, second).views["b"]["v"].to_dict() == {"ada": 10.5, "bo": 20.5}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(noise(6, 4), np.arange(6) / 4),
        pd.DataFrame(
            noise(6, 4), pd.Index([*"pqrstu"], name="id"), pd.MultiIndex.from_product([[*"ab"]] * 2)
        ),
    ],
)
def test_other_indexes_and_headers_of_pandas(write, frame):
    view = only(read_views(write("a.csv", frame.to_csv())))
    assert view.index.tolist() == [*map(str, frame.index)]
    assert_array_equal(view, frame)


def test_a_first_row_of_missing_numbers_is_no_header(write):
    assert_array_equal(only(read_views(write("a.csv", "NA,NA\n1.5,2\n"))), [[np.nan] * 2, [1.5, 2]])


def test_an_empty_column_of_labels_is_no_feature(write):
    dataset = read_views(write("a.csv", "id,u,v,label\nx,1.5,,\ny,2.5,,\n"))
    assert (only(dataset).columns.tolist(), dataset.labels) == (["u", "v"], None)


def test_a_list_of_numeric_ids(write):
    dataset = read_views(write("a.csv", "u\n1.5\n2.5\n"), write("ids.txt", "104\n101\n"))
    assert (list(dataset.views), dataset.sample_ids.tolist()) == (["a"], ["104", "101"])


def test_pairing_by_position_is_said(write):
    named = write("a.csv", "id,u\nx,1.5\ny,2.5\n")
    for content in "id,v\n,1.5\n,2.5\n", "v\n1.5\n2.5\n":
        notes = read_views(named, write("b.csv", content)).notes
        assert "Rows are paired by position: no IDs in b." in notes
    assert "position" not in str(read_views(named, write("b.csv", "id,v\nx,1\ny,2\n")).notes)


def test_only_a_column_that_can_be_classes_is_taken_for_labels(write):
    view = write("a.csv", "id,u\nx,1.5\ny,2.5\nz,3\n")
    sheet = write("metadata.csv", "study,run,arm\nS,z,B\nS,y,A\nS,x,A\n")
    assert read_views(view, sheet).labels.tolist() == ["A", "A", "B"]
    sheet = write("metadata.csv", "id,sex,arm\nz,f,B\ny,f,A\nx,m,A\n")
    dataset = read_views(view, sheet)
    assert dataset.labels is None
    assert "any of sex, arm may be labels" in str(dataset.notes)
    with pytest.raises(ValueError, match="--label-column sex"):
        read_labels(sheet, ["x", "y", "z"], 3)


@pytest.mark.parametrize("titles", [("sample", "feature"), ("mouse", "analyte")])
def test_the_advice_for_a_long_table_works(tmp_path, titles):
    wide = pd.DataFrame(noise(4, 6), [*"pqrs"], [*"abcdef"])
    long = wide.rename_axis(index=titles[0], columns=titles[1]).stack().rename("value")
    long.reset_index().assign(assay="rna").to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match="long table") as refusal:
        read_views(tmp_path / "a.csv")
    options = dict(re.findall(r"(\w+)='(\w+)'", str(refusal.value)))
    pd.read_csv(tmp_path / "a.csv").pivot_table(**options).to_csv(tmp_path / "a.csv")
    assert_array_equal(only(read_views(tmp_path / "a.csv")), wide)


NAMED = pd.DataFrame(noise(12, 3), pd.Index([f"m{n}x" for n in range(12)], name="sample"), [*"abc"])


@pytest.mark.parametrize("column", [{"species": "mouse"}, {"label": 1}, {"target": range(12)}])
def test_a_column_that_makes_no_classes_is_not_the_labels(write, column):
    path = write("a.csv", NAMED.assign(**column).to_csv())
    assert read_views(path).labels is None
    assert len(read_views(path, label_column=next(iter(column))).labels) == 12
    path = write("a.csv", NAMED.assign(**column, subtype=[*"uv"] * 6).to_csv())
    assert read_views(path).labels.tolist() == [*"uv"] * 6


@pytest.mark.parametrize(
    "ids", [[str(2**60 + n) for n in range(12)], [f"1.{n + 1}" for n in range(12)]]
)
def test_a_first_column_of_patients_stays_as_typed(write, ids):
    dataset = read_views(write("a.csv", NAMED.set_axis(ids).to_csv(index_label="patient")))
    assert (dataset.sample_ids.tolist(), only(dataset).shape) == (ids, (12, 3))
    with pytest.raises(ValueError, match="duplicate sample IDs"):
        read_views(write("a.csv", NAMED.set_axis(ids[:6] * 2).to_csv(index_label="patient")))


@pytest.mark.parametrize(
    ("name", "pack"),
    [("a.csv", gzip.compress), ("a.bgz", gzip.compress), ("a.csv", bz2.compress)]
    + [(name, bytes) for name in ("a.csv.gz", "a.xlsx", "a.mat")],
)
def test_the_first_bytes_count_for_more_than_the_suffix(write, name, pack):
    assert only(read_views(write(name, pack(CLEAN.encode())))).to_numpy().tolist() == VALUES


def test_rows_of_statistics_are_no_samples(write):
    path = write("a.csv", f"{LONG}Mean,1,2\nSD,3,4\n")
    dataset = read_views(path)
    assert_array_equal(only(dataset), noise(60, 2))
    assert "a.csv: skipped 2 line(s) of titles, units or totals." in dataset.notes


def test_a_category_with_a_number_among_its_names_is_left_out(write):
    path = write("a.csv", NAMED.assign(stage=["I", "II", "3"] * 4).to_csv())
    assert_array_equal(only(read_views(path)), NAMED)


@pytest.mark.parametrize(("title", "cell"), [("age", ">89"), ("Age (y)", "?"), ("rooms", "5+")])
def test_a_column_that_may_be_meant_as_text_is_left_out_and_its_cell_named(write, title, cell):
    path = write("a.csv", NAMED.assign(**{title: [*range(11), cell]}).to_csv())
    with pytest.warns(UserWarning, match=re.escape(f"row 13, column {title!r}: {cell!r} is not")):
        assert_array_equal(only(read_views(path)), NAMED)
    for asking in {"variables": [title]}, {"known_features": ["a", title]}:
        with pytest.raises(ValueError, match="is not a number"):
            read_views(path, **asking)


@pytest.mark.parametrize("asking", ["variables", "known_features"])
def test_only_the_columns_that_are_asked_for_must_be_numbers(write, asking):
    path = write("a.csv", NAMED.assign(dose=[*range(11), "l2"]).to_csv())
    assert_array_equal(only(read_views(path, **{asking: [*"abc"]})), NAMED)
    with pytest.raises(ValueError, match=r"'l2' is not a number.*--variables"):
        read_views(path.rename(path.with_name("clinical.csv")))


def test_numbered_features_do_not_turn_a_table_of_numbered_samples(write):
    path = write("a.csv", "id,u,v\n3,1.5,2\n1,2.5,4\n")
    assert read_views(path, known_features=[*"0123"]).sample_ids.tolist() == ["3", "1"]


def test_the_decimal_mark_of_a_column_that_was_not_chosen_does_not_matter(write):
    path = write("a.tsv", "id\tcost\tu\nx\t1,234\t1\ny\t5,678\t2\n")
    assert only(read_views(path, variables=["u"]))["u"].tolist() == [1, 2]


@pytest.mark.parametrize("titles", ["Unnamed: 0.1,Unnamed: 0", "level_0,index", ",X"])
def test_row_numbers_that_were_saved_twice_are_no_feature(write, titles):
    content = csv(range(1, 13), range(1, 13), NAMED, header=[titles, *"abc"])
    assert_array_equal(only(read_views(write("a.csv", content))), NAMED)


@pytest.mark.parametrize("title", ["mouse", "Unnamed: 0"])
def test_tables_are_paired_by_their_names_and_not_by_row_numbers(write, title):
    first = write("a.csv", NAMED.reset_index(names=title).to_csv())
    second = write("b.csv", NAMED[::-1].add_prefix("f").reset_index(names=title).to_csv())
    dataset = read_views(first, second)
    assert dataset.sample_ids.tolist() == NAMED.index.tolist()
    assert_array_equal(dataset.views["b"], NAMED)


def test_another_column_does_not_stop_the_labels(write):
    path = write("a.tsv", "id\tcost\tlabel\nx\t1,234\tu\ny\t5,678\t[Not Available]\n")
    assert read_labels(path, ["x", "y"], 2).tolist() == ["u", None]


def test_a_wide_table_whose_first_rows_stand_for_the_rest(write):
    frame = pd.DataFrame(noise(14, 3500), [f"s{n}" for n in range(14)]).add_prefix("f")
    frame.iloc[13, 7] = np.nan
    view = only(read_views(write("a.csv", "A title\n\n" + frame.to_csv(index_label="id"))))
    pd.testing.assert_frame_equal(view, frame)


def test_a_long_table_with_replicates_is_refused(write):
    rows = [(sample, gene, 1.5) for gene in "abcd" for sample in "pqrr"]
    with pytest.raises(ValueError, match="index='sample', columns='gene'"):
        read_views(write("a.csv", csv(rows, header=["sample", "gene", "value"])))


def test_a_list_of_ids_is_no_labels(write):
    with pytest.raises(ValueError, match="found no column titled 'label'"):
        read_labels(write("a.csv", NAMED[[]].assign(label=None).to_csv()), NAMED.index, 12)
