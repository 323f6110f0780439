import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

from tests.data import CONTINUAL, ESTIMATORS, K

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, which are not part of the project."""
    folder = os.environ.get("FASTMVC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FASTMVC_DATA does not name the data folder")
    return Path(folder)


@pytest.fixture(params=ESTIMATORS)
def make(request):
    """Builds each estimator in turn, seeded, for K clusters unless told otherwise."""
    return partial(request.param, n_clusters=K, random_state=0)


@pytest.fixture(params=CONTINUAL)
def make_continual(request):
    """As `make`, for the estimators that have `add_view`."""
    return partial(request.param, n_clusters=K, random_state=0)


@pytest.fixture
def make_sampled(make):
    """As `make`; a continual estimator fits a sample of the rows, as it does on large input."""
    return partial(make, max_samples=500) if make.func in CONTINUAL else make


@pytest.fixture
def write(tmp_path):
    """Writes text, as UTF-8, or bytes to a file of the given name."""

    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
