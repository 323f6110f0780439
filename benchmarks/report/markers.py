"""The features that `describe` lists, beside those of scanpy's `rank_genes_groups`."""

import numpy as np
import scipy.sparse as sp

from benchmarks.data import load_suite
from benchmarks.report.parts import Header, Parts, Size, decimals
from fastmvc import FastMVC, describe


def run(size: Size) -> Parts:
    import scanpy

    yield Header(["Top ten genes", "Shared with scanpy, mean", "Least"])
    for name in ("teaseq",) if size.quick else ("cbmc_rna", "teaseq"):
        views, truth, _ = load_suite(name)
        model = FastMVC(truth.max() + 1, random_state=0).fit(views)
        data = scanpy.AnnData(sp.csr_matrix(views[0]), {"cluster": model.labels_.astype(str)})
        scanpy.pp.normalize_total(data)
        scanpy.pp.log1p(data)
        groups = np.flatnonzero(np.bincount(model.labels_) > 1).astype(str).tolist()
        scanpy.tl.rank_genes_groups(data, "cluster", groups=groups, method="t-test", n_genes=10)
        theirs, table = data.uns["rank_genes_groups"]["names"], describe(model, {0: views[0]})
        shared = [
            len(set(map(str, features)) & set(theirs[str(cluster)]))
            for cluster, features in zip(table["cluster"], table["features"], strict=True)
            if str(cluster) in groups
        ]
        yield [name, *decimals([np.mean(shared)]), min(shared)]
