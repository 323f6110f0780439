"""Choosing a view's scaling from a sample of its rows.

The choice depends on the values alone: not on their storage, their unit or the order of the rows.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.blocks import Block, block_rows, row_blocks
from fastmvc._backend.threads import parallel_map, parallel_sum
from fastmvc._kernels.scaling import column_moments
from fastmvc._preprocessing.imputation import precision_of
from fastmvc._preprocessing.scalers import (
    LIFT,
    DenseScaler,
    InfiniteValueError,
    Scaler,
    SparseScaler,
    as_dense,
    as_sparse,
    inverse,
    log_counts,
    proportions,
)

SCALINGS = ("auto", "tfidf", "counts", "standard", "center", "none")

_SPARSE_SHARE = 0.3
# From this many columns on, a row's total or its zeros say little about the sample.
_WIDE = 32
# The quantile of a column's positive counts that is its pseudocount.
_LOW_COUNT = 0.05
_MAX_SPARSE_COLUMNS = 2**17
_MAX_SCORE = 10.0
# The most weight of a column with two peaks, and the shares of others like it at which it fades.
_MAX_BIMODAL, _FEW_PEAKED = 6.0, (0.1, 0.2)
_MAX_TABLE_WIDTH = 4096
# In a wider view than this, rows hardly ever lack the same cells, and a column's mean will do.
_MAX_IMPUTED = 128
# Rows up to this many times the usual length get unit length. Longer ones stand out.
_USUAL_LENGTHS = 1.25


def fit_scaler(sample: Block, scaling: str, size_factors: bool = True) -> Scaler:
    """Without `size_factors`, dense counts are not divided by their rows' totals."""
    background = background_of(sample)
    if background is not None and (scaling != "none" or not background):
        rows = as_sparse(sample, background)
        if scaling != "auto" or not _is_table_with_dummies(rows):
            return fit_sparse_scaler(rows, scaling, background)
    if scaling == "tfidf":
        return fit_sparse_scaler(as_sparse(sample), scaling, 0.0)
    sample = as_dense(sample)
    # Where zeros are otherwise rare, a row of them stands for an absent sample.
    zeros = np.count_nonzero(sample == 0, 1)
    others = zeros < sample.shape[1]
    is_rare = sample.shape[1] > 3 and zeros[others].sum() < 0.01 * others.sum() * sample.shape[1]
    rest = sample if others.all() or not others.any() else sample[others]
    scaler = _fit_dense_scaler(rest if is_rare else sample, scaling)
    if size_factors and scaling in ("auto", "counts") and _follow_their_totals(rest, scaler):
        shares = proportions(rest)
        if np.isnan(shares).any():
            shares = proportions(rest, np.ma.masked_invalid(shares).mean(0).filled(0))
        return replace(_fit_dense_scaler(shares, "counts", 0.5), by_total=True, zero_is_absent=True)
    if scaler.name == "counts" and sample.shape[1] < _WIDE and count_unit(sample):
        # Without size factors, depth and staining multiply the counts. Logarithms make them add.
        pseudocounts = _pseudocounts(sample)
        logs = log_counts(rest if is_rare else sample, pseudocounts)
        scaler = _fit_dense_scaler(logs, "standard")
        scaler = replace(scaler, name="counts", pseudocounts=pseudocounts)
    if scaling != "none" and sample.shape[1] <= _MAX_IMPUTED:
        missing = np.isnan(rest)
        if (missing := missing[seen := ~missing.all(1)]).any():
            scaler = replace(scaler, precision=precision_of(scaler.scores(rest[seen]), missing))
    return replace(scaler, zero_is_absent=bool(is_rare))


def _pseudocounts(counts: np.ndarray) -> np.ndarray:
    """For each column, about the least count above zero."""
    positives = (column[column > 0].astype(np.float64) for column in counts.T)
    return np.array([np.quantile(own, _LOW_COUNT) if len(own) else 1.0 for own in positives])


def count_unit(values: np.ndarray) -> float | None:
    """The value of one count, if `values` are counts: 1, or else the smallest positive value."""
    low, high = (float(end.reduce(values, None, initial=0)) for end in (np.fmin, np.fmax))
    if low < 0 or not high:
        return None

    def is_unit(unit: float) -> bool:
        if not 1 <= high / unit < 2**31:
            return False
        blocks = row_blocks(len(values), block_rows(values[:1].size))
        counts = (values[span] / unit for span in blocks)
        return not any((np.abs(block - np.rint(block)) > 1e-4).any() for block in counts)

    if is_unit(1.0):
        return 1.0
    smallest = float(np.where(values > 0, values, high).min())
    return smallest if is_unit(smallest) else None


