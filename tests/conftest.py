import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets, which are not part of the project."""
    folder = os.environ.get("FASTMVC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FASTMVC_DATA does not name the data folder")
    return Path(folder)
