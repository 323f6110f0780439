"""The README and the tutorials run, and what their prose says of the results holds."""

import pytest
from sklearn.metrics import adjusted_rand_score

from fastmvc import metrics
from tests.tutorials import ROOT, run

TUTORIALS = ROOT / "docs" / "tutorials"


def test_the_readme_finds_the_digits():
    names = run(ROOT / "README.md")
    assert metrics.purity(names["load_digits"]().target, names["model"].labels_) > 0.75


def test_two_halves_of_a_digit_are_better_than_one():
    names = run(TUTORIALS / "first-steps.md")
    one, both = names["alone"], names["model"].labels_
    assert adjusted_rand_score(names["digit"], both) > adjusted_rand_score(names["digit"], one)


def test_the_cells_follow_their_types_and_not_their_donors():
    pytest.importorskip("scanpy")
    names = run(TUTORIALS / "single-cells.md")
    real, simulated = names["cells"].obs, names["study"].obs
    assert adjusted_rand_score(real["bulk_labels"], real["fastmvc"]) > 0.3
    assert adjusted_rand_score(simulated["type"], simulated["fastmvc"]) > 0.9


def test_a_new_topic_gets_a_new_cluster():
    tickets = run(TUTORIALS / "arriving-texts.md")["tickets"]
    is_last = tickets["cluster"] == tickets["cluster"].max()
    assert adjusted_rand_score(tickets["topic"] == "battery", is_last) > 0.8
    assert tickets["cluster"].nunique() == tickets["topic"].nunique()


def test_writing_replaces_the_output_and_the_picture(tmp_path):
    text = "```python\nimport matplotlib.pyplot as plt\nprint(len(plt.plot([1])))\n```\n"
    text += "\n```text\n{}\n```\n\n![A line](line.png)\n"
    page = tmp_path / "page.md"
    page.write_text(text.format("stale"), "utf-8")
    run(page)
    assert list(tmp_path.iterdir()) == [page]
    run(page, write=True)
    assert page.read_text("utf-8") == text.format(1)
    assert (tmp_path / "line.png").exists()
