"""Parquet in its many forms, workbooks, and R's files."""

import datetime
import decimal
import gzip
import struct
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from fastmvc import read_views
from tests.files import assert_views, only

A = np.random.default_rng(0).normal(size=(12, 3)).round(3)
IDS = [f"s{number}" for number in range(12)]
FRAME = pd.DataFrame(A, columns=[*"abc"])
CLASSES = ["u", "v", "NA"] * 4


@pytest.mark.parametrize("name", ["part.{}", "chunk{}", "train-{:05}-of-00012"])
def test_parquet_parts_are_read_in_the_order_of_their_numbers(tmp_path, name):
    for row in range(12):
        FRAME[row : row + 1].to_parquet(tmp_path / f"{name.format(row)}.parquet", index=False)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "README.md").write_text("Twelve parts")
    assert_views(read_views(tmp_path), A)


@pytest.mark.parametrize("name", ["data_{}.parquet", "{}.parquet", "part-0000{}-ab12-c000.csv"])
def test_parts_are_not_taken_for_views(tmp_path, name):
    (folder := tmp_path / "out").mkdir()
    for part in range(2):
        save = pd.DataFrame.to_csv if name.endswith("csv") else pd.DataFrame.to_parquet
        save(FRAME[6 * part : 6 * part + 6], folder / name.format(part), index=False)
    with pytest.raises(ValueError, match=r"parts of one table.*NAME\.parquet"):
        read_views(folder)
    if name.endswith("parquet"):
        assert_views(read_views(folder.rename(tmp_path / "a.parquet")), A)


def test_parquet_partitions_are_paired_only_by_id(tmp_path):
    frame, parted = FRAME.assign(year=[2021, 2020] * 6), tmp_path / "a.parquet"
    frame.reset_index(drop=True).to_parquet(parted, partition_cols=["year"], index=False)
    np.save(tmp_path / "b.npy", A)
    assert only(read_views(parted)).columns.tolist() == [*"abc"]
    with pytest.raises(ValueError, match="partitions regroup the rows"):
        read_views(parted, tmp_path / "b.npy")
    frame.set_axis(IDS).to_parquet(tmp_path / "c", partition_cols=["year"])
    FRAME.set_axis(IDS).add_prefix("other").to_csv(tmp_path / "d.csv")
    assert_views(read_views(tmp_path / "d.csv", tmp_path / "c"), A, A)


def test_partitions_without_keys_regroup_the_rows_too(tmp_path):
    for year, rows in ("2020", FRAME[::2]), ("2021", FRAME[1::2]):
        (folder := tmp_path / "a.parquet" / year).mkdir(parents=True)
        rows.to_parquet(folder / "part-0.parquet", index=False)
    np.save(tmp_path / "b.npy", A)
    with pytest.raises(ValueError, match="partitions regroup the rows"):
        read_views(tmp_path)


def test_the_keys_of_partitions_may_be_the_labels(tmp_path):
    frame = FRAME.set_axis(IDS).assign(label=["T cell", "B/NK"] * 6, year=2020)
    frame.to_parquet(tmp_path / "a", partition_cols=["year", "label"])
    dataset = read_views(tmp_path / "a")
    assert dataset.labels.tolist() == frame["label"][dataset.sample_ids].tolist()
    assert_views(dataset, frame.loc[dataset.sample_ids, [*"abc"]])


def test_parquet_ids_that_are_missing_or_decimals(tmp_path):
    FRAME.set_axis([*IDS[:-1], None]).to_parquet(tmp_path / "a.parq")
    with pytest.raises(ValueError, match="sample 12 has an empty ID"):
        read_views(tmp_path / "a.parq")
    ids = [str(2**60 + n) for n in range(12)]
    FRAME.assign(id=[*map(decimal.Decimal, ids)]).to_parquet(tmp_path / "a.parq")
    assert read_views(tmp_path / "a.parq").sample_ids.tolist() == ids


