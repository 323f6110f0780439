import io
import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from fastmvc import CCMVCFSF, CICAG, FastMVC, plot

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


def test_the_map_keeps_many_clusters_apart(model):
    ax = drawn(plot.sample_map, model)
    assert silhouette_score(ax.collections[0].get_offsets(), np.sort(model.labels_)) > 0.5
    assert [text.get_text() for text in ax.texts] == [str(number) for number in range(16)]


def test_the_map_samples_a_large_model_and_keeps_a_tiny_cluster():
    class Large:
        labels_ = np.repeat([-1, 0, 1, 2], [10, 500_000, 500_000, 1])
        embedding_ = np.eye(3, dtype=np.float32)[labels_]

    ax = drawn(plot.sample_map, Large)
    assert len(ax.collections[0].get_offsets()) < 6010
    assert [text.get_text() for text in ax.texts] == ["0", "1", "2"]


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
    assert graph[:50, :3].sum() > 0.9 * 50


def test_scores_for_k_mark_the_choice():
    model = FastMVC("auto", random_state=0).fit(blobs(200, 4))
    curve, choice = drawn(plot.k_scores, model).lines
    assert dict(curve.get_xydata().tolist()) == model.k_scores_
    assert choice.get_xdata()[0] == model.n_clusters_


@pytest.mark.parametrize("draw", [plot.view_weights, plot.label_history, plot.k_scores])
def test_a_plot_that_does_not_apply_says_what_it_needs(draw, anchored):
    with pytest.raises(ValueError, match="this plot needs a"):
        draw(anchored)


def test_the_sheet_holds_what_applies(model, anchored):
    def titles(fitted):
        return {ax.get_title() for ax in plot.sheet(fitted, Figure()).axes}

    assert titles(model) - titles(anchored) >= {"View weights", "Clusters as views were added"}
    assert titles(anchored) - titles(model) >= {"Anchor graph"}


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
