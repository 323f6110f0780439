"""Each function of `fastmvc.ops`, with its plain version."""

from functools import partial

import numpy as np

from benchmarks.cases.baseline import Twins, default_counts, plain
from benchmarks.cases.neighbors import N_NEIGHBORS, RECALL
from benchmarks.data import synthetic
from fastmvc import ops

K = 10
OPERATIONS = [name for name in ops.__all__ if name.islower()]
SIZES = [200, 200_000]


def operations(n_samples: int, recall: float = RECALL) -> dict[str, Twins]:
    """On n × 64 features, n × 10 partitions and n × 30 scores, in float32.

    The plain search is exact, so it does equal work at a `recall` of 1.
    """
    views, rng = synthetic(n_samples, K, (64, 64))[0], np.random.default_rng(0)
    previous, current = (ops.base_partition(view, K, random_state=0) for view in views)
    partners = [ops.sample_partners(current, random_state=0)]
    pairs = ops.merge_pairs(partners)
    weight = 2 * n_samples / float(pairs.data.clip(0).sum())
    scores = rng.standard_normal((n_samples, 3 * K), np.float32)
    seeded = {
        "base_partition": (views[0], K),
        "sample_partners": (current, K),
        "mine_pairs": (current, K),
    }
    exact = {
        "nearest_neighbors": (views[0], N_NEIGHBORS),
        "merge_pairs": (partners,),
        "contrastive_loss": (current, pairs),
        "fuse_partitions": (previous, current, pairs, weight),
        "project_simplex": (scores,),
        "project_balanced": (scores,),
        "balanced_dual": (scores, rng.standard_normal(3 * K)),
    }
    # The plain versions get the seed, the numbers of pairs and the float32 tolerance of ops.
    ours = {name: {"random_state": 0} for name in [*seeded, "nearest_neighbors"]}
    theirs = {name: {"seed": 0} for name in seeded} | {"project_balanced": {"tol": 1e-5}}
    ours["nearest_neighbors"]["recall"] = recall
    for name in ("sample_partners", "mine_pairs"):
        theirs[name] |= default_counts(n_samples, K)
    return {
        name: Twins(
            partial(getattr(ops, name), *arguments, **ours.get(name, {})),
            partial(getattr(plain(), name), *arguments, **theirs.get(name, {})),
        )
        for name, arguments in (seeded | exact).items()
    }