INDEXES = {
    "floats": pd.Index(np.arange(12) / 4, name="time"),
    "a range": pd.RangeIndex(5, 17),
    "large integers": pd.Index(np.arange(12) + 2**60),
    "periods": pd.period_range("2020-01", periods=12, freq="M"),
    "times": pd.date_range("2020-01-01", periods=12, freq="h", tz="UTC", unit="s"),
    "durations": pd.to_timedelta(np.arange(12), "s"),
    "categories": pd.CategoricalIndex(IDS, name="mouse"),
    "two levels": pd.MultiIndex.from_product([[1, 2, 3], [0.5, 1, 2, 4]], names=["site", "dose"]),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_any_index_of_pandas_is_ids_and_never_a_feature(tmp_path, index):
    FRAME.set_axis(index).to_parquet(tmp_path / "a.parquet")
    FRAME.set_axis(index).add_prefix("other")[::-1].to_parquet(tmp_path / "b.parquet")
    assert_views(read_views(tmp_path), A, A)
    assert_views(read_views(tmp_path / "a.parquet", id_column="none"), A)


def test_arrow_types(tmp_path):
    ids = [uuid.UUID(int=number) for number in range(12)]
    columns = {
        "id": pa.array([value.bytes for value in ids], pa.uuid()),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(A),
        "tokens": [[1] * n for n in range(12)],
        "picture": [b"\xff\xd8"] * 12,
        "place": [{"x": 1}] * 12,
        "day": [datetime.date(2020, 1, 1), None] * 6,
        "price": [decimal.Decimal("1.25"), None] * 6,
        "sold": [True, None] * 6,
        "label": pa.array([None, *CLASSES[1:]]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    dataset = read_views(tmp_path / "a.parquet")
    assert_views(dataset, A)
    assert dataset.sample_ids.tolist() == [*map(str, ids)]
    assert dataset.labels.tolist() == [None, *CLASSES[1:]]
    chosen = read_views(tmp_path / "a.parquet", variables=["price", "sold"])
    assert_views(chosen, [[1.25, 1], [np.nan, np.nan]] * 6)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_each_sheet_of_a_workbook_is_a_table(tmp_path):
    rows = [[100 + n, *row] for n, row in enumerate(A.tolist())]
    path = workbook(
        tmp_path / "study.xlsx",
        Notes=[["Version", 3], ["By", "me"]],
        rna=[["Results of May"], [], ["SampleID", *"abc"], *rows],
        protein=[[None, "id", *"def"], *([None, *row] for row in rows[::-1])],
        groups=[["id", "label"], *([100 + n, n % 2] for n in range(12))],
        hidden=[["id", "u"], [1, 2.5]],
    )
    dataset = read_views(path)
    assert_views(dataset, A, A)
    assert list(dataset.views) == ["rna", "protein"]
    assert (dataset.sample_ids[0], dataset.labels.tolist()) == ("100", [0, 1] * 6)
    assert_views(read_views(path, variables=["hidden"]), [[2.5]])


def test_sheets_of_words_do_not_disturb_the_data(tmp_path):
    data = [["id", *"abc"], *([name, *row] for name, row in zip(IDS, A.tolist(), strict=True))]
    codes = [["Variable", "Unit"], ["a", "g"], ["b", "g"], ["c", "m"]]
    assert_views(read_views(workbook(tmp_path / "a.xlsx", Cover=[["Table"]], x=data, Key=codes)), A)


def test_the_decimal_option_leaves_the_numbers_of_a_workbook_alone(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["id", "u"], ["x", 1.125], ["y", "2,5"]])
    assert_views(read_views(path, decimal=","), [[1.125], [2.5]])


def test_an_error_in_a_cell_is_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["id", "u"], ["x", 1.5], ["y", "#DIV/0!"], ["z", 2]])
    with pytest.raises(ValueError, match="sheet 'data': row 3, column 'u': '#DIV/0!'"):
        read_views(path)


def ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def characters(text):
    return ints(0x8009, len(text.encode())) + text.encode()


def pairs(members):
    return b"".join(ints(0x402, 1) + characters(k) + v for k, v in members.items()) + ints(254)


def r(values, **attributes):
    """A vector as R serializes it (R Internals, 1.8). Its members may be serialized already."""
    flags = 0x200 * bool(attributes) + 0x100 * ("class" in attributes)
    if values is None:
        content = ints(25 + 0x10000 + flags)
    elif isinstance(values[0], bytes | str):
        is_text = isinstance(values[0], str)
        members = map(characters, values) if is_text else values
        content = ints((16 if is_text else 19) + flags, len(values)) + b"".join(members)
    else:
        is_real = np.asarray(values).dtype.kind == "f"
        content = ints(13 + is_real + flags, len(values))
        content += np.asarray(values, ">f8" if is_real else ">i4").tobytes()
    return content + (pairs(attributes) if attributes else b"")


def r_file(write, name, content):
    start = b"X\n" if name.endswith(".rds") else b"RDX2\nX\n"
    return write(name, gzip.compress(start + ints(2, 0x40300, 0x20300) + content))


NAMES = r([r([*"abc"]), r(IDS)])
TURNED = r(A.ravel(), dim=r([3, 12]), dimnames=NAMES)
FACTOR = {"levels": r(["u", "v", "NA"]), "class": r(["factor"])}


def test_an_r_matrix_and_its_missing_integers(write):
    path = r_file(write, "a.rds", r([1, -(2**31), 3, 4, 5, 6], dim=r([3, 2])))
    assert_array_equal(read_views(path).views["a"], [[1, 4], [np.nan, 5], [3, 6]])


def test_an_r_workspace(write):
    matrix = scipy.sparse.csc_array(A.T[:, ::-1])
    slots = {"i": r(matrix.indices), "p": r(matrix.indptr), "x": r(matrix.data), "Dim": r([3, 12])}
    slots |= {"Dimnames": r([r([*"def"]), r(IDS[::-1])]), "class": r(["dgCMatrix"])}
    members = {
        "views": r([TURNED, r(None, **slots)], names=r(["rna", "adt"])),
        "labels": r([3, 2, 1] * 4, names=r(IDS[::-1]), **FACTOR),
        "tally": r([1, 2], dim=r([2, 1]), dimnames=r([r([*"ab"]), r(["c"])], names=r(["", ""]))),
    }
    dataset = read_views(r_file(write, "a.RData", pairs(members)))
    assert_views(dataset, A, A)
    assert list(dataset.views) == ["views.rna", "views.adt"]
    assert (dataset.sample_ids.tolist(), dataset.labels.tolist()) == (IDS, CLASSES)


def test_an_r_data_frame(write):
    columns = [*map(r, A.T), r([1, 2, 3] * 4, **FACTOR), r(A[:, 0], **{"class": r(["Date"])})]
    attributes = {"names": r([*"abc", "label", "day"]), "row.names": r(IDS)}
    frame = r(columns, **attributes, **{"class": r(["data.frame"])})
    dataset = read_views(r_file(write, "a.rds", frame))
    assert_views(dataset, A)
    assert (dataset.sample_ids.tolist(), dataset.labels.tolist()) == (IDS, CLASSES)


def test_another_r_object_gets_advice(write):
    path = r_file(write, "a.rds", r(None, assays=TURNED, **{"class": r(["Seurat"])}))
    with pytest.raises(ValueError, match=r"saveRDS.*write\.csv"):
        read_views(path)
