"""Run the README and the tutorials. `python -m tests.tutorials` rewrites their output and pictures.

A page's Python blocks run in order, in one namespace. A `text` block right after one holds what it
prints, and an image right after either holds what it draws.
"""

import io
import re
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import pandas as pd

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "tutorials").glob("*.md"))]
_STEP = re.compile(
    r"```python\n(?P<code>.*?)```\n"
    r"(?P<output>\n```text\n.*?```\n)?"
    r"(?P<image>\n!\[[^\]]*\]\((?P<path>[^)]*)\)\n)?",
    re.DOTALL,
)


def run(page, write=False):
    """The page's variables after its last block. A block's output and picture must have a place."""
    names = {}

    def run_step(step):
        with redirect_stdout(io.StringIO()) as printed:
            exec(step["code"], names)
        lines = [line.rstrip() for line in printed.getvalue().splitlines()]
        assert bool(lines) == bool(step["output"]), f"no output, or no block for it:\n{step[0]}"
        assert len(plt.get_fignums()) == bool(step["image"]), f"no picture, or no link:\n{step[0]}"
        if write and step["image"]:
            plt.savefig(page.parent / step["path"], dpi=100, bbox_inches="tight")
        plt.close("all")
        output = "\n".join(["\n```text", *lines, "```\n"]) if lines else ""
        return f"```python\n{step['code']}```\n{output}{step['image'] or ''}"

    plt.switch_backend("agg")
    plt.close("all")
    wide = pd.option_context("display.width", 100, "display.max_columns", None)
    with TemporaryDirectory() as folder, chdir(folder), plt.rc_context(), wide:
        text = _STEP.sub(run_step, page.read_text("utf-8"))
    if write:
        page.write_text(text, "utf-8")
    return names


if __name__ == "__main__":
    for page in PAGES:
        run(page, write=True)
