"""Reading large CSV files, beside the libraries' own readers."""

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
# 189 MB and 28 MB, with a column of IDs.
SHAPES = {"tall": (200_000, 100), "wide": (300, 10_000)}


class LargeCsv:
    params = list(SHAPES), list(READERS)
    param_names = ["shape", "reader"]
    timeout = 300

    def setup_cache(self):
        for name, shape in SHAPES.items():
            values = np.random.default_rng(0).normal(size=shape).round(6)
            frame = pl.DataFrame(values, schema=[f"gene{j}" for j in range(shape[1])])
            ids = pl.Series("sample", [f"s{i}" for i in range(len(values))])
            frame.insert_column(0, ids).write_csv(f"{name}.csv")

    def time_read(self, shape, reader):
        READERS[reader](f"{shape}.csv")

    def peakmem_read(self, shape, reader):
        READERS[reader](f"{shape}.csv")
