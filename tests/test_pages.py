"""The pages hold their own tables, and read on GitHub as they do when built."""

import re

import pytest

from benchmarks.pages import DOCS, write_tables
from benchmarks.report.__main__ import SECTIONS

PAGES = {path: path.read_text("utf-8") for path in [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")]}


def test_only_the_named_tables_are_replaced(tmp_path):
    page = "Text\n\n<!-- begin a -->\n{}<!-- end a -->\n\n<!-- begin a b -->\nx\n<!-- end a b -->\n"
    (tmp_path / "page.md").write_text(page.format(""), "utf-8")
    for tables in ("| first |", "| λ \\1 |\n\n| second |"):
        write_tables(tmp_path, "a", tables)
        assert (tmp_path / "page.md").read_text("utf-8") == page.format(f"\n{tables}\n\n")
    assert [path.name for path in tmp_path.iterdir()] == ["page.md"]


def test_tables_without_a_place_get_a_page(tmp_path):
    for tables in ("| old |", "| new |"):
        write_tables(tmp_path / "out", "a b", tables)
    text = (tmp_path / "out" / "a-b.md").read_text("utf-8")
    assert text == "<!-- begin a b -->\n\n| new |\n\n<!-- end a b -->\n"


def test_each_section_of_the_report_has_its_place():
    marked = re.findall(
        r"<!-- begin report (\w+) -->.*?<!-- end report \1 -->", "".join(PAGES.values()), re.DOTALL
    )
    assert set(marked) == set(SECTIONS)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_has_no_syntax_that_only_sphinx_knows(path):
    assert not re.findall(r"^(?:```|:::)\{\w.*|\{[\w:-]+\}`", PAGES[path], re.MULTILINE)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_links_only_to_files_that_exist(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[path])
    assert [target for target in targets if not (path.parent / target).exists()] == []
