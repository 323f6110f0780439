"""The parts of the benchmark report that reach into the library."""

import pytest

from benchmarks.report.rules import VARIANTS
from fastmvc import FastMVC
from tests.data import K, blobs


@pytest.mark.parametrize("name", VARIANTS)
def test_a_rule_can_be_switched_off(name):
    with VARIANTS[name]():
        assert FastMVC(K, random_state=0).fit(blobs()[0]).n_clusters_ == K
