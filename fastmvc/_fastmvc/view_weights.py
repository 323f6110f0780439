"""Weighing views without labels: each counts for its own signal, and copies share their say."""

from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.rows import pad_rows, sample_rows
from fastmvc._fastmvc.signal import Signal

_PROBE_SAMPLES, _PROBE_WIDTH, _MIN_OVERLAP = 1024, 10, 20
# The share of signal and the total of it that each earn half the credit; the credit of pure noise.
_SHARE, _TOTAL, _NOISE = 0.2, 3.0, 0.02
# Many clusters spread a view's signal too thin to be seen, so it earns this much for each of the
# directions that they may take. That is safe: noise in d directions adds weight/√d to a score.
_DIRECTION_CREDIT, _CREDITED_DIRECTIONS = 2e-3, 64
_REPEAT, _COPY_POWER = 0.995, 8
# Views agree if their alignment is this many standard deviations above chance.
_AGREEMENT = 4.0


def credit_for(signal: Signal, kind: str, n_clusters: int) -> float:
    """From next to nothing for noise, to about 1. A constant view has none.

    A few clear directions earn it, and so do many faint ones. Any labels at all make a clear
    partition, so one counts as a view that is half in doubt.
    """
    odds = 1 if kind == "Partition" else (signal.share / _SHARE) ** 2 + signal.total / _TOTAL
    n_directions = min(len(signal.variances), n_clusters, _CREDITED_DIRECTIONS)
    return max(odds / (odds + 1) + _NOISE, _DIRECTION_CREDIT * n_directions) * bool(n_directions)


@dataclass(frozen=True)
class ViewAgreement:
    """A few leading directions of every view on the same few samples, and what they show.

    `alignment` is that of two views' kernels on them (CKA), 0 by chance and 1 for a
    copy; `z_scores` are the same in standard deviations of chance.
    """

    samples: np.ndarray
    probes: tuple[np.ndarray, ...]
    credits: np.ndarray
    alignment: np.ndarray
    z_scores: np.ndarray

    @classmethod
    def empty(cls, n_samples: int, rng: np.random.Generator) -> ViewAgreement:
        samples = sample_rows(n_samples, _PROBE_SAMPLES, rng)
        return cls(samples, (), np.empty(0), np.empty((0, 0)), np.empty((0, 0)))

    def grown(self, n_samples: int, rng: np.random.Generator) -> ViewAgreement:
        """With some of the newer samples, if those have become the majority."""
        n_old = self.samples[-1] + 1
        if n_samples <= 2 * n_old:
            return self
        samples = np.append(
            self.samples, n_old + sample_rows(n_samples - n_old, _PROBE_SAMPLES, rng)
        )
        probes = tuple(pad_rows(probe, len(samples)) for probe in self.probes)
        return replace(self, samples=samples, probes=probes)

    def moved(self, position: np.ndarray) -> ViewAgreement:
        """After each fitted row has taken its `position`, or has left the sample with −1."""
        samples = position[self.samples].astype(np.int64)
        probes = tuple(probe[samples >= 0] for probe in self.probes)
        return replace(self, samples=samples[samples >= 0], probes=probes)

    def joined(self, probe: np.ndarray, credit: float) -> ViewAgreement:
        probe = probe[:, :_PROBE_WIDTH].astype(np.float16)
        alignment, z_scores = np.pad(self.alignment, (0, 1)), np.pad(self.z_scores, (0, 1))
        for number, other in enumerate(self.probes):
            aligned, sure = _compare(probe.astype(np.float64), other.astype(np.float64))
            alignment[number, -1] = alignment[-1, number] = aligned
            z_scores[number, -1] = z_scores[-1, number] = sure
        alignment[-1, -1] = 1
        credits = np.append(self.credits, credit)
        return ViewAgreement(self.samples, (*self.probes, probe), credits, alignment, z_scores)

    @property
    def no_agreement(self) -> bool:
        """Whether several views have signal and no two agree, as when rows are mismatched."""
        several = np.count_nonzero(self.credits > 0.6) > 1
        return bool(several and len(self.samples) >= 200 and self.z_scores.max() < _AGREEMENT)

    def unrelated(self) -> np.ndarray:
        """The views that have been compared with others and agree with none, while two do."""
        agrees = (self.z_scores > _AGREEMENT).any(1)
        return np.flatnonzero(~agrees & self.z_scores[:, agrees].any(1))

    def weights(self) -> np.ndarray:
        # Repeats are counted first, so that repeating a view changes no other view's say.
        repeats = (self.alignment > _REPEAT).sum(1)
        copies = repeats * (np.clip(self.alignment, 0, 1) ** _COPY_POWER @ (1 / repeats))
        return self.credits / copies


def _alignment(first: np.ndarray, second: np.ndarray) -> float:
    """⟨AAᵀ, BBᵀ⟩ without the diagonal, which would agree by construction."""
    diagonal = np.square(first).sum(1) @ np.square(second).sum(1)
    return float(np.square(first.T @ second).sum() - diagonal)


def _compare(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    both = first.any(1) & second.any(1)
    if both.sum() < _MIN_OVERLAP:
        return 0.0, 0.0
    first, second = (probe[both] - probe[both].mean(0) for probe in (first, second))
    size = np.sqrt(max(_alignment(first, first) * _alignment(second, second), 1e-30))
    agreement = _alignment(first, second) / size
    return agreement, agreement * both.sum() / np.sqrt(2)
