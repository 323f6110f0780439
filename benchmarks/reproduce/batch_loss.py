"""CCMVC-FSF's Remark 3: the contrastive loss from batches, against its exact value."""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp

from benchmarks.reproduce import published
from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import load_case
from fastmvc import CCMVCFSF, ops

BATCH_COUNTS, DRAWS = (2, 4, 8, 16, 32), 20


def batched_loss(
    partition: np.ndarray, pairs: sp.csr_array, batches: Iterable[np.ndarray]
) -> float:
    """Eq. 12. Each batch's C_i is normalized by that batch's own ‖H_i‖², as in Eq. 8."""
    return sum(
        ops.contrastive_loss(partition[rows], pairs[rows][:, rows], n_jobs=1) for rows in batches
    )


def run(output: Output) -> None:
    rows = []
    for name in published.SETS:
        case = load_case(name)
        model, rng = case.fit(CCMVCFSF, kernel="linear"), np.random.default_rng(case.seed)
        partition, pairs = model.consensus_, model.pairs_
        exact = ops.contrastive_loss(partition, pairs, n_jobs=1)
        row = [name, exact]
        for count in BATCH_COUNTS:
            draws = (np.array_split(rng.permutation(len(partition)), count) for _ in range(DRAWS))
            errors = [100 * (batched_loss(partition, pairs, draw) / exact - 1) for draw in draws]
            row.append(f"{np.mean(errors):+.1f} ± {np.std(errors):.1f}")
        rows.append(row)
    output.table("batch_loss", ["Set", "Exact", *(f"{n} batches" for n in BATCH_COUNTS)], rows)
