"""scikit-learn's estimator checks, and its tools for model selection."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmvc import CCMVCFSF, CICAG, FastMVC, Kernel, Views
from fastmvc.metrics import accuracy
from tests.data import K, mixed


class SplitColumns:
    """The checks pass one matrix; its two halves become the views."""

    def _split(self, X, reset=False):
        if not reset:
            check_is_fitted(self)
        X = validate_data(self, X, reset=reset, accept_sparse=True, ensure_all_finite=False)
        X, half = sp.csr_array(X) if sp.issparse(X) else X, X.shape[1] // 2
        return [X[:, :half], X[:, half:]] if half else [X]

    def fit(self, X, y=None):
        return super().fit(self._split(X, reset=True))

    def predict(self, X):
        return super().predict(self._split(X))

    def transform(self, X):
        return super().transform(self._split(X))

    def confidence(self, X):
        return super().confidence(self._split(X))


class SplitFastMVC(SplitColumns, FastMVC):
    pass


class SplitCCMVCFSF(SplitColumns, CCMVCFSF):
    pass


class SplitCICAG(SplitColumns, CICAG):
    pass


def expected_failures(estimator):
    if isinstance(estimator, CICAG):
        return {}
    reason = "fit_transform is exact on the graph, and transform approximates it for new samples"
    return dict.fromkeys(
        ["check_transformer_general", "check_transformer_data_not_an_array"], reason
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [kind(2, random_state=0) for kind in (SplitFastMVC, SplitCCMVCFSF, SplitCICAG)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("scoring", ["adjusted_rand_score", None])
def test_grid_search_finds_the_number_of_clusters(make, scoring):
    views, truth = mixed()
    search = GridSearchCV(make(), {"n_clusters": [K, 2 * K]}, scoring=scoring, cv=2)
    search.set_params(error_score="raise").fit(Views(views), truth)
    assert search.best_params_ == {"n_clusters": K}
    assert accuracy(truth, search.predict(views)) == 1


def test_views_are_split_by_sample():
    views, _ = mixed()
    named = Views({"dense": views[0], "text": views[2]})
    _, part, _, rows = train_test_split(named, np.arange(240), test_size=40, random_state=0)
    assert len(part) == 40
    assert_array_equal(part.marked_views()["dense"].data, views[0][rows])
    assert (part.marked_views()["text"].data != views[2][rows]).nnz == 0


def test_a_kernel_cannot_be_split():
    with pytest.raises(ValueError, match="view 0 cannot be split"):
        Views([Kernel(np.eye(5))])
