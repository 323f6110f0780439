"""Run the papers' experiments on one thread, and write their tables and figures."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.data import MissingData
from benchmarks.pages import DOCS
from benchmarks.reproduce import (
    ablation,
    anchor_ablation,
    anchor_grid,
    anchor_timing,
    batch_loss,
    candidates,
    convergence,
    forgetting,
    sensitivity,
    table2,
)
from benchmarks.reproduce.output import Output

EXPERIMENTS: dict[str, Callable[[Output], None]] = {
    "table2": table2.run,
    "seeds": table2.run_seeds,
    "sensitivity": sensitivity.run,
    "convergence": convergence.run,
    "r-accuracy": candidates.run_accuracy,
    "r-time": candidates.run_seconds,
    "ablation": ablation.run,
    "batch-loss": batch_loss.run,
    "forgetting": forgetting.run,
    "cicag-grid": anchor_grid.run,
    "cicag-ablation": anchor_ablation.run,
    "cicag-convergence": convergence.run_anchors,
    "cicag-time": anchor_timing.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproduce", description=__doc__)
    parser.add_argument("experiment", nargs="*", help=f"{', '.join(EXPERIMENTS)} (default: all)")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=DOCS,
        help="the folder whose pages get the tables (default: docs)",
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.experiment if name not in EXPERIMENTS]:
        parser.error(f"no experiment {unknown[0]!r}: choose from {', '.join(EXPERIMENTS)}")
    output = Output(arguments.output)
    with threadpool_limits(1):
        for name in arguments.experiment or EXPERIMENTS:
            start = time.perf_counter()
            try:
                EXPERIMENTS[name](output)
            except MissingData as error:
                parser.exit(1, f"{name}: {error}\n")
            print(f"{name} took {time.perf_counter() - start:.0f} s\n", flush=True)


if __name__ == "__main__":
    main()
