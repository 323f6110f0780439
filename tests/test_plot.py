import io
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from fastmvc import CCMVCFSF, CICAG, FastMVC, plot
from fastmvc.plot._sample import uniform_rows

Figure = pytest.importorskip("matplotlib.figure").Figure

NAMES = [r"cost $\nope$", "_hidden", "a_very_long_name_of_a_file_of_view_3"]


def blobs(n_samples, n_clusters):
    rng = np.random.default_rng(0)
    classes = np.arange(n_samples) % n_clusters
    return {name: rng.normal(rng.normal(0, 1.5, (n_clusters, 20))[classes]) for name in NAMES}


def drawn(draw, model):
    ax = Figure().add_subplot()
    assert draw(model, ax) is ax
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


@pytest.fixture(scope="module")
def model():
    model = FastMVC(16, random_state=0)
    for name, view in blobs(640, 16).items():
        model.add_view(view, name)
    return model


@pytest.fixture(scope="module")
def anchored():
    return CICAG(4, random_state=0).fit(blobs(200, 4))


def points_of(model, color=None):
    return drawn(partial(plot.sample_map, color=color), model).collections[0]


class Stub:
    """A model of 40 samples, which the map shows in the order of `shown`."""

    labels_ = np.arange(40) % 2
    embedding_ = np.random.default_rng(0).normal(size=(40, 3))
    sample_ids_ = np.char.add("s", np.arange(40).astype(str))
    shown = uniform_rows(40, 40)


def test_the_map_keeps_many_clusters_apart(model):
    ax = drawn(plot.sample_map, model)
    labels = model.labels_[uniform_rows(640, 640)]
    assert silhouette_score(ax.collections[0].get_offsets(), labels) > 0.5
    assert [text.get_text() for text in ax.texts] == [str(number) for number in range(16)]


def test_labels_do_not_move_the_map():
    noise = np.random.default_rng(0).normal(size=(200, 5))
    model = FastMVC(5, random_state=0).fit([noise], known_labels=np.arange(200) % 5)
    unguided = FastMVC(2, random_state=0).fit([noise])
    np.testing.assert_array_equal(points_of(model).get_offsets(), points_of(unguided).get_offsets())


@pytest.mark.parametrize("width", [2, 20, 200])
def test_noise_is_one_cloud(width):
    model = FastMVC(5, random_state=0).fit([np.random.default_rng(0).normal(size=(400, width))])
    positions = np.asarray(points_of(model).get_offsets())
    assert silhouette_score(positions, KMeans(5, random_state=0).fit_predict(positions)) < 0.45


def test_the_map_samples_a_large_model_and_leaves_out_unknown_samples():
    class Large:
        labels_ = np.repeat([-1, 0, 1], [100_000, 450_000, 450_000])
        embedding_ = np.eye(3, 2, dtype=np.float32)[labels_]

    ax = drawn(plot.sample_map, Large)
    assert 3500 < (shown := len(ax.collections[0].get_offsets())) < 3700
    assert f"{shown:,} of 1,000,000" in ax.get_xlabel()


@pytest.mark.parametrize("column", [np.append(np.nan, np.linspace(0, 1, 39)), np.arange(40) ** 2])
def test_a_quantity_gets_a_color_bar(column):
    points = points_of(Stub, column)
    np.testing.assert_array_equal(points.get_array().data, column[Stub.shown])
    assert points.colorbar is not None


@pytest.mark.parametrize(
    ("column", "entries"),
    [([*NAMES[:2], None, np.nan], NAMES[1::-1]), ([3, 1, -1, -1, 0, 2, 2, 2], list("0123"))],
)
def test_categories_get_a_legend_of_plain_text(column, entries):
    column = np.resize(np.array(column), 40)
    points = points_of(Stub, column)
    legend = points.axes.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == entries
    key = dict(zip(entries, (patch.get_facecolor() for patch in legend.get_patches()), strict=True))
    expected = [key.get(str(value), (0.85, 0.85, 0.85, 1)) for value in column[Stub.shown]]
    np.testing.assert_allclose(points.get_facecolors(), expected)


def test_a_series_is_matched_by_id():
    series = pytest.importorskip("pandas").Series(np.arange(40.0), Stub.sample_ids_, name=NAMES[0])
    values = points_of(Stub, series[:0:-1]).get_array().data
    np.testing.assert_array_equal(values, np.where(Stub.shown == 0, np.nan, Stub.shown))
    with pytest.raises(ValueError, match="none of the IDs"):
        points_of(Stub, series.add_prefix("other"))


