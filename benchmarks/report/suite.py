"""FastMVC on the 29 sets, with k and without, beside the best peer of each set."""

import numpy as np

from benchmarks.cases.methods import n_classes
from benchmarks.cases.suite import GROUPS, best_peer, load_set, measure
from benchmarks.report.parts import BLANK, Header, Parts, Size, decimals


def _scores(name: str, seeds: tuple[int, ...]) -> tuple[list[float], float]:
    *own, best, count = measure(name, seeds)
    peers = [best_peer(name, given, score) for given in (True, False) for score in ("ARI", "F1")]
    return [*np.column_stack([own, peers]).ravel(), best], count


def run(size: Size) -> Parts:
    scores = [[f"{score}, {k}", "Peer"] for k in ("k given", "no k") for score in ("ARI", "F1")]
    yield Header(["Set", "Classes", "Found", *np.ravel(scores), "Best F1 at any level"])
    tables = {}
    for group, names in ({"classic": size.sets} if size.quick else GROUPS).items():
        for name in names:
            row, count = _scores(name, size.seeds)
            tables.setdefault(group, []).append(row)
            yield [name, n_classes(load_set(name)[1]), round(count), *decimals(row)]
    tables["all"] = [row for table in tables.values() for row in table]
    for group, table in tables.items():
        yield [f"**Mean, {group}**", BLANK, BLANK, *decimals(np.mean(table, 0))]
