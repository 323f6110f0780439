"""Prior knowledge as pairs (section 4.1 of the CCMVC-FSF paper)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp

from fastmvc._backend.rows import scatter_rows
from fastmvc._input.ids import as_ids, extend
from fastmvc._input.intake import View, as_view
from fastmvc._input.markers import Partition
from fastmvc._input.sample_index import SampleIndex

_LINKS_PER_LABEL = 5
# Against a sample's other pairs. With more, the known samples form directions of their own.
_STRENGTH = 0.3


def _no_pairs() -> np.ndarray:
    return np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Constraints:
    """Pairs of sample numbers, and a row (sample, label) for each known label.

    If the labels were given as `names`, a label is its name's position among them.
    """

    must_link: np.ndarray = field(default_factory=_no_pairs)
    cannot_link: np.ndarray = field(default_factory=_no_pairs)
    known: np.ndarray = field(default_factory=_no_pairs)
    names: np.ndarray | None = None

    def __bool__(self) -> bool:
        return bool(len(self.must_link) or len(self.cannot_link) or len(self.known))

    def joined(
        self, index: SampleIndex, must_link: Any, cannot_link: Any, known_labels: Any
    ) -> Constraints:
        """With the user's new knowledge; a new label replaces an old one."""
        must = np.vstack([self.must_link, _checked_pairs("must_link", must_link, index)])
        cannot = np.vstack([self.cannot_link, _checked_pairs("cannot_link", cannot_link, index)])
        samples, codes, classes = _checked_labels(known_labels, index)
        numbers, names = self._numbered(classes)
        known = np.vstack([np.column_stack([samples, numbers[codes]]), self.known])
        known = known[np.unique(known[:, 0], return_index=True)[1]]
        constraints = Constraints(must, cannot, known, names)
        if constraints:
            constraints._check_consistent(index.n_samples)
        return constraints

    def _numbered(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The label of each class, and all names so far. New names follow the earlier ones."""
        are_names = classes.dtype.kind == "U"
        if len(classes) and len(self.known) and are_names != (self.names is not None):
            earlier = "numbers" if are_names else "names"
            raise ValueError(f"known_labels were {earlier} before, so they must be {earlier} now")
        if not (are_names and len(classes)):
            return classes.astype(np.int64), self.names
        earlier_names = [] if self.names is None else self.names.tolist()
        names = list(dict.fromkeys([*earlier_names, *classes.tolist()]))
        number = {name: number for number, name in enumerate(names)}
        return np.array([number[name] for name in classes.tolist()], np.int64), np.array(names)

    def _check_consistent(self, n_samples: int) -> None:
        groups = connect(self.ties(), n_samples)
        clash = self.cannot_link[groups[self.cannot_link[:, 0]] == groups[self.cannot_link[:, 1]]]
        if len(clash):
            raise ValueError(
                f"samples {clash[0, 0]} and {clash[0, 1]} are in cannot_link, "
                "but must_link or known_labels joins them"
            )
        if len(np.unique(groups[self.known[:, 0]])) < len(np.unique(self.known[:, 1])):
            raise ValueError("must_link joins samples whose known_labels differ")

    def within(self, fitted_rows: np.ndarray) -> Constraints:
        """Renumbered for the fitted rows. Labels outside them are left to the final step."""
        if not self:
            return self
        if not (
            np.isin(self.must_link, fitted_rows).all()
            and np.isin(self.cannot_link, fitted_rows).all()
        ):
            raise ValueError(
                "must_link or cannot_link names a sample outside the rows that this model fits; "
                "fit it with max_samples=None"
            )
        known = self.known[np.isin(self.known[:, 0], fitted_rows)]
        known = np.column_stack([np.searchsorted(fitted_rows, known[:, 0]), known[:, 1]])
        must, cannot = (
            np.searchsorted(fitted_rows, pairs) for pairs in (self.must_link, self.cannot_link)
        )
        return Constraints(must, cannot, known)

    def among(self, rows: np.ndarray, n_samples: int) -> Constraints:
        """Renumbered for some `rows` in any order, without what names another."""
        if not self:
            return self
        position = scatter_rows(np.arange(len(rows)), rows, n_samples, -1)
        known = np.column_stack([position[self.known[:, 0]], self.known[:, 1]])
        parts = position[self.must_link], position[self.cannot_link], known
        must, cannot, known = (part[(part >= 0).all(1)] for part in parts)
        return Constraints(must, cannot, known)

    @property
    def n_labels(self) -> int:
        """The fewest clusters that have room for the known labels."""
        return int(self.known[:, 1].max(initial=-1)) + 1

    def enforced(self, labels: np.ndarray) -> np.ndarray:
        """`labels` with the known ones put in. Samples that `must_link` joins take the known label
        of any of them, or else their most common one."""
        labels = labels.copy()
        labels[self.known[:, 0]] = self.known[:, 1]
        if len(self.must_link):
            linked, pairs = np.unique(self.must_link, return_inverse=True)
            groups, own = connect(pairs.reshape(-1, 2), len(linked)), labels[linked]
            votes = (own >= 0) + len(linked) * np.isin(linked, self.known[:, 0]) + 1e-9
            labels[linked] = sp.csr_array((votes, (groups, own + 1))).argmax(1)[groups] - 1
        return labels

    def check_labels_below(self, n_clusters: int) -> None:
        if self.names is not None and len(self.names) > n_clusters:
            raise ValueError(
                f"known_labels holds {len(self.names)} names, more than n_clusters={n_clusters}"
            )
        if (highest := self.known[:, 1].max(initial=0)) >= n_clusters:
            raise ValueError(
                f"known_labels holds {highest}, but with n_clusters={n_clusters} the clusters are "
                f"numbered 0 to {n_clusters - 1}"
            )

    def ties(self) -> np.ndarray:
        """Pairs that chain together the samples that must share a cluster."""
        samples, labels = self.known[np.argsort(self.known[:, 1], kind="stable")].T
        same = labels[1:] == labels[:-1]
        return np.vstack([self.must_link, np.column_stack([samples[1:][same], samples[:-1][same]])])

    def matrix(self, n_samples: int, rng: np.random.Generator) -> sp.csr_array:
        """Symmetric; a sample's positive entries, and its negative ones, sum to about ±_STRENGTH.

        A labeled sample is paired with a few others of its label, and a few of other labels.
        """
        positive, negative = [self.must_link], [self.cannot_link]
        for _ in range(_LINKS_PER_LABEL):
            shuffled = rng.permutation(self.known)
            positive.append(Constraints(known=shuffled).ties())
            differ = shuffled[:, 1] != self.known[:, 1]
            negative.append(np.column_stack([shuffled[differ, 0], self.known[differ, 0]]))
        return _normalized(np.vstack(positive), n_samples) - _normalized(
            np.vstack(negative), n_samples
        )


def _adjacency(pairs: np.ndarray, n_samples: int) -> sp.csr_array:
    return sp.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T)), (n_samples, n_samples))


def _normalized(pairs: np.ndarray, n_samples: int) -> sp.csr_array:
    graph = _adjacency(np.vstack([pairs, pairs[:, ::-1]]), n_samples)
    scale = sp.diags_array(np.maximum(graph.sum(1), 1) ** -0.5)
    return _STRENGTH * (scale @ graph @ scale)


def connect(pairs: np.ndarray, n_samples: int) -> np.ndarray:
    """The number of each sample's group, where `pairs` join samples into groups."""
    return sp.csgraph.connected_components(_adjacency(pairs, n_samples), directed=False)[1]


def _rows_of(name: str, ids: np.ndarray, index: SampleIndex) -> np.ndarray:
    if index.ids is None and not (index.numbered and ids.dtype.kind != "U"):
        raise ValueError(f"{name} has sample IDs, but the views have none")
    rows = extend(np.arange(index.n_samples) if index.ids is None else index.ids, ids)[1]
    if (rows >= index.n_samples).any():
        raise ValueError(f"{name} names {ids[rows.argmax()].item()!r}, which is in no view")
    return rows


def _checked_pairs(name: str, given: Any, index: SampleIndex) -> np.ndarray:
    pairs = _no_pairs() if given is None else np.asarray(given)
    if not pairs.size:
        return _no_pairs()
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"{name} must be a list of pairs, not of shape {pairs.shape}")
    samples = as_ids(pairs.ravel())
    if samples.dtype.kind == "U" or (index.ids is not None and index.ids.dtype.kind != "U"):
        samples = _rows_of(name, samples, index)
    if samples.min() < 0 or samples.max() >= index.n_samples:
        raise ValueError(f"{name} must hold sample numbers from 0 to {index.n_samples - 1}")
    return samples.reshape(-1, 2).astype(np.int64)


def _checked_labels(given: Any, index: SampleIndex) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The labeled samples, the position of each one's label among the classes, and the classes."""
    if given is None:
        nothing = np.empty(0, np.int64)
        return nothing, nothing, nothing
    view: View = as_view("known_labels", Partition(given))
    classes = view.classes
    are_names = classes is not None and classes.dtype.kind == "U"
    if classes is None or (
        np.asarray(given).dtype.kind == "f" if are_names else classes.min(initial=0) < 0
    ):
        raise ValueError(
            "known_labels must be a vector of names or of integers from 0, "
            "with -1, None or NaN for unknown"
        )
    # An array of text has no other way to say "unknown".
    real = ~np.isin(classes, ["", "-1"]) if are_names else np.ones(len(classes), bool)
    samples, codes = view.data[:, np.flatnonzero(real)].nonzero()
    if view.ids is not None and (index.ids is not None or index.numbered):
        samples = _rows_of("known_labels", view.ids, index)[samples]
    elif view.n_rows != index.n_samples:
        raise ValueError(f"known_labels has {view.n_rows} entries for {index.n_samples} samples")
    return samples.astype(np.int64), codes, classes[real]
