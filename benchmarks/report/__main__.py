"""Print the benchmarks as Markdown tables."""

import argparse
import os
import sys
import time
from importlib import import_module
from pathlib import Path

from benchmarks.cases.methods import ESTIMATORS, warm_up
from benchmarks.data import MissingData
from benchmarks.pages import DOCS, write_tables
from benchmarks.report.parts import Header, Picture, Size, markdown

SECTIONS = (
    *("peers", "races", "scaling", "shapes", "plain", "kernels", "startup", "suite", "accuracy"),
    *("special", "forgetting", "rules", "retained", "lifecycle", "new_rows", "batches", "markers"),
    *("dask", "large"),
)
_BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.report", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"by default all: {', '.join(SECTIONS)}")
    parser.add_argument("--quick", action="store_true", help="tiny inputs, to see that it runs")
    parser.add_argument(
        "--write",
        nargs="?",
        type=Path,
        const=DOCS,
        metavar="DIR",
        help="also rewrite the tables in DIR's pages, and DIR/images/ (by default in docs)",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if overrides := [name for name in _BLAS_OVERRIDES if name in os.environ]:
        parser.error(f"unset {' and '.join(overrides)}: BLAS must choose its own kernels")
    return arguments


def _prepared(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _report(section: str, size: Size, folder: Path | None) -> None:
    lines = []
    for part in import_module(f"benchmarks.report.{section}").run(size):
        if not isinstance(part, Picture):
            lines.append("\n" * (isinstance(part, Header) and bool(lines)) + markdown(part))
            print(lines[-1], flush=True)
        elif folder:
            part.figure.savefig(_prepared(folder / "images" / part.name), dpi=130)
    if folder:
        write_tables(folder, f"report {section}", "\n".join(lines))


def main() -> None:
    arguments = _arguments()
    for name in ESTIMATORS:
        warm_up(name)
    for section in arguments.sections or SECTIONS:
        print(f"\n## {section}\n", flush=True)
        start = time.perf_counter()
        try:
            _report(section, Size(arguments.quick), arguments.write)
        except MissingData as reason:
            print(f"Skipped: {reason}.")
        print(f"\n({section} took {time.perf_counter() - start:.0f} s)", file=sys.stderr)


if __name__ == "__main__":
    main()
