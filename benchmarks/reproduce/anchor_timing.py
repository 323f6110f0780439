"""CICAG's time against the number of anchors m, which the paper says is linear."""

import warnings
from functools import partial
from time import process_time
from timeit import repeat

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks.reproduce.output import Output
from benchmarks.reproduce.protocol import FASHION, load_case
from fastmvc import CICAG

ANCHOR_COUNTS = (40, 80, 160, 320, 640, 1280)
ITERATIONS = 5


def run(output: Output) -> None:
    case, seconds = load_case(FASHION), []
    with warnings.catch_warnings():
        # The iterations are fixed, so that only their cost changes with m.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for count in ANCHOR_COUNTS:
            fit = partial(case.fit, CICAG, n_anchors=count, tol=0, max_iter=ITERATIONS)
            seconds.append(min(repeat(fit, timer=process_time, number=1, repeat=2)))
    exponents = np.diff(np.log(seconds)) / np.diff(np.log(ANCHOR_COUNTS))
    rows = [
        ["Seconds", *(f"{value:.2f}" for value in seconds)],
        ["Exponent of m", "", *(f"{value:.2f}" for value in exponents)],
    ]
    output.table("cicag_time", ["m", *ANCHOR_COUNTS], rows)
    with output.panels("cicag_time", [FASHION], 1, "Anchors, m", "Seconds") as (panel,):
        panel.plot(ANCHOR_COUNTS, seconds, "o", label="measured")
        line = np.polynomial.Polynomial.fit(ANCHOR_COUNTS, seconds, 1)
        panel.plot(*line.linspace(2), ":", color="black", label="least-squares line")
