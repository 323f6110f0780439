"""Fitting a view's projection: for features, a ready partition, a kernel or a graph."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.arrays import Sparse, column_means, multiply
from fastmvc._backend.blocks import Block, Rows, block_rows, row_blocks, stack, take
from fastmvc._backend.graphs import normalize, row_sums
from fastmvc._backend.resources import require_memory
from fastmvc._backend.rows import collect, derive, sample_rows, select_rows, take_rows
from fastmvc._backend.threads import parallel_map
from fastmvc._input.intake import View, require_square
from fastmvc._input.markers import Features, Graph, Kernel, Partition
from fastmvc._preprocessing.depth import depth_direction
from fastmvc._preprocessing.projection import Noise, Projection, naming
from fastmvc._preprocessing.scalers import (
    DenseScaler,
    InfiniteValueError,
    Scaler,
    SparseScaler,
    as_dense,
    as_sparse,
)
from fastmvc._preprocessing.scaling import background_of, fit_scaler, fit_sparse_scaler
from fastmvc._solvers.algebra import principal_axes
from fastmvc._solvers.components import is_narrow, leading_axes, scatter_matrix
from fastmvc._solvers.seeds import stage_rng
from fastmvc._solvers.spectral import graph_embedding

# Multiples of the noise's edge: of a component that is in doubt, and of one that is not signal.
_FAINT, _NO_SIGNAL = 1.5, 1.2
_ONE_LINE = 0.4
_MAX_SAMPLE_CELLS = 10**8
_SAMPLE = 5000
# A narrow view can afford more rows, which show fainter directions.
_COVARIANCE_WORK = 2e10
_SPARSE_SAMPLE, _VOCABULARY_SAMPLE = 30_000, 250_000


def fit_projection(
    view: View, scaling: str, n_clusters: int, n_components: int, n_passes: int, seed: int
) -> Projection:
    """Fit on a sample of the rows; a kernel or a graph, on all of them.

    A graph gives a few more components than `n_clusters`, and another view at most `n_components`,
    from `n_passes` of subspace iteration.
    """
    with naming(view.name):
        if view.kind is Features:
            fit = _fit_features(view, scaling, n_components, n_passes, seed)
        elif view.kind is Partition:
            fit = _fit_partition(view, n_components, n_passes, seed)
        elif view.kind is Kernel:
            fit = _fit_kernel(view, n_components, n_passes, seed)
        else:
            fit = _fit_graph(view, n_clusters, seed)
    description = view.name, view.kind.__name__, view.data.shape[1], view.columns, view.classes
    return Projection.of(*description, *fit)


def view_rng(seed: int) -> np.random.Generator:
    """The same for every view, so that neither the order nor a repeat changes its result."""
    return stage_rng(seed, 0)


def prepare(view: View) -> View:
    """Check a kernel or a graph for fitting, and give the graph its symmetric form."""
    require_square(view)
    if view.kind not in (Kernel, Graph):
        return view
    if view.kind is Kernel:
        require_memory(
            16 * view.n_rows**2, f"view {view.name!r}, a Kernel of {view.n_rows:,} samples,"
        )
    data = take_rows(view.data, np.arange(view.n_rows))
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
    # With a loop, a sample resembles its neighbors and not only their other neighbors.
    return replace(view, data=sp.csr_array(graph + sp.diags_array(graph.max(1).toarray().ravel())))


_Fit = tuple[Scaler, np.ndarray, np.ndarray, Noise]


def _has_values(block: Block) -> np.ndarray:
    return ~np.isnan(np.fmax.reduce(as_dense(block), 1))


def _sample(data: Rows, size: int, seed: int) -> Rows:
    """Rows to fit on, from among those that are not all NaN."""
    rng, rows = view_rng(seed), np.arange(data.shape[0])
    sample = select_rows(data, sample_rows(len(rows), size, rng))
    if len(rows) <= size:
        return sample
    if not sp.issparse(sample) and _has_values(sample[:: size // 128]).mean() < 0.5:
        known = derive(_has_values, data, width=None, block=block_rows(data.shape[1]), dtype=bool)
        rows = np.flatnonzero(collect(known))
        if len(rows):
            sample = select_rows(data, rows[sample_rows(len(rows), size, rng)])
    # A word that only a rare cluster has is in too few rows for a sample.
    if len(rows) > size and background_of(sample[:: size // 512]) == 0:
        rows = rows[sample_rows(len(rows), _VOCABULARY_SAMPLE, rng)]
        if sp.issparse(sample):
            return take_rows(data, rows)
        parts = [rows[span] for span in row_blocks(len(rows), 1024)]
        return stack(parallel_map(lambda part: as_sparse(take(data, part)), parts))
    return sample


def _scale_all(scaler: Scaler, sample: Rows) -> np.ndarray | Sparse:
    """The scaled rows of the samples that are present."""
    if isinstance(scaler, SparseScaler):
        rows, present = scaler(sample)
        return replace(rows, offsets=np.append(rows.offsets[:-1][present], rows.offsets[-1]))
    blocks = row_blocks(sample.shape[0], block_rows(sample.shape[1]))
    scaled = np.empty((sample.shape[0], sample.shape[1] + 1), np.float32)

    def step(span: slice) -> np.ndarray:
        scaled[span], present = scaler(sample[span])
        return present

    present = np.concatenate(parallel_map(step, blocks))
    return scaled if present.all() else scaled[present]


def _fit_features(view: View, scaling: str, n_components: int, n_passes: int, seed: int) -> _Fit:
    """Principal components; from more rows and passes if they barely rise above the noise."""
    size, width = max(_SAMPLE, 4 * n_components), view.data.shape[1]
    more = min(int(_COVARIANCE_WORK / (width + 128) ** 2), view.n_rows)
    if more == view.n_rows:  # Every sample then comes from one reading of a file.
        view = replace(view, data=select_rows(view.data, np.arange(more)))
    sample = _sample(view.data, size, seed)
    sample = few = take(sample, np.arange(sample.shape[0]))
    scaler = fit_scaler(few, scaling)
    if isinstance(scaler, SparseScaler):
        sample = few[sample_rows(few.shape[0], _SPARSE_SAMPLE, view_rng(seed))]
        return _fit_scaled(sample, scaler, n_components, n_passes, seed)[0]
    if more > size:
        sample, size = _sample(view.data, more, seed), more
    fit, strength = _fit_scaled(sample, scaler, n_components, n_passes, seed)
    if scaler.by_total and strength < _NO_SIGNAL:  # The totals are all that the counts tell.
        scaler = fit_scaler(few, scaling, size_factors=False)
        fit, strength = _fit_scaled(sample, scaler, n_components, n_passes, seed)
    more = min(8 * width, _SPARSE_SAMPLE, _MAX_SAMPLE_CELLS // width, view.n_rows)
    if 0 < strength < _FAINT and more > size:
        sample = _sample(view.data, more, seed)
        return _fit_scaled(sample, scaler, n_components, max(n_passes, 6), seed)[0]
    return fit


def _components(
    sample: Rows, scaler: Scaler, n_components: int, n_passes: int, seed: int
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray] | None:
    """Of the scaled rows that are present: their number, `column_means` and `leading_axes`."""
    n_rows, width = sample.shape
    if isinstance(scaler, DenseScaler) and is_narrow(n_rows, width + 1, n_components):

        def present_rows(block: Block) -> np.ndarray:
            scaled, present = scaler(block)
            return scaled if present.all() else scaled[present]

        n_rows, mean, scatter = scatter_matrix(present_rows, sample)
        if n_rows < 2:
            return None
        squares = np.diag(scatter) / n_rows + mean**2
        return n_rows, mean, squares, *principal_axes(scatter, n_components)
    scaled = _scale_all(scaler, sample)
    if scaled.shape[0] < 2 or not scaler.gain.any():
        return None
    mean, squares = column_means(scaled)
    sizes, axes = leading_axes(scaled, mean, n_components, n_passes, view_rng(seed))
    return scaled.shape[0], mean, squares, sizes, axes


def _fit_scaled(
    sample: Rows, scaler: Scaler, n_components: int, n_passes: int, seed: int
) -> tuple[_Fit, float]:
    """The fit, and its first component's variance over the noise's edge."""
    width = len(scaler.gain) + isinstance(scaler, DenseScaler)
    nothing = (scaler, np.zeros((width, 0)), np.zeros(0), Noise()), 0.0
    if (found := _components(sample, scaler, n_components, n_passes, seed)) is None:
        return nothing
    n_rows, mean, squares, sizes, axes = found
    if not len(sizes) or sizes[0] ** 2 < 1e-9 * n_rows * squares.sum():
        return nothing
    variances = np.maximum(squares - mean.astype(np.float64) ** 2, 0)
    if (
        isinstance(scaler, DenseScaler)
        and scaler.is_curved
        and sizes[0] ** 2 > _ONE_LINE * n_rows * variances.sum()
    ):
        # The rows lie along one line, where unit length would leave only its two ends.
        return _fit_scaled(sample, scaler.straightened(), n_components, n_passes, seed)
    if (depth := depth_direction(sample, scaler, view_rng(seed))) is not None:
        shares = depth @ axes
        axes = axes - np.outer(axes @ shares, shares)
        sizes = sizes * (1 - shares**2)
    typical = float(variances @ variances / (variances.sum() or 1))
    noise = Noise(typical, float(variances.sum() / (typical or 1)))
    strength = float(sizes.max() ** 2 / n_rows / (noise.edge(n_rows) or 1))
    return (scaler, axes, mean @ axes, noise), strength


def _fit_partition(view: View, n_components: int, n_passes: int, seed: int) -> _Fit:
    """A ready partition is taken as it is, up to one factor."""
    sample = take_rows(view.data, sample_rows(view.n_rows, _SPARSE_SAMPLE, view_rng(seed)))
    width = view.data.shape[1]
    if view.classes is not None:
        scaler = SparseScaler("none", 0.0, np.arange(width), np.ones(width), False, False)
        if width <= n_components:
            return scaler, np.eye(width), np.zeros(width), Noise()
        rows, mean = scaler(sample)[0], np.zeros(width, np.float32)
        axes = leading_axes(rows, mean, n_components, n_passes, view_rng(seed))[1]
        return scaler, axes, np.zeros(axes.shape[1]), Noise()
    gain = np.full(width, 1 / _largest(as_dense(sample)))
    dense = DenseScaler("none", np.zeros(width), gain, np.empty(0, np.float32), 0.0)
    return dense, np.eye(width + 1, width), np.zeros(width), Noise()


def _largest(values: np.ndarray) -> float:
    ends = float(np.fmin.reduce(values, axis=None)), float(np.fmax.reduce(values, axis=None))
    if np.isinf(ends).any():
        raise InfiniteValueError
    return float(np.nan_to_num(np.abs(ends).max())) or 1.0


def _fit_kernel(view: View, n_components: int, n_passes: int, seed: int) -> _Fit:
    """Kernel PCA. A row's components are linear in its similarities to the fitted samples."""
    kernel = as_dense(view.data)
    known = np.flatnonzero(_has_values(kernel))
    gain = np.zeros(len(kernel))
    gain[known] = 1 / _largest(kernel)
    origin = np.zeros(len(kernel))
    origin[known] = np.nan_to_num(kernel[known[:1], known]) if len(known) else 0
    probe = known[sample_rows(len(known), 256, view_rng(seed))]
    corner = kernel[np.ix_(probe, probe)] * gain[probe]
    if (np.abs(corner - corner.T) > 1e-3).any():
        raise ValueError(f"view {view.name!r}: a Kernel must be symmetric")
    scaler = DenseScaler("none", origin, gain, np.empty(0, np.float32), 0.0)
    if len(known) < 2:
        return scaler, np.zeros((len(kernel) + 1, 0)), np.zeros(0), Noise()

    centered = np.asarray(_scale_all(scaler, kernel))
    centered = centered[:, :-1] if len(known) == len(kernel) else centered[:, known]
    mean = centered.mean(0, np.float64).astype(np.float32)
    centered -= mean
    centered -= centered.mean(1, keepdims=True)
    axes = leading_axes(centered, 0 * mean, n_components, n_passes, view_rng(seed))[1]
    axes -= axes.mean(0)
    values, rotation = np.linalg.eigh(axes.T @ multiply(centered, axes))
    keep = np.flatnonzero(values > 1e-5 * np.abs(values).max(initial=1e-6))[::-1]
    if values.min(initial=0) < -10 * values.max(initial=1e-6):
        raise ValueError(
            f"view {view.name!r}: a Kernel holds similarities, but these look like distances"
        )
    components = np.zeros((len(kernel) + 1, len(keep)))
    size = values[keep].sum() / len(known)
    components[known] = axes @ rotation[:, keep] / np.sqrt(values[keep] * size)
    return scaler, components, mean @ components[known], Noise()


def _fit_graph(view: View, n_clusters: int, seed: int) -> _Fit:
    """Spectral embedding. A row's components are a weighted sum of its neighbors'."""
    scaler = fit_sparse_scaler(view.data, "center", 0.0)
    columns = np.flatnonzero(np.diff(view.data.indptr))
    if not len(columns):
        return scaler, np.zeros((0, 0)), np.zeros(0), Noise()
    graph = Sparse.of(view.data[columns][:, columns] / view.data.max())
    # Some slack in the degrees keeps small components from taking the leading directions.
    degrees = row_sums(graph)
    slack = 0.25 * float(np.median(degrees))
    embedding = graph_embedding(normalize(graph, slack), n_clusters, view_rng(seed))
    gain = (degrees + slack).astype(np.float64) ** -0.5 / view.data.max()
    scaler = replace(scaler, name="none", columns=columns, gain=gain)
    size = np.sqrt(np.square(embedding).sum() / len(columns) * len(graph.indices) / len(columns))
    return scaler, embedding / size, np.zeros(embedding.shape[1]), Noise()
