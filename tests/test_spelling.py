"""Sample IDs that programs respell."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastmvc._input.ids import as_ids, extend, locate


def texts(*ids):
    return np.array(ids)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("ab", "ab  "),
        ("a b", "a\u00a0b"),
        ("ab", "\ufeffa\u200bb"),
        ("é", "e\u0301"),
        ("7", "007"),
        ("7", "7.0"),
        ("2020-01-01", "2020-01-01 00:00:00"),
        ("2020-01-01T10:00", "2020-01-01 11:00:00.000+01:00"),
        ("3-B", "X3.B"),
        ("TCGA-A1", "TCGA.A1"),
        ("12", "X12"),
    ],
)
def test_a_certain_respelling_is_matched_either_way(ours, theirs):
    assert locate(texts("z", ours), texts(theirs, "y")).tolist() == [1, -1]
    assert locate(texts("z", theirs), texts(ours, "y")).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("known", "ids"),
    [
        (["1", "01"], ["001"]),
        (["1"], ["01", "001"]),
        (["A-1", "A+1"], ["A.1"]),
        (["A-1"], ["A+1"]),
        (["1.1"], ["1.10"]),
        (["2020-01-01"], ["2020-13-01"]),
    ],
)
def test_what_could_be_another_sample_is_not_matched(known, ids):
    assert (locate(texts(*known), texts(*ids)) == -1).all()


@pytest.mark.parametrize("other", ["s1", "S01", "S_1"])
def test_a_near_miss_is_shown(other):
    with pytest.warns(UserWarning, match=f"'{other}' and 'S1' count as two"):
        union, _ = extend(texts("a", "S1"), texts("a", other))
    assert union.tolist() == ["a", "S1", other]


@pytest.mark.parametrize(
    "index", [pd.date_range("2020-01-01", periods=3, freq="h"), pd.to_timedelta([1, 2, 3], "s")]
)
def test_the_unit_of_a_time_does_not_matter(index):
    assert locate(as_ids(index.as_unit("s")), as_ids(index.as_unit("ns"))).tolist() == [0, 1, 2]


@given(*[st.lists(st.text("01X.- ", min_size=1, max_size=3), min_size=1, unique=True)] * 2)
def test_no_two_ids_meet_in_one_row_and_equal_ones_always_match(known, ids):
    rows = locate(texts(*known), texts(*ids)).tolist()
    matched = [row for row in rows if row >= 0]
    assert len(set(matched)) == len(matched)
    assert all(row == known.index(i) for i, row in zip(ids, rows, strict=True) if i in known)
