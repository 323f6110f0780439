"""Synthetic views whose clusters any sound method finds, and helpers that several files use."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import scipy.sparse as sp
from hypothesis import strategies as st

from fastmvc import CCMVCFSF, CICAG, FastMVC

K = 4
CONTINUAL = [FastMVC, CCMVCFSF]
ESTIMATORS = [*CONTINUAL, CICAG]

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def classes(n_samples=240, k=K):
    return np.random.default_rng(0).permutation(n_samples) % k


def dense_view(truth, width=12, seed=0, noise=0.25):
    """Classes at equal distances of about √(2·width), in random directions."""
    rng, k = np.random.default_rng([1, seed]), truth.max() + 1
    axes = np.linalg.qr(rng.standard_normal((max(width, k),) * 2))[0]
    return axes[truth, :width] * np.sqrt(width) + noise * rng.standard_normal((len(truth), width))


def text_view(truth, words_per_class=50, seed=0, length=20):
    """Word counts: nine words in ten come from the class's own vocabulary."""
    rng, k = np.random.default_rng([2, seed]), truth.max() + 1
    rows = np.repeat(np.arange(len(truth)), length)
    topics = np.where(rng.random(len(rows)) < 0.9, truth[rows], rng.integers(k, size=len(rows)))
    words = topics * words_per_class + rng.integers(words_per_class, size=len(rows))
    return sp.csr_array((np.ones(len(rows)), (rows, words)), (len(truth), k * words_per_class))


def blobs(n_samples=240, k=K, widths=(12, 20), noise=0.25):
    """Dense views, and the true classes."""
    truth = classes(n_samples, k)
    return [dense_view(truth, width, seed, noise) for seed, width in enumerate(widths)], truth


def mixed(n_samples=240, k=K):
    """Two dense views and a sparse one, and the true classes."""
    views, truth = blobs(n_samples, k)
    return [*views, text_view(truth)], truth


def rows_of(views, rows):
    return [view[rows] for view in views]


def frame(view, rows=slice(None)):
    """Some rows of a dense view, with the ID "s7" for row 7 and named columns."""
    ids, names = [f"s{i}" for i in range(len(view))], [f"f{j}" for j in range(view.shape[1])]
    return pd.DataFrame(view, ids, names).iloc[rows]


def rows_named(ids):
    """The row numbers behind the IDs that `frame` gives."""
    return np.array([int(name[1:]) for name in ids])


def orthonormal(n_rows, width, rng):
    return np.linalg.qr(rng.standard_normal((n_rows, width)))[0]


def signed_pairs(n_samples, rng, density=0.1):
    """A symmetric, indefinite W."""
    shape = n_samples, n_samples
    upper = np.triu(rng.choice([5.0, -1.0], shape) * (rng.random(shape) < density), 1)
    return sp.csr_array(upper + upper.T)


def peak_bytes(action):
    """The most memory that `action` holds at once."""
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(code, *arguments, **environment):
    """Run `code` in a new interpreter that can import the tests; None unsets a variable."""
    variables = {key: str(v) for key, v in (os.environ | environment).items() if v is not None}
    result = subprocess.run(
        [sys.executable, "-c", dedent(code), *map(str, arguments)],
        cwd=Path(__file__).parents[1],
        env=variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout[-1000:] + result.stderr[-3000:]
    return result
