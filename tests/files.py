"""What the tests of the readers share."""

import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal

from fastmvc._io import read
from fastmvc._io.found import Found


def only(dataset):
    (view,) = dataset.views.values()
    return view


def assert_views(dataset, *expected):
    for view, values in zip(dataset.views.values(), expected, strict=True):
        assert_array_equal(view.toarray() if scipy.sparse.issparse(view) else view[:], values)


def read_labels(path, ids, n_samples, label_column=None):
    return read.read_labels([path], ids, n_samples, Found(label_column=label_column))


def lines(*rows, separator="\t"):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def counts(n_rows, n_columns):
    return np.random.default_rng(0).poisson(30, (n_rows, n_columns))
