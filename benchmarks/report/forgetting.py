"""FastMVC under other orders of the views, noise and repeats."""

import numpy as np

from benchmarks.cases.forgetting import MEASURES, forgetting
from benchmarks.report.parts import Header, Parts, Size, decimals


def run(size: Size) -> Parts:
    yield Header(["FastMVC", *MEASURES])
    table = []
    for dataset in size.sets:
        table.append(forgetting(dataset, size.seeds))
        yield [dataset, *decimals(table[-1], 2)]
    yield ["**Mean**", *decimals(np.mean(table, 0), 2)]
