"""What a saved model gives away of the views."""

import numpy as np
from sklearn.linear_model import LinearRegression

from tests.data import classes, dense_view


def per_sample_members(model, path):
    model.save(path)
    with np.load(path) as file:
        members = [member for member in file.values() if isinstance(member, np.ndarray)]
    return [m for m in members if m.shape[:1] == model.labels_.shape and m.dtype.kind == "f"]


def test_columns_that_tell_no_cluster_cannot_be_rebuilt(make, tmp_path):
    truth, rng = classes(1500), np.random.default_rng(0)
    idle = rng.standard_normal((1500, 30))
    views = [np.hstack([idle, dense_view(truth, 30, noise=1)]), dense_view(truth, 40, 1, noise=1)]
    stored = np.column_stack(per_sample_members(make().fit(views), tmp_path / "model"))
    rebuilt = LinearRegression().fit(stored[:1000], idle[:1000])
    assert rebuilt.score(stored[1000:], idle[1000:]) < 0.4


def test_a_sample_is_stored_to_three_digits(make, tmp_path):
    model = make().fit([dense_view(classes(), seed=seed) for seed in range(2)])
    matrices = [m for m in per_sample_members(model, tmp_path / "model") if m.ndim == 2]
    assert matrices
    for matrix in matrices:
        assert not (np.ldexp(np.frexp(matrix.astype(float))[0], 11) % 1).any()
