from itertools import permutations

import numpy as np
import pytest
from hypothesis import given

from fastmvc.metrics import accuracy, purity
from tests.data import generators


@given(generators)
def test_accuracy_is_the_best_one_to_one_match(rng):
    truth, labels = rng.integers(4, size=(2, 30))
    best = max(np.mean(np.array(order)[labels] == truth) for order in permutations(range(4)))
    assert accuracy(truth, labels) == pytest.approx(best)


def test_purity_lets_clusters_share_a_class():
    truth, labels = list("aaaabb"), [0, 0, 1, 1, 2, 1]
    assert (accuracy(truth, labels), purity(truth, labels)) == (3 / 6, 5 / 6)


@pytest.mark.parametrize("score", [accuracy, purity])
def test_unlabeled_samples_count_as_wrong(score):
    assert score([0, 0, 1, 1], [1, 1, -1, -1]) == 0.5
    assert score([0, 1], [-1, -1]) == 0


@pytest.mark.parametrize("score", [accuracy, purity])
def test_unequal_lengths(score):
    with pytest.raises(ValueError, match="one length"):
        score([0, 1], [0])
