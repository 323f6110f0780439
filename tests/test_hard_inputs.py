"""Easy clusters in inputs that mislead a method which was tuned on equal classes."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score as ari

from benchmarks.cases.suite import matched_f1
from benchmarks.data import long_tailed, synthetic
from fastmvc import FastMVC
from fastmvc.metrics import accuracy
from tests.data import K, classes, text_view

pytestmark = pytest.mark.filterwarnings("ignore:.*no agreement")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def gaussians(truth, rng, width=20, spread=3.0):
    """Unit noise around a random center for each class."""
    centers = rng.normal(0, spread, (truth.max() + 1, width))
    return rng.normal(centers[truth])


def of_sizes(sizes, rng):
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


def fit(views, n_clusters=K, max_samples="auto", **knowledge):
    return FastMVC(n_clusters, max_samples=max_samples, random_state=0).fit(views, **knowledge)


# Views that do not agree.


@pytest.mark.parametrize("form", ["measured", "dummies"])
def test_a_view_that_alone_tells_a_second_factor_counts(rng, form):
    first, second = rng.integers(3, size=(2, 600))
    lone = gaussians(second, rng) if form == "measured" else np.eye(3)[second]
    model = fit([gaussians(first, rng), gaussians(first, rng), lone], 9)
    assert accuracy(3 * first + second, model.labels_) > 0.99


def test_three_views_of_three_factors(rng):
    factors = rng.integers(3, size=(3, 1000))
    model = fit([gaussians(factor, rng) for factor in factors], 27)
    assert accuracy([9, 3, 1] @ factors, model.labels_) > 0.99


@pytest.mark.parametrize("shared", ["batch", "column"])
def test_two_views_that_share_only_a_nuisance_do_not_outvote_the_signal(rng, shared):
    truth, batch, age = classes(800), rng.integers(2, size=800), rng.normal(size=800)
    others = [
        gaussians(batch, rng, spread=0.5) if shared == "batch" else np.c_[age, noise]
        for noise in rng.normal(size=(2, 800, 3))
    ]
    assert accuracy(truth, fit([gaussians(truth, rng), *others]).labels_) > 0.99


def test_two_narrow_views_that_agree_outweigh_a_wide_unrelated_one(rng):
    scores = []
    for truth, other in zip(
        rng.integers(4, size=(5, 500)), rng.integers(3, size=(5, 500)), strict=True
    ):
        narrow = [gaussians(truth, rng, width, 1.5) for width in (6, 8)]
        scores.append(ari(truth, fit([gaussians(other, rng, 30, 1), *narrow], 4).labels_))
    assert np.median(scores) > 0.9


def test_samples_that_only_an_unrelated_view_has_take_no_cluster(rng):
    truth, other = rng.integers(4, size=800), rng.integers(3, size=800)
    views = [gaussians(other, rng, 30, 1), *(gaussians(truth, rng, width, 2) for width in (6, 8))]
    views[1][520:] = views[2][520:] = np.nan
    assert ari(truth[:520], fit(views, 4).labels_[:520]) > 0.9


def test_the_weaker_of_two_related_views_weighs_less(rng):
    truth = classes(600)
    strong, weak = fit([gaussians(truth, rng, 20, size) for size in (2, 0.3)]).view_weights_
    assert 0 < weak < strong / 2


def test_views_that_spread_the_same_signal_over_more_columns_weigh_about_as_much():
    views, truth = synthetic(8000, 60, (40, 100, 300))
    model = fit(views, 60)
    assert model.view_weights_.min() > 0.25
    assert accuracy(truth, model.labels_) > 0.9


def test_views_with_few_samples_in_common_do_not_split_by_view(rng):
    truth = classes(800)
    first, second = gaussians(truth, rng), gaussians(truth, rng, 30)
    first[420:], second[:380] = np.nan, np.nan
    assert accuracy(truth, fit([first, second]).labels_) > 0.99


@pytest.mark.parametrize("sizes", [[60] * 30, [2000, 1000, 500, 250, 120, 60, 30]])
def test_rows_that_lack_the_same_views_form_no_cluster(rng, sizes):
    truth = of_sizes(sizes, rng)
    views, lacking = [gaussians(truth, rng) for _ in range(3)], rng.integers(4, size=len(truth))
    for number, view in enumerate(views):
        view[lacking == number] = np.nan
    assert ari(truth, fit(views, "auto").labels_) == 1


def test_samples_that_only_a_weak_view_has_take_no_cluster(rng):
    truth, measured = classes(800), slice(520)
    views = [gaussians(rng.integers(3, size=800), rng, 30, 0.2)]
    views += [gaussians(truth, rng, width, 1.5) for width in (6, 8)]
    views[1][520:], views[2][310:] = np.nan, np.nan
    alone = ari(truth[measured], fit([view[measured] for view in views]).labels_)
    assert ari(truth[measured], fit(views).labels_[measured]) > alone - 0.1 > 0.5


# Unequal clusters.


@pytest.mark.parametrize("sizes", [[3000, 25, 25], [1500] + [20] * 5, [300] * 4 + [12]], ids=str)
def test_a_giant_cluster_stays_whole_beside_rare_ones(rng, sizes):
    truth = of_sizes(sizes, rng)
    views = [gaussians(truth, rng), gaussians(truth, rng, 30)]
    assert accuracy(truth, fit(views, len(sizes)).labels_) == 1


@pytest.mark.parametrize("n_clusters", [3, "auto"])
@pytest.mark.parametrize(
    ("sizes", "width", "spread"), [([5000, 25, 25], 50, 1.5), ([1000, 10, 10], 30, 2)]
)
def test_rare_clusters_that_add_little_variance(rng, sizes, width, spread, n_clusters):
    truth = of_sizes(sizes, rng)
    assert ari(truth, fit([gaussians(truth, rng, width, spread)], n_clusters).labels_) > 0.95


@pytest.mark.parametrize("n_clusters", [14, "auto"])
def test_a_long_tail_of_clusters_in_noisy_views(n_clusters):
    views, truth = long_tailed(12_000, 14)
    labels = fit(views, n_clusters).labels_
    assert len(set(labels)) == 14
    assert accuracy(truth, labels) > 0.998


def test_clusters_of_a_few_dozen_rows_among_very_many_in_noisy_views():
    views, truth = long_tailed(40_000, 40, (48, 64, 96), seed=2)
    model = fit(views, "auto")
    assert matched_f1(truth, model.labels_) > 90
    assert matched_f1(truth, model.recluster(40).labels_) > 90


@pytest.mark.parametrize("n_clusters", [6, "auto"])
@pytest.mark.parametrize(("widths", "spread"), [((20, 30), 3), ((3,), 25)])
def test_clusters_too_rare_for_the_fitted_sample(rng, widths, spread, n_clusters):
    truth = of_sizes([20_000] * 3 + [60, 25, 12], rng)
    views = [gaussians(truth, rng, width, spread) for width in widths]
    model = fit(views, n_clusters, 4000)
    assert accuracy(truth, model.labels_) == 1
    assert np.count_nonzero(model.graph_.sum(1)) <= 4000
    assert_array_equal(model.predict(views), model.labels_)
    assert accuracy(truth, model.add_view(gaussians(truth, rng)).labels_) == 1


@pytest.mark.parametrize("width", [1, 2, 5])
def test_the_tails_of_sampled_clusters_are_no_rare_ones(rng, width):
    view = rng.standard_t(5, (60_000, width)) + 40 * rng.integers(2, size=(60_000, 1))
    assert fit([view], "auto", 6000).n_clusters_ == 2


def test_a_small_island_leaves_a_cluster_that_smoothing_has_rippled():
    for rng in map(np.random.default_rng, range(4)):
        truth = of_sizes([500, 10], rng)
        assert accuracy(truth, fit([gaussians(truth, rng)], 2).labels_) == 1


@pytest.mark.parametrize(("k", "size"), [(900, 30), (900, 10), (196, 40)])
def test_chance_splits_or_joins_none_of_very_many_blobs(rng, k, size):
    truth = of_sizes([size] * k, rng)
    view = rng.normal(20 * np.column_stack(np.divmod(truth, k**0.5)))
    assert fit([view], "auto").n_clusters_ == k


def test_no_row_strays_among_more_blobs_than_the_search_has_cells(rng):
    truth = of_sizes([15] * 2000, rng)
    assert ari(truth, fit([gaussians(truth, rng, 200)], "auto").labels_) == 1


def test_a_giant_stays_whole_if_k_counts_clusters_that_cannot_be_found(rng):
    truth = of_sizes([3000] + [400] * 4, rng)
    labels = fit([gaussians(truth, rng), gaussians(truth, rng, 30)], 7).labels_
    assert len(set(labels)) == 7
    assert len(set(labels[truth == 0])) == 1


def test_curved_clusters():
    points, truth = make_moons(1500, noise=0.06, random_state=0)
    assert accuracy(truth, fit([points], 2).labels_) == 1


@pytest.mark.parametrize("seed", range(4))
def test_thin_clusters_do_not_break_without_k(seed):
    points, truth = make_moons(500, noise=0.05, random_state=seed)
    assert ari(truth, fit([points], "auto").labels_) == 1


def test_more_components_than_clusters_are_grouped_by_distance(rng):
    fine = of_sizes([30] * 40, rng)
    centers = rng.normal(0, 6, (5, 20))[np.arange(40) % 5] + rng.normal(0, 2, (40, 20))
    assert accuracy(fine % 5, fit([rng.normal(centers[fine], 0.5)], 5).labels_) == 1


def test_a_narrow_view_of_noise_makes_no_clusters(rng):
    assert fit([rng.normal(size=(5000, width)) for width in (50, 3)], "auto").n_clusters_ == 1


@pytest.mark.parametrize("shape", [(100, 1000), (200, 200), (40, 3000)])
def test_wide_noise_makes_no_clusters(rng, shape):
    assert [fit([rng.normal(size=shape)], "auto").n_clusters_ for _ in range(4)] == [1] * 4


@pytest.mark.parametrize(("size", "width"), [(25, 2), (50, 2), (30, 3), (100, 5)])
def test_chance_gaps_in_a_small_table_make_no_clusters(rng, size, width):
    for _ in range(5):
        truth, table = of_sizes([size] * 2, rng), rng.normal(size=(2 * size, width))
        table[:, 0] += 10 * truth
        assert ari(truth, fit([table], "auto").labels_) == 1


def test_a_few_dozen_rows_of_noise_seldom_make_clusters(rng):
    counts = [fit([rng.normal(size=(30, 4))], "auto").n_clusters_ for _ in range(20)]
    assert counts.count(1) >= 18


@pytest.mark.parametrize("width", [3, 4])
def test_a_large_uniform_sample_is_not_cut_into_sectors(rng, width):
    assert [fit([rng.random((20_000, width))], "auto").n_clusters_ for _ in range(2)] == [1, 1]


def test_one_blob_in_200_columns_is_one_cluster():
    for seed in range(4):
        rng = np.random.default_rng(100 + seed)
        view = gaussians(of_sizes([2000], rng), rng, 200)
        assert FastMVC(random_state=seed).fit([view]).n_clusters_ == 1


@pytest.mark.parametrize(("n_factors", "width"), [(20, 20), (12, 100)])
def test_correlated_noise_makes_no_clusters(rng, n_factors, width):
    for _ in range(6):
        view = rng.normal(rng.normal(size=(1000, n_factors)) @ rng.normal(size=(n_factors, width)))
        assert fit([view], "auto").n_clusters_ == 1


def test_a_rare_cluster_does_not_make_a_large_one_split(rng):
    for _ in range(8):
        truth = of_sizes([2000, 200, 20], rng)
        assert fit([gaussians(truth, rng, 10) for _ in "ab"], "auto").n_clusters_ == 3


@pytest.mark.parametrize("seed", range(3))
def test_whole_numbers_do_not_cut_a_cluster_into_layers(seed):
    rng = np.random.default_rng(seed)
    truth = of_sizes([500] * 4, rng)
    view = np.round(rng.normal(7 * np.c_[0 * truth, truth // 2, truth % 2]) / 1.5)
    assert accuracy(truth, fit([view], 4).labels_) > 0.99


@pytest.mark.parametrize(("k", "width", "top"), [(3, 5, 5), (4, 10, 5), (2, 4, 7), (1, 10, 5)])
def test_ratings_are_not_divided_between_their_values(rng, k, width, top):
    truth = of_sizes([1200 // k] * k, rng)
    profiles = np.where(np.arange(width) % k == np.arange(k)[:, None], top - 1, 1.7)
    model = fit([np.rint(rng.normal(profiles[truth], 0.6)).clip(1, top)], "auto")
    assert model.n_clusters_ == k
    assert accuracy(truth, model.labels_) > 0.99


@pytest.mark.parametrize("mean", [0.4, 1])
def test_small_counts_are_not_divided_between_zero_and_one(rng, mean):
    for _ in range(3):
        assert fit(list(rng.poisson(mean, (2, 2500, 4))), "auto").n_clusters_ == 1


def test_overlapping_ratings_are_clustered_as_well_as_by_their_centers(rng):
    truth, profiles = of_sizes([1000] * 3, rng), 2.5 + 1.5 * np.tile(np.eye(3), 2)
    view = np.rint(rng.normal(profiles[truth], 0.9)).clip(1, 5)
    best = np.square(view[:, None] - profiles).sum(2).argmin(1)
    assert accuracy(truth, fit([view], 3).labels_) > accuracy(truth, best) - 0.03


@pytest.mark.parametrize("k", [1, 5])
def test_chance_gaps_in_one_column_make_no_clusters(rng, k):
    assert fit([rng.normal(12 * of_sizes([3000 // k] * k, rng))[:, None]], "auto").n_clusters_ == k


@pytest.mark.parametrize("is_one_hot", [False, True])
def test_idle_categories_beside_measurements_make_no_clusters(rng, is_one_hot):
    truth = of_sizes([400] * 3, rng)
    categories = rng.integers([2, 3, 5], size=(1200, 3))
    if is_one_hot:
        categories = np.hstack([np.eye(column.max() + 1)[column] for column in categories.T])
    assert (
        accuracy(truth, fit([np.c_[rng.normal(9 * np.eye(3)[truth]), categories]], "auto").labels_)
        > 0.99
    )


@pytest.mark.parametrize(
    ("sizes", "width", "seed"),
    [
        ([950, 70, 70, 70], 4, 0),
        ([1000, 15], 5, 0),
        ([2000, 20, 20], 8, 8),
        ([5000, 15, 15, 15], 20, 0),
    ],
)
def test_small_clusters_beside_a_large_one_in_few_columns(sizes, width, seed):
    rng = np.random.default_rng(seed)
    truth = of_sizes(sizes, rng)
    view = rng.normal(9 * np.linalg.qr(rng.normal(size=(width, width)))[0][truth])
    for n_clusters in len(sizes), "auto":
        assert matched_f1(truth, fit([view], n_clusters).labels_) > 99


def test_a_small_cluster_far_beyond_a_large_one_is_its_own(rng):
    truth = of_sizes([400, 400, 400, 15], rng)
    centers = 10 * np.eye(4, 10)
    centers[3] = 20 * centers[0]
    assert accuracy(truth, fit([rng.normal(centers[truth])]).labels_) == 1


@pytest.mark.parametrize("size", [3, 5])
def test_clusters_smaller_than_a_neighborhood(rng, size):
    truth = classes(60 * size, 60)
    assert accuracy(truth, fit([gaussians(truth, rng), gaussians(truth, rng)], 60).labels_) == 1


@pytest.mark.parametrize("n_clusters", [K, "auto"])
@pytest.mark.parametrize("n_copies", [25, 100, 200])
def test_copies_of_a_row_take_no_cluster(rng, n_copies, n_clusters):
    truth, rows = classes(800), np.append(np.arange(800), [0] * n_copies)
    views = [gaussians(truth, rng, width, 1.0)[rows] for width in (20, 30)]
    assert accuracy(truth[rows], fit(views, n_clusters).labels_) > 0.99


@pytest.mark.parametrize("n_clusters", [5, "auto"])
@pytest.mark.parametrize("distance", [0, 6])
def test_a_cluster_of_identical_rows_takes_no_others(rng, distance, n_clusters):
    truth = of_sizes([400] * 5, rng)
    views = [gaussians(truth, rng, width) for width in (20, 15)]
    for view in views:
        view[truth == 0] = rng.normal(0, distance, view.shape[1])
    assert accuracy(truth, fit(views, n_clusters).labels_) == 1


def test_with_k_given_a_third_of_the_rows_may_be_copies(rng):
    truth, rows = classes(800), np.append(np.arange(800), [0] * 400)
    views = [gaussians(truth, rng, width, 1.0)[rows] for width in (20, 30)]
    assert accuracy(truth[rows], fit(views).labels_) > 0.99


def test_words_that_only_a_rare_topic_has_are_kept(rng):
    truth = of_sizes([4000] * 3 + [20], rng)
    words = 200 * truth[:, None] + rng.integers(200, size=(len(truth), 12))
    counts = sp.csr_array((np.ones(words.size), (np.arange(words.size) // 12, words.ravel())))
    assert accuracy(truth, fit([counts]).labels_) == 1


# Scaling.


def reads(truth, rng, width, depths, effect):
    shares = rng.lognormal(0, 1.2, width) * rng.lognormal(0, effect, (truth.max() + 1, width))
    means = (shares / shares.sum(1, keepdims=True))[truth] * depths[:, None]
    return rng.poisson(means * rng.gamma(20, 1 / 20, means.shape))


def test_dense_counts_do_not_cluster_by_depth(rng):
    truth = classes(90, 3)
    counts = reads(truth, rng, 500, rng.lognormal(12, 0.5, 90), 0.15)
    assert accuracy(truth, fit([counts], 3).labels_) == 1


def test_sparse_counts_do_not_cluster_by_depth(rng):
    truth = classes(600, 3)
    counts = reads(truth, rng, 1500, rng.choice([150, 900], 600), 0.45)
    assert np.mean(counts > 0) < 0.3
    assert accuracy(truth, fit([sp.csr_array(counts)], 3).labels_) > 0.95


def test_counts_that_differ_only_by_their_total_keep_it(rng):
    truth = classes(300, 3)
    counts = rng.poisson(np.outer(3.0**truth, rng.uniform(5, 20, 50)))
    assert accuracy(truth, fit([counts], 3).labels_) == 1


@pytest.mark.parametrize("n_categories", [5, 10])
def test_an_idle_category_does_not_replace_the_clusters(rng, n_categories):
    truth, dummies = classes(800), np.eye(n_categories)[rng.integers(n_categories, size=800)]
    assert accuracy(truth, fit([np.c_[gaussians(truth, rng), dummies]]).labels_) > 0.99


def test_a_view_of_one_idle_category_does_not_replace_the_clusters(rng):
    truth, idle = rng.integers(4, size=2000), np.eye(6)[rng.integers(6, size=2000)]
    assert accuracy(truth, fit([gaussians(truth, rng, spread=1), idle], 4).labels_) > 0.95


@pytest.mark.parametrize("n_clusters", [2, "auto"])
def test_one_column_with_two_peaks_among_many_of_noise(rng, n_clusters):
    truth = classes(600, 2)
    view = np.c_[rng.normal(8 * truth), rng.normal(size=(600, 50))]
    assert ari(truth, fit([view], n_clusters).labels_) > 0.97


def test_rows_that_lack_the_same_cell_form_no_cluster(rng):
    truth = rng.integers(3, size=1200)
    views = [gaussians(truth, rng, 4, 5) for _ in "ab"]
    views = [np.where(rng.random(view.shape) < 0.2, np.nan, view) for view in views]
    assert ari(truth, fit(views, "auto").labels_) > 0.97


@pytest.mark.parametrize("k", [5, 10])
def test_blobs_in_one_column(rng, k):
    truth = rng.integers(k, size=2000)
    assert accuracy(truth, fit([rng.normal(10 * truth)[:, None]], k).labels_) > 0.99


def test_the_scaling_does_not_depend_on_the_order_of_the_rows(rng):
    truth = np.repeat([0, 1], [80, 320])
    is_first = (truth == 0)[:, None]
    views = [
        np.where(is_first, rng.poisson(0.05, (400, 40)), rng.poisson(9, (400, 40))),
        np.where(is_first, rng.poisson(3, (400, 40)), rng.lognormal(size=(400, 40))),
        np.where(is_first, rng.normal(size=(400, 40)), rng.poisson(0.1, (400, 40))),
    ]
    model = fit(views, 2)
    for order in np.arange(400)[::-1], rng.permutation(400):
        assert fit([view[order] for view in views], 2).scaling_ == model.scaling_


def test_z_scores_of_skewed_values_are_not_taken_for_counts(rng):
    skewed = np.exp(gaussians(classes(), rng, 40, 0.5))
    model = fit({"raw": skewed, "scores": (skewed - skewed.mean(0)) / skewed.std(0)})
    assert model.scaling_ == {"raw": "counts", "scores": "standard"}


# Zeros.


@pytest.mark.parametrize("width", [31, 32])
def test_a_group_with_no_symptom_is_a_cluster_in_a_narrow_and_a_wide_table(rng, width):
    truth = classes(600)
    symptoms = rng.random((600, width)) < 0.85 * (np.arange(width) // 8 == truth[:, None] - 1)
    labels = fit([symptoms]).labels_
    assert labels.min() == 0
    assert len(set(labels[truth == 0])) == 1
    assert accuracy(truth, labels) > 0.95  # A row with few of its symptoms is nearer to none.


def test_predict_takes_zero_rows_as_absent_though_the_fit_saw_none(rng):
    first, second = (20 + gaussians(classes(), rng, width, 1.0) for width in (20, 30))
    model = fit([first, second])
    assert_array_equal(model.predict([first, 0 * second]), model.predict([first, None]))


def test_only_a_row_of_nan_in_every_view_has_no_label(rng):
    views = [20 + gaussians(classes(), rng), text_view(classes()).toarray()]
    for view in views:
        view[0], view[1] = np.nan, 0
    model = fit(views)
    assert_array_equal(np.flatnonzero(model.labels_ < 0), [0])
    assert_array_equal(model.predict(views), model.labels_)


# Promises.


def test_many_clusters_that_start_from_the_graph(rng):
    truth = of_sizes(rng.integers(8, 40, 300), rng)
    assert accuracy(truth, fit([gaussians(truth, rng, 32)], 300).labels_) > 0.995


def test_many_faint_clusters_come_close_to_their_true_centers(rng):
    truth = of_sizes([25] * 100, rng)
    views = [gaussians(truth, rng, 60, 0.45) for _ in "ab"]
    assert accuracy(truth, fit(views, 100).labels_) > 0.85


def test_one_more_cluster_makes_no_jump(rng):
    truth = classes(3200, 160)
    views = [gaussians(truth, rng, 64, 0.6) for _ in range(2)]
    scores = [accuracy(truth, fit(views, k).labels_) for k in (159, 160, 161)]
    assert np.ptp(scores) < 0.03
    assert scores[1] > 0.9


def test_identical_rows_share_a_label_though_only_one_was_fitted(rng):
    rows = np.tile(rng.normal(size=(600, 10)), (2, 1))
    assert_array_equal(*fit([rows], max_samples=400).labels_.reshape(2, -1))


def test_must_link_holds_beside_known_labels(rng):
    truth, known = np.arange(400) // 100, np.full(400, -1)
    known[[0, 1, 100]] = 0, 1, 2
    model = fit([gaussians(truth, rng)], known_labels=known, must_link=[(0, 2), (1, 3), (100, 399)])
    assert_array_equal(model.labels_[[0, 2, 1, 3, 100, 399]], [0, 0, 1, 1, 2, 2])


def test_must_link_gives_an_absent_sample_its_partners_label(rng):
    view = gaussians(classes(), rng)
    view[0] = np.nan
    labels = fit([view], must_link=[(0, 1)]).labels_
    assert labels[0] == labels[1] >= 0


def test_predict_gives_the_fitted_rows_their_labels_in_noisy_data(rng):
    truth = classes(700, 15)
    views = [gaussians(truth, rng, 100, 0.2) for _ in range(2)]
    model = fit(views, 15)
    assert accuracy(truth, model.labels_) < 0.9
    assert np.mean(model.predict(views) == model.labels_) > 0.99


@pytest.mark.parametrize("keyword", ["must_link", "cannot_link", "known_labels"])
def test_prior_knowledge_changes_the_labels_and_not_the_embedding(rng, keyword):
    truth = np.arange(240) % K
    views = [gaussians(truth, rng, 20, 0.7), gaussians(truth, rng, 30, 0.7)]
    wrong = {
        "must_link": [(0, 1), (2, 3)],
        "cannot_link": [(a, b) for a in range(0, 240, 8) for b in range(4, 240, 8)],
        "known_labels": np.append([0, 0, 1, 1], np.full(236, -1)),
    }
    free, guided = fit(views), fit(views, **{keyword: wrong[keyword]})
    assert accuracy(free.labels_, guided.labels_) < 1
    assert_allclose(guided.embedding_, free.embedding_, atol=1e-6)
