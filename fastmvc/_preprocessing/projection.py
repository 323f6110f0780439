"""The map from a view's raw rows to a few principal components."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.arrays import Sparse, multiply, pad
from fastmvc._backend.blocks import Block, Rows, block_rows
from fastmvc._backend.fixed_point import FixedPointMatrix
from fastmvc._backend.rows import scatter_rows
from fastmvc._input.intake import Name
from fastmvc._preprocessing.scalers import InfiniteValueError, Scaler, SparseScaler

# Fewer features give coordinates of more digits than fixed point has. With more, its error would
# pass the coordinates' own rounding.
_FIXED_POINT_WIDTHS = range(32, 1025)


@dataclass(frozen=True)
class Noise:
    """Independent columns like a view's own: their `variance`, and their effective number."""

    variance: float = 0.0
    n_columns: float = 0.0

    def edge(self, n_rows: int) -> float:
        """The most variance that a principal component of theirs has (Marchenko and Pastur)."""
        return float(self.variance * (1 + np.sqrt(self.n_columns / max(n_rows, 1))) ** 2)


@dataclass(frozen=True)
class Projection:
    """Scaling and components, folded so that raw rows are read once.

    Only a fit needs `noise`. It is nil for a kernel, a graph or a partition.
    """

    name: Name
    kind: str
    n_features: int
    columns: np.ndarray | None
    classes: np.ndarray | None
    scaler: Scaler
    padded_components: np.ndarray
    offset: np.ndarray
    noise: Noise
    rounded: FixedPointMatrix | None = None

    @classmethod
    def of(
        cls,
        name: Name,
        kind: str,
        n_features: int,
        columns: np.ndarray | None,
        classes: np.ndarray | None,
        scaler: Scaler,
        components: np.ndarray,
        offset: np.ndarray,
        noise: Noise | None = None,
    ) -> Projection:
        """With the components laid out as their product with scaled rows needs them."""
        components = np.ascontiguousarray(components, np.float32)
        padded = pad(components) if isinstance(scaler, SparseScaler) else components
        described = name, kind, n_features, columns, classes
        return cls(*described, scaler, padded, offset.astype(np.float32), noise or Noise())

    @property
    def components(self) -> np.ndarray:
        return self.padded_components[:, : self.width]

    @property
    def width(self) -> int:
        return len(self.offset)

    def in_fixed_point(self) -> Projection:
        """One that is twice as quick for most dense views, and good to three or four digits."""
        is_dense = self.kind == "Features" and not isinstance(self.scaler, SparseScaler)
        if not is_dense or self.n_features not in _FIXED_POINT_WIDTHS or not self.width:
            return self
        return replace(self, rounded=FixedPointMatrix.of(self.components))

    def block(self, data: Rows) -> int:
        """Rows to a block. Too few, and reading the components would outweigh the product."""
        if isinstance(self.scaler, SparseScaler):
            dense = isinstance(data, np.ndarray) or isinstance(
                getattr(data, "source", 0), np.ndarray
            )
            return 16 * block_rows(self.n_features) if dense else 2048
        return max(block_rows(self.n_features), min(256, 2**23 // self.n_features + 1))

    def scale(self, block: Block) -> tuple[np.ndarray | Sparse, np.ndarray]:
        with naming(self.name):
            return self.scaler(block)

    def reduce(self, scaled: np.ndarray | Sparse, present: np.ndarray) -> np.ndarray:
        """The components of scaled rows; zero where the sample is absent."""
        if isinstance(scaled, Sparse):
            scores = multiply(scaled, self.padded_components)[:, : self.width] - self.offset
        elif self.rounded is not None:
            scores = self.rounded.product(scaled, self.offset)
        else:
            scores = scaled @ self.components
            scores -= self.offset
        if not present.all():
            scores[~present] = 0
        return scores

    def followed_by(self, mean: np.ndarray, loadings: np.ndarray) -> Projection:
        """The projection whose components are (these − mean) @ loadings."""
        described = self.name, self.kind, self.n_features, self.columns, self.classes, self.scaler
        return self.of(*described, self.components @ loadings, (self.offset + mean) @ loadings)

    def zero_rows(self, block: Block, present: np.ndarray) -> np.ndarray:
        """Which rows are not `present` for being zeros, and not for being NaN."""
        is_zero = ~present
        if is_zero.any():
            is_zero[is_zero] = ~np.isnan(block[np.flatnonzero(is_zero)].sum(1, dtype=np.float64))
        return is_zero

    def zero_scores(self) -> np.ndarray:
        """The components of a row of zeros, taken as a sample."""
        if isinstance(self.scaler, SparseScaler):
            return -self.offset[None]
        scaled = replace(self.scaler, zero_is_absent=False)(np.zeros((1, self.n_features)))
        return self.reduce(*scaled)

    def to_features(self, points: np.ndarray) -> np.ndarray:
        """Columns given in the components, as columns over the view's scaled features."""
        lifted = self.components @ points
        if isinstance(self.scaler, SparseScaler):
            return scatter_rows(lifted, self.scaler.columns, self.n_features)
        return lifted[:-1]

    def __call__(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Each row's components, and whether it is present. A constant view tells nothing."""
        scaled, present = self.scale(block)
        return self.reduce(scaled, present), present & (self.width > 0)


@contextmanager
def naming(name: Name) -> Iterator[None]:
    try:
        yield
    except InfiniteValueError as error:
        raise ValueError(f"view {name!r}: {error}") from None
