"""Write measured tables into the pages of the docs."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def write_tables(folder: Path, name: str, tables: str) -> None:
    """Replace what stands between `<!-- begin NAME -->` and `<!-- end NAME -->` in each page.

    If no page of `folder` has those two lines, the tables get a page of their own.
    """
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    marked = re.compile(f"^{re.escape(begin)}$.*?^{re.escape(end)}$", re.DOTALL | re.MULTILINE)
    block = f"{begin}\n\n{tables.strip()}\n\n{end}"
    texts = {page: page.read_text("utf-8") for page in folder.glob("*.md")}
    pages = [page for page, text in texts.items() if marked.search(text)]
    for page in pages:
        page.write_text(marked.sub(lambda _: block, texts[page]), "utf-8")
    if not pages:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{name.replace(' ', '-')}.md").open("a", encoding="utf-8") as page:
            print(block, file=page)
