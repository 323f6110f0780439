"""Files of every released format keep opening. Never regenerate one: add the next version's."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fastmvc
from fastmvc.metrics import accuracy

MODELS = sorted((Path(__file__).parent / "models").glob("*.fastmvc"))
TRUTH = np.arange(60) % 3


def fitted_views():
    """What the models were fitted on, from formulas that no library's version can change."""
    ripple = np.sin(np.arange(60)[:, None] * np.arange(1, 37) * 1.7)
    dense = 3 * np.eye(3)[TRUTH] + 0.3 * ripple[:, :3]
    counts = np.repeat(np.eye(3), 12, 1)[TRUTH] * (ripple > 0.2)
    return {"dense": dense, "counts": counts}


def test_there_is_a_file_for_each_estimator():
    assert {type(fastmvc.load(path)).__name__ for path in MODELS} == {
        "FastMVC",
        "CCMVCFSF",
        "CICAG",
    }


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_a_saved_model_opens_whole(path):
    model = fastmvc.load(path)
    assert model.scaling_ == {"dense": "standard", "counts": "tfidf"}
    assert model.sample_ids_.tolist() == [f"s{i}" for i in range(60)]
    assert accuracy(TRUTH, model.labels_) == 1
    assert len(model.embedding_) == 60
    assert_array_equal(model.predict(fitted_views()), model.labels_)
    if hasattr(model, "add_view"):
        before = model.labels_
        assert_array_equal(model.add_view(fastmvc.Partition(TRUTH)).labels_, before)
