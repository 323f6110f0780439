"""Fitting a view's projection: for features, a ready partition, a kernel or a graph."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.executor import Executor
from fastmvc._backend.resources import require_memory
from fastmvc._backend.rows import (
    Block,
    Rows,
    block_rows,
    derive,
    is_dask,
    sample_rows,
    spans,
    stack,
    take,
)
from fastmvc._input.intake import View, require_square
from fastmvc._input.markers import Features, Graph, Kernel, Partition
from fastmvc._preprocessing.projection import Projection, naming
from fastmvc._preprocessing.scaling import (
    DenseScaler,
    InfiniteValueError,
    Scaler,
    SparseScaler,
    as_dense,
    as_sparse,
    background_of,
    fit_scaler,
    fit_sparse_scaler,
)
from fastmvc._solvers.algebra import Sparse, multiply, pad
from fastmvc._solvers.components import leading_axes
from fastmvc._solvers.pair_buffer import normalise, row_sums
from fastmvc._solvers.spectral import graph_embedding

# The `structure` of a kernel or a graph, which someone made for the purpose; and of a partition
# or a few columns, which can hold clusters without any correlation, or nothing.
_STRUCTURED, _UNJUDGED = 10.0, 1.25
_FAINT = 1.5
_ONE_LINE = 0.55
_MAX_SAMPLE_CELLS = 10**8
_SAMPLE = 5000
_SPARSE_SAMPLE = 30_000


@dataclass(frozen=True)
class Plan:
    """What a method asks of a view's projection."""

    n_clusters: int
    n_components: int
    n_passes: int
    scaling: str
    seed: int

    def rng(self) -> np.random.Generator:
        """The same for every view, so that neither the order nor a repeat changes its result."""
        return np.random.default_rng([self.seed, 0])


def fit_projection(view: View, plan: Plan, executor: Executor) -> Projection:
    """Fit on a sample of the rows; a kernel or a graph, on all of them."""
    fit = {
        Features: _fit_features,
        Partition: _fit_partition,
        Kernel: _fit_kernel,
        Graph: _fit_graph,
    }
    with naming(view.name):
        scaler, components, offset, structure = fit[view.kind](view, plan, executor)
    components = np.ascontiguousarray(components, np.float32)
    components = pad(components) if isinstance(scaler, SparseScaler) else components
    description = view.name, view.kind.__name__, view.data.shape[1], view.columns, view.classes
    return Projection(*description, scaler, components, offset.astype(np.float32), structure)


def fit_where_stored(view: View, plan: Plan, executor: Executor) -> Projection:
    """`fit_projection`, on a worker if the view is a Dask array."""
    if not is_dask(view.data):
        return fit_projection(view, plan, executor)
    rows = sample_rows(view.n_rows, _SPARSE_SAMPLE, plan.rng())
    return executor.on_rows(
        partial(_fit_on, replace(view, data=None, ids=None), plan), view.data, rows
    )


def _fit_on(view: View, plan: Plan, data: Rows, executor: Executor) -> Projection:
    return fit_projection(replace(view, data=data), plan, executor)


def prepare(view: View, executor: Executor) -> View:
    """Check a kernel or a graph for fitting, and give the graph its symmetric form."""
    require_square(view)
    if view.kind not in (Kernel, Graph):
        return view
    if view.kind is Kernel:
        require_memory(
            16 * view.n_rows**2, f"view {view.name!r}, a Kernel of {view.n_rows:,} samples,"
        )
    data = executor.take(view.data, np.arange(view.n_rows))
    if view.ids is not None or view.numbered:
        names = (np.arange(view.n_rows) if view.ids is None else view.ids).astype(str)
        if view.columns is None:
            view = replace(view, columns=names)
        elif set(names) == set(view.columns) and (names != view.columns).any():
            order = np.argsort(view.columns)[np.argsort(np.argsort(names))]
            data, view = data[:, order], replace(view, columns=names)
    if view.kind is Kernel:
        return replace(view, data=data)
    with naming(view.name):
        graph = as_sparse(data)
    if graph.data.min(initial=0) < 0:
        raise ValueError(f"view {view.name!r}: a Graph has no negative weights; use Kernel")
    graph = graph.maximum(graph.T)
    graph = graph - sp.diags_array(graph.diagonal())
    # With a loop, a sample resembles its neighbours and not only their other neighbours.
    return replace(view, data=sp.csr_array(graph + sp.diags_array(graph.max(1).toarray().ravel())))


_Fit = tuple[Scaler, np.ndarray, np.ndarray, float]


