"""The inputs, each as (views, labels). Real data is read from folders named by the environment."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from fastmvc import Kernel, read_views

Labeled = tuple[list[Any], np.ndarray]

BENCHMARK_NAMES = (
    *("100Leaves", "3Sources", "ACM", "BBCSport", "CiteSeer", "Cora", "Handwritten", "MNIST-4"),
    *("MSRC-v5", "Movies", "Prokaryotic", "ProteinFold", "Reuters-1200", "WebKB", "Wikipedia"),
)
FASHION_VIEWS = ("pixels", "gradients", "texture")
UNKNOWN = -1
"""The label of a sample that is clustered but not scored."""

_BLOCK = 65536


class MissingData(NotImplementedError):
    """asv skips a benchmark whose `setup` raises NotImplementedError."""


def _folder(variable: str) -> Path:
    folder = os.environ.get(variable)
    if not folder or not Path(folder).is_dir():
        raise MissingData(f"{variable} does not name a folder")
    return Path(folder)


def data_folder() -> Path:
    return _folder("FASTMVC_DATA")


def _codes(labels: Any) -> np.ndarray:
    return np.unique(np.ravel(labels), return_inverse=True)[1]


def _order(n_samples: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(n_samples)


def _shuffled(views: Any, labels: np.ndarray, seed: int) -> Labeled:
    order = _order(len(labels), seed)
    return [view[order] for view in views], labels[order]


def load_benchmark(name: str, seed: int = 0) -> Labeled:
    """One labeled set with its rows shuffled: most of the files are sorted by class."""
    content = scipy.io.loadmat(data_folder() / "benchmark" / f"{name}.mat")
    return _shuffled(content["X"].ravel(), _codes(content["y"]), seed)


def load_suite(name: str) -> tuple[list[Any], np.ndarray, np.ndarray | None]:
    """A single-cell or text set, which is stored shuffled: views, labels and any batches."""
    file, views = np.load(data_folder() / "suite" / f"{name}.npz"), []
    for i, kind in enumerate(json.loads(str(file["about"]))["kinds"]):
        if f"X{i}" in file:
            view = file[f"X{i}"].astype(np.float32)
        else:
            data, indices = file[f"X{i}_data"].astype(np.float32), file[f"X{i}_indices"]
            parts = data, indices.astype(np.int32), file[f"X{i}_indptr"]
            view = sp.csr_array(parts, tuple(file[f"X{i}_shape"]))
        views.append(normalize(view) if kind == "embedding" else view)
    return views, file["y"].astype(int), file.get("batch")


def load_fashion(seed: int = 0) -> Labeled:
    """What `python -m benchmarks.make_fashion` wrote to the folder FASTMVC_FASHION, shuffled."""
    folder = _folder("FASTMVC_FASHION")
    views = (np.load(folder / f"{name}.npy") for name in FASHION_VIEWS)
    return _shuffled(views, np.load(folder / "labels.npy"), seed)


def synthetic(
    n: int,
    k: int = 20,
    widths: tuple[int, ...] = (64, 128, 256),
    seed: int = 0,
    empty: Callable[..., np.ndarray] = np.empty,
) -> Labeled:
    """Unequal clusters; in each view a different half of them share a center in pairs.

    `empty(shape, dtype)` makes room for a view, which is filled block by block.
    """
    rng = np.random.default_rng(seed)
    labels = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8.0)))
    views = []
    for width in widths:
        centers = rng.standard_normal((k, width), np.float32) * np.float32(4 / width**0.5)
        twins = rng.permutation(k)[: k // 4 * 2].reshape(2, -1)
        centers[twins[0]] = centers[twins[1]]
        view = empty((n, width), np.float32)
        for start in range(0, n, _BLOCK):
            block = view[start : start + _BLOCK]
            rng.standard_normal(dtype=np.float32, out=block)
            block += centers[labels[start : start + _BLOCK]]
        views.append(view)
    return views, labels


def long_tailed(
    n: int, k: int = 60, widths: tuple[int, ...] = (64, 128, 256), seed: int = 0
) -> Labeled:
    """Cluster c holds a share of about c⁻²: at k = 60, from 61% down to 0.017%.

    Each cluster is stretched along three directions of its own, so a large one invites a split.
    """
    rng = np.random.default_rng(seed)
    shares = np.arange(1, k + 1) ** -2.0
    labels = rng.choice(k, n, p=shares / shares.sum())
    stretch = rng.standard_normal((n, 3), np.float32)
    members = [np.flatnonzero(labels == cluster) for cluster in range(k)]
    views = []
    for width in widths:
        shapes = rng.standard_normal((k, 4, width), np.float32) / np.float32(width**0.5)
        view = rng.standard_normal((n, width), np.float32)
        for rows, shape in zip(members, shapes, strict=True):
            for part in np.array_split(rows, 1 + len(rows) // _BLOCK):
                view[part] += 6 * shape[0] + 1.5 * stretch[part] @ shape[1:]
        views.append(view)
    return views, labels


def load_sentences(n: int) -> np.ndarray:
    """Up to 50,362 unit rows: the MiniLM embeddings of four text sets, shuffled together."""
    names = "clinc150", "banking77", "googlenews", "tweet89"
    stacked = np.vstack([load_suite(name)[0][0] for name in names])
    return stacked[_order(len(stacked), 0)[:n]]


def load_citeseq(seed: int = 0) -> Labeled:
    """Raw RNA and protein counts. Cells of no known type are labeled UNKNOWN."""
    import pandas as pd

    folder = data_folder() / "special" / "citeseq"
    cells = (folder / "rna_barcodes.txt").read_text().split()
    rna = sp.csr_array(scipy.io.mmread(folder / "rna.mtx.gz").T)
    proteins = pd.read_csv(folder / "adt.csv", index_col=0)[cells].to_numpy().T
    types = pd.read_csv(folder / "truth_InHouse.csv", index_col=0).loc[cells, "trueType"]
    labels = pd.factorize(types.where(types != "unknown"), sort=True)[0]
    return _shuffled([rna, proteins], labels, seed)


def load_three_sources(seed: int = 0) -> Labeled:
    """416 stories, of which each outlet covered only some. An absent row is NaN."""
    content = scipy.io.loadmat(data_folder() / "special" / "3Sources_416.mat")
    views = [np.where(content["ind"][:, [i]], content[f"V{i + 1}"], np.nan) for i in range(3)]
    return _shuffled(views, _codes(content["label"]), seed)


def load_tcga(seed: int = 0) -> Labeled:
    """Three omics tables through `read_views`, matched by ID. 70 tumours lack the proteins."""
    import pandas as pd

    folder = data_folder() / "special" / "tcga_brca"
    tables = read_views(*(folder / f"{name}.csv" for name in ("mrna", "mirna", "protein")))
    subtypes = pd.read_csv(folder / "labels.csv", index_col=0)["subtype"]
    views = [view.reindex(subtypes.index).to_numpy() for view in tables.views.values()]
    return _shuffled(views, _codes(subtypes), seed)


def load_incomplete_handwritten(seed: int = 0) -> Labeled:
    """Handwritten, with a different 30% of the rows removed from each view."""
    views, labels = load_benchmark("Handwritten", seed)
    rng = np.random.default_rng([1, seed])
    kept = (rng.permutation(len(labels)) >= 0.3 * len(labels) for _ in views)
    return [np.where(k[:, None], view, np.nan) for k, view in zip(kept, views, strict=True)], labels


def load_kernels(seed: int = 0) -> Labeled:
    """AR10P's six kernels."""
    content = scipy.io.loadmat(data_folder() / "special" / "AR10P_Kmatrix.mat")
    order = _order(len(content["Y"]), seed)
    kernels = np.moveaxis(content["KH"][order][:, order], 2, 0)
    return [Kernel(kernel) for kernel in kernels], _codes(content["Y"])[order]


SPECIAL = {
    "CITE-seq counts": load_citeseq,
    "3Sources, incomplete": load_three_sources,
    "TCGA BRCA": load_tcga,
    "Handwritten, 30% removed": load_incomplete_handwritten,
    "AR10P kernels": load_kernels,
}


def load(name: str, seed: int = 0) -> Labeled:
    """A benchmark set or a special one."""
    return SPECIAL[name](seed) if name in SPECIAL else load_benchmark(name, seed)
