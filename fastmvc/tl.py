"""A tool for AnnData and MuData objects, in the manner of `scanpy.tl`."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, normalize_rows
from fastmvc._backend.assign import assign
from fastmvc._backend.graphs import edge_distances
from fastmvc._backend.threads import running
from fastmvc._fastmvc.estimator import FastMVC
from fastmvc._input.intake import by_name
from fastmvc._input.markers import Features
from fastmvc._optional import require
from fastmvc._solvers.neighbors import find_neighbors

__all__ = ["cluster"]

_NEIGHBORS = 10


def cluster(
    data: Any,
    n_clusters: int | str = "auto",
    *,
    use_rep: Any = None,
    layer: Any = None,
    batch_key: str | None = None,
    key_added: str = "fastmvc",
    random_state: Any = 0,
    copy: bool = False,
    **parameters: Any,
) -> Any:
    """Cluster cells with `FastMVC`, and store the result where scanpy's tools look for it.

    With the default `key_added` it writes `obs["fastmvc"]`, also in each modality,
    `obsm["X_fastmvc"]`, `obsp["fastmvc_connectivities"]`, `obsp["fastmvc_distances"]` and
    `uns["fastmvc"]`. If no other tool has left a graph under scanpy's default names, this one goes
    there too; else pass ``neighbors_key="fastmvc"`` to scanpy.

    Parameters
    ----------
    data : AnnData or MuData
        Each modality is a view, and may lack some of the cells.
    n_clusters : int or "auto", default="auto"
    use_rep, layer : str, list of str, or dict by modality, optional
        Entries of `obsm`, with "X" for `X`, and of `layers`. Each is a view, in place of `X`.
        In a MuData they are the modalities' entries, and a modality without any gives its `X`.
        The MuData's own `obsm` is searched first. Beside one of its entries, only those that are
        named are views.
    batch_key : str, optional
        The column of `obs`, or of the modalities' `obs`, that has each cell's batch.
    key_added : str, default="fastmvc"
    random_state : int, Generator or RandomState, default=0
    copy : bool, default=False
        Whether to write to a copy of `data`.
    **parameters
        Further parameters of `FastMVC`, such as `view_weights` and `n_jobs`.

    Returns
    -------
    AnnData, MuData or None
        The copy, if one was asked for.

    Examples
    --------
    >>> from anndata import AnnData
    >>> from sklearn.datasets import make_blobs
    >>> from fastmvc import tl
    >>> X, _ = make_blobs(300, n_features=20, centers=3, random_state=0)
    >>> cells = AnnData(X[:, :10], obsm={"protein": X[:, 10:]})
    >>> tl.cluster(cells, use_rep=["X", "protein"])
    >>> cells.obs["fastmvc"].value_counts().tolist()
    [100, 100, 100]
    """
    if not hasattr(data, "obs_names"):
        raise TypeError(f"data must be an AnnData or a MuData, not {type(data).__name__}")
    pd, modalities = require("pandas", "files"), by_name(data) or {}
    # Cells of the same order are matched by position, so that their names may repeat.
    is_aligned = all(part.obs_names.equals(data.obs_names) for part in modalities.values())
    views = _views(data, use_rep, layer, is_aligned)
    batch = None if batch_key is None else _column(data, batch_key, is_aligned)
    model = FastMVC(n_clusters, random_state=random_state, **parameters).fit(views, batch=batch)

    rows = slice(None) if is_aligned else pd.Index(model.sample_ids_).get_indexer(data.obs_names)
    if len(model.labels_) != data.n_obs or not (is_aligned or rows.min() >= 0):  # type: ignore[union-attr]
        raise ValueError("the modalities' cells are not those of the MuData: call its update()")
    embedding = model.embedding_[rows]
    with running(model.n_jobs):
        graph = _covering(model.graph_[rows][:, rows], embedding)
    codes = _without_lone_cells(model.labels_[rows], embedding, model.cluster_centers_)
    labels = pd.Categorical.from_codes(codes, np.arange(model.n_clusters_).astype(str))
    labels = pd.Series(labels, data.obs_names)

    data = data.copy() if copy else data
    for part in data, *getattr(data, "mod", {}).values():
        own = labels if is_aligned else labels[part.obs_names]
        part.obs[key_added] = own.array.remove_unused_categories()
    data.obsm[f"X_{key_added}"] = embedding
    keys = {f"{kind}_key": f"{key_added}_{kind}" for kind in ("connectivities", "distances")}
    data.obsp[keys["connectivities_key"]] = sp.csr_matrix(graph)
    data.obsp[keys["distances_key"]] = sp.csr_matrix(
        _lengths(graph, embedding, labels.cat.codes.to_numpy())
    )
    params = {"method": "umap", "n_neighbors": _NEIGHBORS, "use_rep": f"X_{key_added}"}
    weights = {"views": list(views), "view_weights": model.view_weights_}
    data.uns[key_added] = keys | {"params": params} | weights
    owner = data.uns.get("neighbors", {}).get("connectivities_key")
    is_free = "neighbors" not in data.uns and not {"connectivities", "distances"} & set(data.obsp)
    if is_free or owner == keys["connectivities_key"]:
        data.uns["neighbors"] = keys | {"params": dict(params)}
        for kind in "connectivities", "distances":
            data.obsp[kind] = data.obsp[keys[f"{kind}_key"]]
    return data if copy else None


def _views(data: Any, use_rep: Any, layer: Any, is_aligned: bool) -> dict[str, Features]:
    """A view is named after its modality, or its entry, or both where that takes both."""
    parts = dict(by_name(data) or {"": data})
    # A MuData's obsm also has a mask under each modality's name.
    joint = [] if "" in parts else [key for key in data.obsm if key not in parts]
    reps, layers = _chosen(parts, "use_rep", use_rep, joint), _chosen(parts, "layer", layer)
    own = [] if isinstance(use_rep, Mapping) else [key for key in _keys(use_rep) if key in joint]
    views = {key: _features(data.obsm[key], data, is_aligned) for key in own}
    for name, part in parts.items():
        matrices = {key: part.X if key == "X" else part.obsm[key] for key in reps[name]}
        matrices |= {f"layers/{k}" if k in matrices else k: part.layers[k] for k in layers[name]}
        for key, matrix in (matrices if matrices or own else {"X": part.X}).items():
            if matrix is None:
                raise ValueError(f"{name or 'the AnnData'} has no X: give use_rep or layer")
            title = f"{name}/{key}" if name and len(matrices) > 1 else name or key
            views[title] = _features(matrix, part, is_aligned)
    return views


def _features(matrix: Any, part: Any, is_aligned: bool) -> Features:
    values = matrix.to_numpy() if hasattr(matrix, "iloc") else matrix
    return Features(values, None if is_aligned else part.obs_names)


def _keys(given: Any) -> list[str]:
    return [] if given is None else [given] if isinstance(given, str) else list(given)


def _chosen(
    parts: Mapping[str, Any], parameter: str, given: Any, joint: Sequence[str] = ()
) -> dict[str, list[str]]:
    """For each of the `parts`, its keys that `parameter` names, less the `joint` ones."""
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in parts]:
            raise ValueError(f"{parameter} names {unknown[0]!r}, which is no modality")
        return {n: _chosen({n: part}, parameter, given.get(n))[n] for n, part in parts.items()}
    keys = [key for key in _keys(given) if key not in joint]
    held = {
        name: list(part.layers) if parameter == "layer" else ["X", *part.obsm]
        for name, part in parts.items()
    }
    choices = list(dict.fromkeys(key for own in (*held.values(), joint) for key in own))
    if unknown := [key for key in keys if key not in choices]:
        raise ValueError(f"{parameter}={unknown[0]!r} is not among {choices}")
    return {name: [key for key in keys if key in own] for name, own in held.items()}


def _column(data: Any, key: str, is_aligned: bool) -> Any:
    if isinstance(key, list | tuple):
        raise TypeError("batch_key names one column: join the names in several into a new one")
    frames = [part.obs for part in (data, *getattr(data, "mod", {}).values()) if key in part.obs]
    if not frames:
        raise ValueError(f"batch_key={key!r} is no column of obs")
    if is_aligned:
        return frames[0][key].to_numpy()
    column = require("pandas", "files").concat([frame[key].astype(object) for frame in frames])
    return column.dropna().groupby(level=0).first()


def _without_lone_cells(
    labels: np.ndarray, embedding: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """`rank_genes_groups` refuses a cluster of one cell, so that cell joins the nearest other."""
    sizes = np.bincount(labels + 1)[1:]
    rows, kept = (
        np.flatnonzero(np.isin(labels, np.flatnonzero(sizes == 1))),
        np.flatnonzero(sizes > 1),
    )
    if len(rows) and len(kept):
        message = f"{len(rows)} cell(s) that were a cluster each have joined the nearest other one"
        warnings.warn(message, stacklevel=3)
        labels[rows] = kept[assign(embedding[rows], centers[kept])]
    return labels


def _covering(graph: sp.csr_array, embedding: np.ndarray) -> sp.csr_array:
    """With edges to its nearest in the `embedding` for each cell that the fit gave none."""
    is_present = np.asarray(embedding.any(1))
    if not len(rows := np.flatnonzero(is_present & (np.diff(graph.indptr) == 0))):
        return graph
    directions, rng = normalize_rows(embedding), np.random.default_rng(0)
    partners = find_neighbors(directions, is_present, _NEIGHBORS, rng)[0][rows]
    ends = np.repeat(rows, _NEIGHBORS)[partners.ravel() >= 0], partners[partners >= 0]
    # A row of the graph sums to about 1, half of it from the edges that others draw.
    edges = sp.csr_array((np.full(len(ends[0]), 0.5 / _NEIGHBORS, np.float32), ends), graph.shape)
    return graph + edges + edges.T


def _lengths(graph: sp.csr_array, embedding: np.ndarray, labels: np.ndarray) -> sp.csr_array:
    """Each edge's length. It is never 0, which would be no edge.

    PAGA fails unless some edge joins two clusters, so one pair of such cells is always listed.
    """
    edges, others = graph.tocoo(), np.flatnonzero(labels != labels[0])
    if len(others) and (labels[edges.row] == labels[edges.col]).all():
        pair = [0, others[(embedding[others] @ embedding[0]).argmax()]]
        graph = graph + sp.csr_array(([1, 1], (pair, pair[::-1])), graph.shape)
    squares = edge_distances(Sparse.of(graph), embedding)
    return sp.csr_array((np.sqrt(squares + 1e-12), graph.indices, graph.indptr), graph.shape)