def _has_values(block: Block) -> np.ndarray:
    return ~np.isnan(np.fmax.reduce(as_dense(block), 1))


def _sample(data: Rows, size: int, plan: Plan, executor: Executor) -> Block:
    """Rows to fit on, from among those that are not all NaN."""
    rng, rows = plan.rng(), np.arange(data.shape[0])
    sample = executor.take(data, sample_rows(len(rows), size, rng))
    if len(rows) <= size:
        return sample
    if not sp.issparse(sample) and _has_values(sample[:: size // 128]).mean() < 0.5:
        known = derive(_has_values, data, width=None, block=block_rows(data.shape[1]), dtype=bool)
        rows = np.flatnonzero(executor.collect(known))
        if len(rows):
            sample = executor.take(data, rows[sample_rows(len(rows), size, rng)])
    # Each column of a wide, sparse view is seen so rarely that it takes more rows.
    if len(rows) > size and data.shape[1] > size // 4 and background_of(sample) == 0:
        rows = rows[sample_rows(len(rows), _SPARSE_SAMPLE, rng)]
        parts = [rows[span] for span in spans(len(rows), 1024)]
        return stack(executor.map(lambda part: as_sparse(take(data, part)), parts))
    return sample


def _scale_all(scaler: Scaler, sample: Block, executor: Executor) -> np.ndarray | Sparse:
    """The scaled rows of the samples that are present."""
    if isinstance(scaler, SparseScaler):
        rows, present = scaler(sample)
        return replace(rows, offsets=np.append(rows.offsets[:-1][present], rows.offsets[-1]))
    blocks = spans(sample.shape[0], block_rows(sample.shape[1]))
    scaled = np.empty((sample.shape[0], sample.shape[1] + 1), np.float32)

    def step(span: slice) -> np.ndarray:
        scaled[span], present = scaler(sample[span])
        return present

    present = np.concatenate(executor.map(step, blocks))
    return scaled if present.all() else scaled[present]


def _fit_features(view: View, plan: Plan, executor: Executor) -> _Fit:
    """Principal components; from more rows and passes if they barely rise above the noise."""
    size, width = max(_SAMPLE, 4 * plan.n_components), view.data.shape[1]
    fit = _fit_sample(_sample(view.data, size, plan, executor), plan, executor)
    more = min(8 * width, _SPARSE_SAMPLE, _MAX_SAMPLE_CELLS // width, view.n_rows)
    if 0 < fit[3] < _FAINT and isinstance(fit[0], DenseScaler) and more > size:
        plan = replace(plan, n_passes=max(plan.n_passes, 6))
        fit = _fit_sample(_sample(view.data, more, plan, executor), plan, executor)
    return fit


def _fit_sample(sample: Block, plan: Plan, executor: Executor) -> _Fit:
    return _fit_scaled(sample, fit_scaler(sample, plan.scaling, executor), plan, executor)


def _fit_scaled(sample: Block, scaler: Scaler, plan: Plan, executor: Executor) -> _Fit:
    scaled = _scale_all(scaler, sample, executor)
    n_rows, width = scaled.shape
    nothing = scaler, np.zeros((width, 0)), np.zeros(0), 0.0
    if n_rows < 2 or not scaler.gain.any():
        return nothing
    if isinstance(scaled, Sparse):
        mean = (np.bincount(scaled.indices, scaled.weights, width) / n_rows).astype(np.float32)
        values = scaled.weights
    else:
        mean, values = np.full(n_rows, 1 / n_rows, np.float32) @ scaled, scaled.ravel()
    energy = float(values @ values)
    sizes, axes = leading_axes(scaled, mean, plan.n_components, plan.n_passes, plan.rng(), executor)
    if not len(sizes) or sizes[0] ** 2 < 1e-9 * energy:
        return nothing
    n_varying = np.count_nonzero(scaler.gain)
    if (
        isinstance(scaler, DenseScaler)
        and 0 < scaler.lift < n_varying**0.5 - 1
        and sizes[0] ** 2 > _ONE_LINE * energy
    ):
        # The rows lie along one line, where unit length would leave only its two ends.
        return _fit_scaled(sample, replace(scaler, lift=float(n_varying**0.5)), plan, executor)
    # Marchenko and Pastur's edge.
    variance = max(energy - n_rows * float(mean @ mean), float(sizes @ sizes)) / n_varying
    edge = variance * (1 + np.sqrt(n_varying / n_rows)) ** 2
    structure = max(float(sizes[0] ** 2 / edge), _UNJUDGED * (n_varying <= 4))
    return scaler, axes, mean @ axes, structure


def _fit_partition(view: View, plan: Plan, executor: Executor) -> _Fit:
    """A ready partition is taken as it is, up to one factor."""
    sample = executor.take(view.data, sample_rows(view.n_rows, _SPARSE_SAMPLE, plan.rng()))
    width = view.data.shape[1]
    if view.classes is not None:
        scaler = SparseScaler("none", 0.0, np.arange(width), np.ones(width), False, False)
        if width <= plan.n_components:
            return scaler, np.eye(width), np.zeros(width), _UNJUDGED
        rows, mean = scaler(sample)[0], np.zeros(width, np.float32)
        axes = leading_axes(rows, mean, plan.n_components, plan.n_passes, plan.rng(), executor)[1]
        return scaler, axes, np.zeros(axes.shape[1]), _UNJUDGED
    gain = np.full(width, 1 / _largest(as_dense(sample)))
    dense = DenseScaler("none", np.zeros(width), gain, np.empty(0, np.float32), 0.0)
    return dense, np.eye(width + 1, width), np.zeros(width), _UNJUDGED


def _largest(values: np.ndarray) -> float:
    ends = float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))
    if np.isinf(ends).any():
        raise InfiniteValueError
    return float(np.nan_to_num(np.abs(ends).max())) or 1.0


def _fit_kernel(view: View, plan: Plan, executor: Executor) -> _Fit:
    """Kernel PCA. A row's components are linear in its similarities to the fitted samples."""
    kernel = as_dense(view.data)
    known = np.flatnonzero(_has_values(kernel))
    gain = np.zeros(len(kernel))
    gain[known] = 1 / _largest(kernel)
    origin = np.zeros(len(kernel))
    origin[known] = np.nan_to_num(kernel[known[:1], known]) if len(known) else 0
    probe = known[sample_rows(len(known), 256, plan.rng())]
    corner = kernel[np.ix_(probe, probe)] * gain[probe]
    if (np.abs(corner - corner.T) > 1e-3).any():
        raise ValueError(f"view {view.name!r}: a Kernel must be symmetric")
    scaler = DenseScaler("none", origin, gain, np.empty(0, np.float32), 0.0)
    if len(known) < 2:
        return scaler, np.zeros((len(kernel) + 1, 0)), np.zeros(0), 0.0

    centred = np.asarray(_scale_all(scaler, kernel, executor))
    centred = centred[:, :-1] if len(known) == len(kernel) else centred[:, known]
    mean = centred.mean(0, np.float64).astype(np.float32)
    centred -= mean
    centred -= centred.mean(1, keepdims=True)
    axes = leading_axes(centred, 0 * mean, plan.n_components, plan.n_passes, plan.rng(), executor)[
        1
    ]
    axes -= axes.mean(0)
    values, rotation = np.linalg.eigh(axes.T @ multiply(centred, axes, executor))
    keep = np.flatnonzero(values > 1e-5 * np.abs(values).max(initial=1e-6))[::-1]
    if values.min(initial=0) < -10 * values.max(initial=1e-6):
        raise ValueError(
            f"view {view.name!r}: a Kernel holds similarities, but these look like distances"
        )
    components = np.zeros((len(kernel) + 1, len(keep)))
    size = values[keep].sum() / len(known)
    components[known] = axes @ rotation[:, keep] / np.sqrt(values[keep] * size)
    return scaler, components, mean @ components[known], _STRUCTURED


def _fit_graph(view: View, plan: Plan, executor: Executor) -> _Fit:
    """Spectral embedding. A row's components are a weighted sum of its neighbours'."""
    scaler = fit_sparse_scaler(view.data, "center", 0.0)
    columns = np.flatnonzero(np.diff(view.data.indptr))
    if not len(columns):
        return scaler, np.zeros((0, 0)), np.zeros(0), 0.0
    graph = Sparse.of(view.data[columns][:, columns] / view.data.max())
    # Some slack in the degrees keeps small components from taking the leading directions.
    degrees = row_sums(graph)
    slack = 0.25 * float(np.median(degrees))
    embedding = graph_embedding(
        normalise(graph, executor, slack), plan.n_clusters, plan.rng(), executor
    )
    gain = (degrees + slack).astype(np.float64) ** -0.5 / view.data.max()
    scaler = replace(scaler, name="none", columns=columns, gain=gain)
    size = np.sqrt(np.square(embedding).sum() / len(columns) * len(graph.indices) / len(columns))
    return scaler, embedding / size, np.zeros(embedding.shape[1]), _STRUCTURED
