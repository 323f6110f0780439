"""Files of every released format keep opening, and hold what their release recorded."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import fastmvc
from fastmvc.metrics import accuracy
from tests.saved_models import FITS, FITTED, FOLDER, IDS, NEW, useless_view, views

FORMATS = [1]
CONTINUAL = [name for name, (model, _, _) in FITS.items() if hasattr(model, "add_view")]

pytestmark = pytest.mark.parametrize("version", FORMATS)


def opened(version, name):
    path = FOLDER / f"format{version}-{name}.fastmvc"
    return fastmvc.load(path), json.loads(path.with_suffix(".json").read_text())


@pytest.mark.parametrize("name", FITS)
def test_a_saved_model_opens_whole(version, name):
    (model, recorded), (unfitted, names, _) = opened(version, name), FITS[name]
    assert type(model) is type(unfitted)
    assert_equal(model.get_params(), unfitted.get_params() | {"random_state": 0})
    assert (model.view_names_, model.scaling_) == (list(names), recorded["scaling"])
    assert model.sample_ids_.tolist() == IDS
    assert model.k_scores_ == (recorded["k_scores"] and dict(recorded["k_scores"]))
    assert_array_equal(model.labels_, recorded["labels"])
    assert accuracy(FITTED % 3, model.labels_) == 1
    distances = np.linalg.norm(model.embedding_[:, None] - model.cluster_centers_, axis=2)
    assert_array_equal(distances.argmin(1), model.labels_)


@pytest.mark.parametrize("name", FITS)
def test_a_saved_model_predicts_as_it_did(version, name):
    (model, recorded), names = opened(version, name), FITS[name][1]
    assert_array_equal(model.predict(views(names, FITTED)), model.labels_)
    assert np.mean(model.predict(views(names, NEW)) == recorded["predictions"]) >= 0.99


@pytest.mark.parametrize("name", CONTINUAL)
def test_a_saved_model_remembers_its_views(version, name):
    """The added view is useless, so that only the memory can give the classes."""
    model, recorded = opened(version, name)
    assert accuracy(FITTED % 3, type(model)(3, random_state=0).fit_predict(useless_view())) < 0.6
    model.add_view(useless_view(), "useless")
    assert_array_equal(model.labels_, recorded["labels"])
    # The predictor is fitted anew, on as few as 45 rows, and is not given the added view.
    predictions = model.predict(views(FITS[name][1], NEW))
    assert np.mean(predictions == recorded["predictions"]) >= 0.95
