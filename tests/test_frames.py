"""Sparse pandas frames, and splitting arrays on disk."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from fastmvc import Views
from fastmvc._input.intake import as_view

VALUES = np.array([[0, 1.5, 0], [2, 0, 0], [0, 0, 0], [0, 0, 3]])


def sparse_frame(values, fill):
    return pd.DataFrame(values).astype(pd.SparseDtype(float, fill))


def test_what_a_mostly_empty_sparse_frame_does_not_store_is_zero():
    as_in_pandas_3_0 = sparse_frame(np.where(VALUES == 0, np.nan, VALUES), np.nan)
    for frame in as_in_pandas_3_0, pd.DataFrame.sparse.from_spmatrix(sp.csr_array(VALUES)):
        assert_array_equal(as_view("a", frame).data.toarray(), VALUES)


def test_any_other_fill_is_kept_or_asked_about():
    gapped = np.where(VALUES == 2, np.nan, VALUES)
    assert_array_equal(as_view("a", sparse_frame(gapped, np.nan)).data, gapped)
    assert_array_equal(as_view("a", sparse_frame(VALUES + 1, 1)).data, VALUES + 1)
    with pytest.raises(ValueError, match=r"view 'a'.*fillna\(0\)"):
        as_view("a", frame := sparse_frame(gapped + 1, np.nan))
    advised = frame.sparse.to_dense().fillna(0)
    assert_array_equal(as_view("a", advised).data, np.nan_to_num(gapped + 1))


def test_views_on_disk_are_split_in_any_order_and_again(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        part = Views([file.create_dataset("a", data=VALUES)])[[3, 0, 1, 0]][np.array([2, 0])]
        assert_array_equal(part.marked_views()[0].data, VALUES[[1, 3]])
