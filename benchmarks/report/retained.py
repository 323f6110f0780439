"""How much of a raw column can be rebuilt from a saved model."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks.cases.methods import ESTIMATORS, model
from benchmarks.report.parts import Header, Parts, Size, decimals


def _rebuilt(name: str, width: int, n_samples: int) -> np.ndarray:
    """The R² on held-out samples for an unrelated column and a telling one, in two views of which
    half the columns tell four clusters."""
    rng, half = np.random.default_rng(0), n_samples // 2
    truth, telling = rng.integers(4, size=n_samples), np.arange(width) >= width // 2
    views = [rng.normal(2 * telling * rng.normal(size=(4, width))[truth]) for _ in range(2)]
    with tempfile.TemporaryDirectory() as folder:
        model(name, 4).fit(views).save(path := Path(folder) / "model")
        with np.load(path) as archive:
            arrays = [array for array in archive.values() if np.shape(array)[:1] == (n_samples,)]
    kept, columns = np.column_stack(arrays).astype(float), views[0][:, [0, -1]].T
    fits = (LinearRegression().fit(kept[:half], column[:half]) for column in columns)
    scores = [
        fit.score(kept[half:], column[half:]) for fit, column in zip(fits, columns, strict=True)
    ]
    return np.maximum(scores, 0)


def run(size: Size) -> Parts:
    yield Header(["R²: unrelated, telling", *ESTIMATORS])
    for width in 6, 20, 60, 600:
        scores = (decimals(_rebuilt(name, width, size(4000)), 2) for name in ESTIMATORS)
        yield [f"Two views of {width} columns", *map(", ".join, scores)]