@pytest.mark.parametrize("column", ["red", np.zeros(39), np.zeros((40, 3))])
def test_a_column_of_the_wrong_shape_is_refused(column):
    with pytest.raises(ValueError, match="one value for each of the 40 samples"):
        points_of(Stub, column)


def test_the_bars_of_the_levels_nest_and_have_the_clusters_sizes(model):
    ax, above = drawn(plot.levels, model), set()
    for level, bars, tick in zip(model.levels_, ax.collections, ax.get_yticklabels(), strict=True):
        edges = [0, *(path.vertices[:, 0].max() for path in bars.get_paths())]
        assert sorted(np.diff(edges)) == sorted(np.bincount(level))
        assert above < (above := set(edges))
        assert tick.get_text() == str(level.max() + 1)
        assert (tick.get_fontweight() == "bold") == np.array_equal(level, model.labels_)


def test_weights_are_drawn_under_plain_names(model):
    ax = drawn(plot.view_weights, model)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], model.view_weights_)
    shown = [label.get_text() for label in ax.get_yticklabels()]
    assert shown == [*NAMES[:2], "a_very_long…_of_view_3"]


def test_agreement_leaves_out_the_diagonal_and_the_model_alone(model):
    before = model.view_agreement_.copy()
    image = drawn(plot.view_agreement, model).images[0].get_array()
    np.testing.assert_array_equal(image.mask, np.eye(3, dtype=bool))
    assert image[0, 1] == pytest.approx(before[0, 1])
    np.testing.assert_array_equal(model.view_agreement_, before)


def test_convergence(model):
    line = drawn(plot.convergence, model).lines[0]
    np.testing.assert_array_equal(line.get_ydata(), model.objective_)


def test_history_has_a_column_for_each_step(model):
    ax = drawn(plot.label_history, model)
    assert ax.images[0].get_array().shape == (640, 3, 3)
    assert [label.get_text() for label in ax.get_xticklabels()][:2] == [NAMES[0], "+ _hidden"]


def test_similarity_and_anchor_graph_are_block_diagonal(anchored):
    cosines = drawn(plot.similarity, anchored).images[0].get_array()
    assert cosines[:50, :50].mean() > 0.9 > 0.2 > cosines[:50, 50:].mean()
    graph = drawn(plot.anchor_graph, anchored).images[0].get_array()
    assert graph[:50, :3].mean() > 2 * graph[:50, 3:].mean()


def test_scores_for_k_mark_the_choice():
    model = FastMVC("auto", random_state=0).fit(blobs(200, 4))
    curve, choice = drawn(plot.k_scores, model).lines
    assert dict(curve.get_xydata().tolist()) == model.k_scores_
    assert choice.get_xdata()[0] == model.n_clusters_


@pytest.mark.parametrize(
    "draw", [plot.levels, plot.view_weights, plot.label_history, plot.k_scores]
)
def test_a_plot_that_does_not_apply_says_what_it_needs(draw, anchored):
    with pytest.raises(ValueError, match="this plot needs a"):
        draw(anchored)


def titles(fitted):
    return {ax.get_title() for ax in plot.sheet(fitted, Figure()).axes}


def test_the_sheet_holds_what_applies(model, anchored):
    ours, theirs = titles(model), titles(anchored)
    assert ours - theirs >= {"Levels", "Agreement between views", "Clusters as views were added"}
    assert theirs - ours >= {"Anchor graph"}


def test_the_sheet_has_no_panel_for_a_single_number():
    views = list(blobs(60, 2).values())
    assert "View weights" not in titles(FastMVC(2, random_state=0).fit(views[:1]))
    assert "Agreement between views" not in titles(FastMVC(2, random_state=0).fit(views[:2]))
    assert "Levels" not in titles(CCMVCFSF(2, random_state=0).fit(views[:2]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", [FastMVC, CCMVCFSF, CICAG])
@pytest.mark.parametrize("k", [1, 2, 5])
def test_the_sheet_of_a_degenerate_fit(method, k):
    view = np.vstack([np.eye(3), np.eye(3), np.full(3, np.nan)])
    figure = plot.sheet(method(k, random_state=0).fit([view]), Figure())
    assert figure.axes[0].get_title() == "Map of the samples"


def test_a_figure_is_made_when_none_is_given(model):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = plot.convergence(model).figure
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)


def test_importing_the_command_and_the_plots_needs_no_optional_package():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['matplotlib', 'pandas', 'dask']))\n"
        "import fastmvc.plot, fastmvc._cli.main"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