def _follow_their_totals(sample: np.ndarray, scaler: DenseScaler) -> bool:
    """Whether these are wide counts that are skewed, or that vary less as proportions."""
    if sample.shape[1] < _WIDE or not (count_unit(sample[:16]) and count_unit(sample)):
        return False

    def variation(values: np.ndarray) -> float:
        sums, zeros = np.zeros((6, values.shape[1])), np.zeros(values.shape[1])
        column_moments(values, zeros, zeros + 1 / np.nanmax(values), sums)
        mean, square = sums[2:4, scaler.gain > 0] / len(values)
        return float(np.median(np.sqrt(np.maximum(square - mean**2, 0)) / np.maximum(mean, 1e-30)))

    return bool(scaler.gain.any()) and (
        scaler.name == "counts" or variation(proportions(sample)) < 0.9 * variation(sample)
    )


def background_of(sample: Block) -> float | None:
    """The value that most cells hold, if it is zero or the smallest: the mark of a sparse view."""
    if sample.shape[1] < _WIDE:
        return None
    if sp.issparse(sample) and not sample.has_canonical_format:
        sample = sample.astype(np.float64)
        sample.sum_duplicates()
    values = sample.data if sp.issparse(sample) else sample
    unknown = np.count_nonzero(values != values)
    n_cells = sample.shape[0] * sample.shape[1] - unknown
    if np.count_nonzero(values != 0) - unknown < _SPARSE_SHARE * n_cells:
        return 0.0
    low = np.fmin.reduce(values, axis=None)
    mostly_low = np.count_nonzero(values == low) > (1 - _SPARSE_SHARE) * n_cells
    return float(low) if mostly_low and np.isfinite(low) else None


def _is_table_with_dummies(sample: sp.csr_array) -> bool:
    """Whether the zeros come from 0/1 columns, beside full columns that have units of their own."""
    if sample.shape[1] > _MAX_TABLE_WIDTH:
        return False
    full = (2 * np.bincount(sample.indices) > sample.shape[0])[sample.indices]
    dummies = sample.data[~full]
    return bool(
        len(dummies) and (dummies == dummies[0]).all() and (sample.data != dummies[0]).any()
    )


def fit_sparse_scaler(sample: sp.csr_array, scaling: str, background: float) -> SparseScaler:
    if scaling == "auto":
        scaling = "tfidf" if sample.data.min(initial=0) >= 0 else "center"
    if sample.shape[1] <= max(sample.nnz, 2**20):
        frequency = np.bincount(sample.indices, minlength=sample.shape[1])
        columns = np.flatnonzero(frequency)
        frequency = frequency[columns]
    else:
        columns, frequency = np.unique(sample.indices, return_counts=True)
    if len(columns) > _MAX_SPARSE_COLUMNS:
        common = np.sort(np.argsort(-frequency, kind="stable")[:_MAX_SPARSE_COLUMNS])
        columns, frequency = columns[common], frequency[common]
    n_rows = np.count_nonzero(np.diff(sample.indptr))
    unit_size = 1 / (np.abs(sample.data).max(initial=0) or 1)
    weights, root = np.ones(len(columns)), scaling in ("tfidf", "counts")
    if scaling == "tfidf":
        weights = 1 + np.log((1 + n_rows) / (1 + frequency))
    elif scaling in ("standard", "counts"):
        scaled = abs(sample[:, columns] * unit_size)
        weights = np.maximum((scaled if root else scaled.power(2)).sum(0), 1e-300) ** -0.5
    elif scaling == "none" and sample.nnz:
        unit_size /= np.sqrt(np.square(sample.data * unit_size).sum() / n_rows)
    gain = unit_size * weights ** (2 if root else 1)
    return SparseScaler(
        scaling, background, columns.astype(np.int64), gain, root, scaling != "none"
    )


