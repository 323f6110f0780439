"""Judging views without labels: a view counts if another bears it out, and copies share a vote."""

from dataclasses import dataclass, replace

import numpy as np

from fastmvc._backend.rows import place, sample_rows

PROBE_SAMPLES = 1024
# Agreement of this many standard deviations above chance earns no credit, and full credit.
_EVIDENCE = (4.0, 8.0)
# The same for a view's `structure`, which is 1 for independent columns.
_STRUCTURE = (1.2, 1.6)
_UNCONFIRMED, _NOISE = 0.1, 1e-3
_COPY, _REPEAT = 0.95, 0.995
_COPY_POWER = 8
_MIN_OVERLAP = 20


@dataclass(frozen=True)
class Jury:
    """A few leading directions of every view on the same few samples, and what they show.

    `agreement` is the alignment of two views' kernels on them (CKA), 0 by chance and 1 for a
    copy; `evidence` is the same in standard deviations of chance.
    """

    samples: np.ndarray
    probes: tuple[np.ndarray, ...]
    structure: np.ndarray
    agreement: np.ndarray
    evidence: np.ndarray

    @classmethod
    def empty(cls, samples: np.ndarray) -> "Jury":
        return cls(samples, (), np.empty(0), np.empty((0, 0)), np.empty((0, 0)))

    def grown(self, n_samples: int, rng: np.random.Generator) -> "Jury":
        """With some of the newer samples, if those have become the majority."""
        n_old = self.samples[-1] + 1
        if n_samples <= 2 * n_old:
            return self
        samples = np.append(
            self.samples, n_old + sample_rows(n_samples - n_old, PROBE_SAMPLES, rng)
        )
        probes = tuple(place(probe, None, len(samples)) for probe in self.probes)
        return replace(self, samples=samples, probes=probes)

    def joined(self, probe: np.ndarray, structure: float) -> "Jury":
        probe = probe.astype(np.float16)
        agreement, evidence = np.pad(self.agreement, (0, 1)), np.pad(self.evidence, (0, 1))
        for number, other in enumerate(self.probes):
            aligned, sure = _compare(probe.astype(np.float64), other.astype(np.float64))
            agreement[number, -1] = agreement[-1, number] = aligned
            evidence[number, -1] = evidence[-1, number] = sure
        agreement[-1, -1] = 1
        structures = np.append(self.structure, structure)
        return Jury(self.samples, (*self.probes, probe), structures, agreement, evidence)

    @property
    def deadlocked(self) -> bool:
        """Whether several views have structure and no two agree, as when rows are mismatched."""
        several = np.count_nonzero(self.structure > _STRUCTURE[1]) > 1
        return bool(several and len(self.samples) >= 200 and self.evidence.max() < _EVIDENCE[0])

    def weights(self) -> np.ndarray:
        independent = self.agreement < _COPY
        confirmed = np.interp((self.evidence * independent).max(1), _EVIDENCE, (0, 1))
        plausible = np.interp(self.structure, _STRUCTURE, (_NOISE, _UNCONFIRMED))
        # Repeats are counted first, so that repeating a view changes no other view's say.
        repeats = (self.agreement > _REPEAT).sum(1)
        copies = repeats * (np.clip(self.agreement, 0, 1) ** _COPY_POWER @ (1 / repeats))
        return np.maximum(confirmed, plausible) / copies * (self.structure > 0)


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
