import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def accuracies(capsys):
    def run(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(value) for value in re.findall(r"accuracy (\S+)", capsys.readouterr().out)]

    return run


def test_a_stream_of_views_improves_as_it_is_resumed(accuracies):
    first, _, _, last = accuracies("stream_of_views.py")
    assert last > max(first + 0.15, 0.7)


def test_multi_omics_finds_the_subtypes(accuracies):
    pytest.importorskip("mudata")
    assert accuracies("multi_omics.py")[0] > 0.9


def test_ops_as_a_backend_beats_each_half(accuracies):
    top, bottom, fused = accuracies("ops_backend.py")
    assert fused > max(top, bottom)