def _fit_dense_scaler(sample: np.ndarray, scaling: str, evenness: float = 1.0) -> DenseScaler:
    """For "counts", a column is divided by its deviation to the power `evenness`."""
    # Moments are taken of each column mapped to [0, 1], where no unit can overflow.
    low, high = parallel_map(lambda end: end.reduce(sample).astype(np.float64), [np.fmin, np.fmax])
    if np.isinf(low).any() or np.isinf(high).any():
        raise InfiniteValueError
    is_signed = (low < 0).any()
    if scaling != "none":
        floor, ceiling = _fences(sample)
        low, high = np.fmax(low, floor), np.fmin(high, ceiling)
    low, extent = np.nan_to_num(low), np.nan_to_num(high - low)
    extent[extent <= 1e-15 * np.abs(low)] = 0  # Constant but for rounding.
    to_unit = inverse(extent)

    def step(span: slice) -> np.ndarray:
        sums = np.zeros((6, sample.shape[1]))
        column_moments(sample[span], low, to_unit, sums)
        return sums

    sums = parallel_sum(step, row_blocks(len(sample), 4 * block_rows(sample.shape[1])))
    root_mean, mean, square, cube, fourth = sums[1:] / np.maximum(sums[0], 1)
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    origin, spread, no_shift = low + mean * extent, deviation * extent, np.empty(0, np.float32)
    varying = spread > 0
    # A column of two values keeps a step of 1, so that a category counts as one column does.
    measured = varying & (mean - square > 1e-9)
    skew, kurtosis = _shape(*(moment[measured] for moment in (mean, square, cube, fourth)))
    if scaling == "auto":
        if _are_components(sample, origin, spread):
            scaling = "center"
        else:
            is_skewed = not is_signed and measured.any() and np.median(skew) > 1
            scaling = "counts" if is_skewed else "standard"
    if scaling in ("standard", "counts"):
        variance = deviation**2 if scaling == "standard" else mean - root_mean**2
        precision = np.where(measured, inverse(variance), 1)
        kept = (variance * extent)[measured] ** (1 - evenness)
        kept = _bimodality(skew, kurtosis, sums[0, measured]) if scaling == "standard" else kept
        precision[measured] *= kept / (kept.mean() if len(kept) else 1)
        bounds = LIFT, _MAX_SCORE, _MAX_SCORE, _max_norm(variance @ precision)
        if scaling == "standard":
            return DenseScaler(scaling, origin, to_unit * np.sqrt(precision), no_shift, *bounds)
        shift = (root_mean * np.sqrt(precision)).astype(np.float32)
        return DenseScaler(scaling, low, to_unit * precision, shift, *bounds)
    top = spread.max() or 1.0
    size = top * np.sqrt(np.square(spread / top).sum()) or 1.0
    if scaling == "center":
        gain, longest = varying * np.sqrt(varying.sum()) / size, _max_norm(varying.sum())
        return DenseScaler(scaling, origin, gain, no_shift, LIFT, 3 * longest, 3 * longest, longest)
    return DenseScaler(scaling, origin, varying / size, no_shift, 0.0)


def _shape(
    mean: np.ndarray, square: np.ndarray, cube: np.ndarray, fourth: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The skewness and the kurtosis, from the raw moments."""
    variance = np.maximum(square - mean**2, 1e-30)
    skew = (cube - 3 * mean * square + 2 * mean**3) / variance**1.5
    return skew, (fourth - 4 * mean * cube + 6 * mean**2 * square - 3 * mean**4) / variance**2


def _bimodality(skew: np.ndarray, kurtosis: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights from 1 up. A column with two peaks has its signal in its variance, and as a z-score
    it would count no more than a column of noise.

    kurtosis − skew² − 1 is 2 for a Gaussian, 0.8 for a uniform density and 0 for two points.
    Among few rows it can be low by chance. Where many columns have two peaks, the principal
    components show them anyway, and more weight would hide other structure.
    """
    flatness = np.maximum(kurtosis - skew**2 - 1, 0) + 2 / np.sqrt(counts)
    excess = np.clip((0.8 / flatness) ** 4, 1, _MAX_BIMODAL) - 1
    others = (np.count_nonzero(excess) - 1) / max(len(excess), 1)
    return 1 + excess * np.interp(others, _FEW_PEAKED, (1, 0))


def _max_norm(total_variance: float) -> float:
    return _USUAL_LENGTHS * float(np.sqrt(total_variance + LIFT**2))


def _fences(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per column, the bounds beyond which a cell is too wild to set the scale; NaN for none."""

    def step(span: slice) -> np.ndarray:
        ordered = np.ascontiguousarray(sample[:, span].T, np.result_type(sample, np.float32))
        ordered = np.sort(ordered)
        counts, columns = np.count_nonzero(ordered == ordered, axis=1), np.arange(len(ordered))
        tail = np.maximum(counts // 50, counts >= 30)
        return np.array([ordered[columns, at] for at in (tail, counts - 1 - tail)], np.float64)

    low, high = np.hstack(parallel_map(step, row_blocks(sample.shape[1], block_rows(len(sample)))))
    reach = np.where(high > low, 3 * (high - low), np.nan)
    return low - reach, high + reach


def _are_components(sample: np.ndarray, origin: np.ndarray, spread: np.ndarray) -> bool:
    """Whether the columns look like principal components: uncorrelated, with fading variance.

    All their structure lies in their variances, which z-scores would erase.
    """
    columns = np.flatnonzero(spread)
    if len(columns) < 8 or (spread[columns[:-1]] > 10 * spread[columns[1:]]).any():
        return False
    ranks = np.argsort(np.argsort(-spread[columns]))
    if np.corrcoef(ranks, np.arange(len(ranks)))[0, 1] < 0.8:
        return False
    columns = columns[:64]
    scores = (sample[:, columns] - origin[columns]) / spread[columns]
    scores = np.nan_to_num(scores[~np.isnan(scores).all(1)])
    products = scores.T @ scores
    np.fill_diagonal(products, 0)
    # For independent columns a squared correlation averages 1/n.
    squares = np.square(products / len(scores)).sum() / (len(columns) * (len(columns) - 1))
    return bool(squares < 10 / min(len(scores), 1000))
