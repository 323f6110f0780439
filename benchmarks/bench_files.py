"""Reading a large CSV file, beside the libraries' own readers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

from fastmvc import read_views

READERS = {
    "fastmvc": read_views,
    "polars": pl.read_csv,
    "pyarrow": pyarrow.csv.read_csv,
    "pandas": pd.read_csv,
}


class LargeCsv:
    """200,000 samples with an ID and 100 features: 190 MB."""

    params = list(READERS)
    param_names = ["reader"]
    timeout = 300

    def setup_cache(self):
        values = np.random.default_rng(0).normal(size=(200_000, 100)).round(6)
        frame = pl.DataFrame(values, schema=[f"gene{j}" for j in range(values.shape[1])])
        ids = pl.Series("sample", [f"s{i}" for i in range(len(values))])
        frame.insert_column(0, ids).write_csv("large.csv")
        return "large.csv"

    def time_read(self, path, reader):
        READERS[reader](path)

    def peakmem_read(self, path, reader):
        READERS[reader](path)
