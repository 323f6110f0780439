"""The map from a view's raw rows to a few principal components."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fastmvc._backend.arrays import Sparse, multiply, pad
from fastmvc._backend.blocks import Block, Rows, block_rows
from fastmvc._backend.rows import scatter_rows
from fastmvc._input.intake import Name
from fastmvc._preprocessing.scaling import InfiniteValueError, Scaler, SparseScaler


@dataclass(frozen=True)
class Projection:
    """Scaling and components, folded so that raw rows are read once.

    `signal_to_noise` is the largest variance over the most that independent columns would show.
    """

    name: Name
    kind: str
    n_features: int
    columns: np.ndarray | None
    classes: np.ndarray | None
    scaler: Scaler
    padded_components: np.ndarray
    offset: np.ndarray
    signal_to_noise: float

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
        signal_to_noise: float,
    ) -> "Projection":
        """With the components laid out as their product with scaled rows needs them."""
        components = np.ascontiguousarray(components, np.float32)
        padded = pad(components) if isinstance(scaler, SparseScaler) else components
        described = name, kind, n_features, columns, classes
        return cls(*described, scaler, padded, offset.astype(np.float32), signal_to_noise)

    @property
    def components(self) -> np.ndarray:
        return self.padded_components[:, : self.width]

    @property
    def width(self) -> int:
        return len(self.offset)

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
        else:
            scores = scaled @ self.components
            scores -= self.offset
        if not present.all():
            scores[~present] = 0
        return scores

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
