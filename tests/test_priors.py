"""Prior knowledge: known labels, pairs, and a teacher's partition."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fastmvc import Partition, load
from fastmvc.metrics import accuracy
from tests.data import blobs, classes, dense_view, frame

VIEWS, TRUTH = blobs()


def first_known(truth, n_known):
    return np.where(np.arange(len(truth)) < n_known, truth, -1)


@pytest.mark.parametrize("max_samples", ["auto", 100])
def test_known_labels_number_the_clusters(make_continual, max_samples):
    model = make_continual(max_samples=max_samples)
    assert_array_equal(model.fit_predict(VIEWS[:1], known_labels=first_known(TRUTH, 40)), TRUTH)
    assert_array_equal(model.add_view(VIEWS[1]).labels_, TRUTH)
    assert_array_equal(model.predict(VIEWS), TRUTH)


def test_known_labels_are_matched_by_id(make_continual):
    known = pd.Series(TRUTH, frame(VIEWS[0]).index).iloc[:-30:-1]
    assert_array_equal(make_continual().fit_predict([frame(VIEWS[0])], known_labels=known), TRUTH)


NAMES = np.array(["T", "B", "NK", "Mono"])[TRUTH]


def first_names(blank):
    return [*NAMES[:40].tolist(), *[blank] * 200]


@pytest.mark.parametrize(
    "known",
    [
        first_names(None),
        first_names(np.nan),
        first_names(-1),
        np.array(first_names(-1)),
        np.array(first_names("")),
        pd.Series(first_names(None), dtype="category"),
        pd.Series(first_names(None), dtype="string"),
    ],
)
def test_known_labels_may_be_names(make_continual, known):
    model = make_continual().fit(VIEWS, known_labels=known)
    assert model.cluster_names_ == {0: "B", 1: "Mono", 2: "NK", 3: "T"}
    assert_array_equal(pd.Series(model.labels_).map(model.cluster_names_), NAMES)


def test_names_keep_their_numbers_in_a_saved_model(make_continual, tmp_path):
    assert make_continual().fit(VIEWS, known_labels=TRUTH).cluster_names_ == {}
    known = np.where(NAMES == "T", NAMES, None)
    make_continual().fit(VIEWS[:1], known_labels=known).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.cluster_names_ == {0: "T"}
    with pytest.raises(ValueError, match="were names before"):
        model.add_view(VIEWS[1], known_labels=TRUTH)
    model.add_view(VIEWS[1], known_labels=np.where(NAMES == "B", NAMES, None))
    assert model.cluster_names_ == {0: "T", 1: "B"}
    assert_array_equal(model.predict(VIEWS) == 0, NAMES == "T")
    assert_array_equal(model.predict(VIEWS) == 1, NAMES == "B")


def test_labeling_a_tenth_helps_the_rest(make_continual):
    # Two of four classes are each made of two far-apart groups, which the views cannot pair up.
    groups, gains = classes(1200, 6), []
    for seed, pairing in enumerate(permutations(range(3), 2)):
        truth = np.array([0, 1, 2, 3, *pairing])[groups]
        views = [dense_view(groups, seed=2 * seed + i, noise=0.8) for i in range(2)]
        blind = make_continual().fit_predict(views)
        taught = make_continual().fit_predict(views, known_labels=first_known(truth, 120))
        assert_array_equal(taught[:120], truth[:120])
        gains.append(np.mean(taught[120:] == truth[120:]) - accuracy(truth[120:], blind[120:]))
    assert np.mean(gains) > 0.05


def test_must_link_is_kept_against_the_views(make_continual):
    pair = [np.flatnonzero(label == TRUTH)[0] for label in (0, 1)]
    for given in ([pair], [[f"s{row}" for row in pair]]):
        model = make_continual().fit([frame(VIEWS[0])], must_link=given).add_view(VIEWS[1])
        assert model.labels_[pair[0]] == model.labels_[pair[1]]
        assert accuracy(TRUTH, model.labels_) > 0.98


@pytest.mark.parametrize("wanted", [0, 1])
@pytest.mark.parametrize("keyword", ["must_link", "cannot_link"])
def test_pairs_choose_between_two_equally_good_splits(make_continual, wanted, keyword):
    splits = TRUTH % 2, TRUTH // 2
    view = np.hstack([dense_view(split, seed=seed) for seed, split in enumerate(splits)])
    pairs = np.random.default_rng(0).integers(240, size=(800, 2))
    together = np.equal(*splits[wanted][pairs].T)
    pairs = pairs[together == (keyword == "must_link")]
    labels = make_continual(n_clusters=2).fit_predict([view], **{keyword: pairs})
    assert accuracy(splits[wanted], labels) > 0.9


def test_a_teacher_improves_weak_views(make_continual):
    views, truth = blobs(600, noise=3)
    model = make_continual().fit(views)
    before = accuracy(truth, model.labels_)
    assert accuracy(truth, model.add_view(Partition(truth)).labels_) > before + 0.1


@pytest.mark.parametrize(
    ("knowledge", "cause"),
    [
        ({"must_link": [0, 1]}, "must_link must be a list of pairs"),
        ({"must_link": [[0, 240]]}, "from 0 to 239"),
        ({"cannot_link": [[0, -1]]}, "from 0 to 239"),
        ({"must_link": [["a", "b"]]}, "the views have none"),
        ({"must_link": [[0, 1], [1, 2]], "cannot_link": [[0, 2]]}, "samples 0 and 2"),
        ({"must_link": [[0, 1]], "known_labels": [0, 1] + [-1] * 238}, "known_labels differ"),
        ({"known_labels": [0, 1]}, "2 entries for 240 samples"),
        ({"known_labels": TRUTH / 2}, "names or of integers"),
        ({"known_labels": list("abcde") * 48}, "5 names, more than n_clusters=4"),
        ({"known_labels": np.arange(240) % 5}, "numbered 0 to 3"),
    ],
)
def test_errors_name_the_cause(make_continual, knowledge, cause):
    with pytest.raises(ValueError, match=cause):
        make_continual().fit(VIEWS, **knowledge)
