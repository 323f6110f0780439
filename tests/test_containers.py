"""Views in other libraries' columns, tables and tensors."""

from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from fastmvc import FastMVC, Partition
from fastmvc._input.intake import as_view
from tests.data import K, blobs

(VIEW, OTHER), TRUTH = blobs()
# Quarters of this size are exact in bfloat16.
VIEW = (4 * VIEW).round() / 4
COLUMNS = {
    "series": pd.Series,
    "series of lists": lambda rows: pd.Series([r if r is None else r.tolist() for r in rows]),
    "arrow series": lambda rows: pd.Series(rows, dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "frame": lambda rows: pd.DataFrame({"vector": rows}),
    "arrow list": pa.array,
    "arrow fixed list": lambda rows: pa.array(rows, pa.list_(pa.float64(), 12)),
    "arrow chunks": lambda rows: pa.chunked_array([rows[:100], rows[100:]]),
    "arrow table": lambda rows: pa.table({"vector": rows}),
    "polars list": lambda rows: pl.Series(pa.array(rows)),
    "polars array": lambda rows: pl.Series(pa.array(rows, pa.list_(pa.float64(), 12))),
    "polars frame": lambda rows: pl.DataFrame(pa.table({"vector": rows})),
}


def embedding(views):
    return FastMVC(K, random_state=0).fit(views).embedding_


@pytest.mark.parametrize("column", COLUMNS)
def test_a_column_of_vectors_is_a_matrix(column):
    rows, blanked = list(VIEW), VIEW.copy()
    assert_array_equal(embedding(COLUMNS[column](rows)), embedding([VIEW]))
    rows[0], blanked[0] = None, np.nan
    assert_array_equal(embedding([COLUMNS[column](rows), OTHER]), embedding([blanked, OTHER]))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_predict_ignores_the_text_columns_that_were_not_fitted(convert):
    frame = pd.DataFrame(VIEW).add_prefix("f")
    query = convert(frame.assign(site="x", day=pd.Timestamp("2024-01-01")))
    alone, paired = FastMVC(K).fit([frame]), FastMVC(K).fit([frame, OTHER])
    assert_array_equal(alone.predict(query), alone.predict(frame))
    assert_array_equal(paired.predict([query, OTHER]), paired.predict([frame, OTHER]))
    with pytest.raises(ValueError, match="column 'f1' holds text"):
        alone.predict(convert(frame.assign(site="x", f1="ND")))


def test_a_series_gives_its_ids_and_a_table_its_names():
    series = pd.Series(list(VIEW), [f"s{i}" for i in range(240)])
    assert_array_equal(FastMVC(K).fit([series]).sample_ids_, series.index)
    model = FastMVC(K).fit(pa.table({"age": OTHER[:, 0], "vector": list(VIEW[:, :2])}))
    assert model.feature_names_in_.tolist() == ["age", "vector[0]", "vector[1]"]
    assert model.predict(series[:0]).shape == (0,)


def test_a_partition_may_be_a_column_of_scores_or_of_labels():
    scores = np.eye(K)[TRUTH]
    assert_array_equal(
        embedding([Partition(pd.Series(list(scores)))]), embedding([Partition(scores)])
    )
    model = FastMVC(K).fit([Partition(pa.array(TRUTH.astype(str)))])
    assert_array_equal(model.predict([TRUTH.tolist()]), model.labels_)


@pytest.mark.parametrize("store", [np.asarray, da.from_array, lambda view: pd.Series(list(view))])
def test_bfloat16(store):
    short = store(VIEW.astype(pytest.importorskip("ml_dtypes").bfloat16))
    assert_allclose(embedding([short]), embedding([VIEW]), atol=1e-4)


class Tensor:
    """As much of a PyTorch tensor in bfloat16, with a gradient, as refuses to become an array."""

    layout = "torch.strided"

    def __init__(self, values, size=2, needs_gradient=True):
        self.values, self.shape = values, values.shape
        self.size, self.needs_gradient = size, needs_gradient

    def detach(self):
        return Tensor(self.values, self.size, False)

    def is_floating_point(self):
        return True

    def element_size(self):
        return self.size

    def float(self):
        return Tensor(self.values, 4, self.needs_gradient)

    def numpy(self, force=False):
        if self.size == 2 or (self.needs_gradient and not force):
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self.values


def test_a_tensor_is_detached_and_widened():
    for given in (Tensor(VIEW), [[Tensor(row) for row in VIEW]]):
        assert_array_equal(embedding(given), embedding([VIEW]))


@pytest.mark.parametrize("form", ["float32", "bfloat16", "float16", "to_sparse", "to_sparse_csr"])
def test_real_tensors(form):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(VIEW, requires_grad=True)
    tensor = getattr(tensor, form)() if "sparse" in form else tensor.to(getattr(torch, form))
    assert_allclose(embedding(tensor), embedding([VIEW]), atol=1e-4)
    assert tensor.requires_grad


@pytest.mark.parametrize(
    ("bad", "advice"),
    [
        (pd.Series([np.ones(3), np.ones(4)]), "pool or pad"),
        ([[1, 2], [3]], "pool or pad"),
        (pa.table({"tokens": [[[1.0]], [[2.0]]]}), "column 'tokens'"),
        (pd.Series(["a text", "another"]), "embed it"),
        (["a text", "another"], "embed it"),
        (pd.DataFrame({"site": pd.Categorical([1, 2]), "x": [1, 2]}), "column 'site'.*encode"),
        (pd.Series([sp.csr_array(VIEW[:1])] * 2), "vstack"),
        (Path("data.csv"), "read_views"),
        (pl.DataFrame(VIEW).lazy(), "collect"),
        (np.ones((5, 3, 2)), "pool it"),
        (np.zeros(5, "f8,f8"), "data frame"),
        ({"x": VIEW}, "a dict is not a matrix"),
        ((row for row in VIEW), "a generator is not a matrix"),
    ],
)
def test_the_rest_is_refused_with_advice(bad, advice):
    with pytest.raises(ValueError, match=f"view 'bad'.*{advice}"):
        FastMVC(2).fit({"bad": bad})


def test_a_dask_frame_is_refused_with_advice():
    table = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(VIEW), npartitions=2)
    with pytest.raises(ValueError, match=r"view 0.*to_dask_array"):
        FastMVC(K).fit(table)


def test_token_embeddings_are_not_taken_for_views():
    with pytest.raises(ValueError, match=r"view 0.*pool it.*list\(X\)"):
        FastMVC(2).fit(VIEW.reshape(240, 4, 3))


def test_a_list_of_vectors_is_not_taken_for_samples():
    with pytest.raises(ValueError, match=r"view 0.*numpy\.stack"):
        FastMVC(2).fit([VIEW[:, 0], VIEW[:, 1]])


def test_the_index_that_pandas_stored_in_an_arrow_table_is_no_feature():
    frame = pd.DataFrame(VIEW, np.arange(len(VIEW)) ** 2).add_prefix("f")
    view = as_view("a", pa.Table.from_pandas(frame))
    assert_array_equal(view.data, VIEW)
    assert_array_equal(view.ids, frame.index)


def test_a_list_of_masked_rows_keeps_its_masks():
    rows = list(np.ma.masked_equal([[1, -9], [3, 4]], -9))
    assert_array_equal(as_view("a", rows).data, [[1, np.nan], [3, 4]])
