"""The random numbers of a fit."""

import numpy as np


def stage_rng(seed: int, *stage: int) -> np.random.Generator:
    """Each stage has its own stream, so that a resumed model draws what an unbroken one would."""
    return np.random.default_rng([seed, *stage])
