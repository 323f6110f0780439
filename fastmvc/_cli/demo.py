"""Cluster handwritten digits from four views, alone and together. Needs no download."""

from argparse import Namespace
from time import perf_counter
from typing import Any

import numpy as np

from fastmvc import FastMVC
from fastmvc._cli.cluster import METHODS
from fastmvc._cli.summary import in_columns, scores


def run(args: Namespace) -> None:
    from sklearn.datasets import load_digits

    digits = load_digits()
    views = _views(digits.images)
    print(f"scikit-learn's digits: {len(digits.target):,} images, 10 classes, {len(views)} views.")
    print("The first run after installing also compiles the kernels, which takes a while.\n")

    def row(title: str, method: Any, given: dict[str, np.ndarray]) -> list[str]:
        began = perf_counter()
        labels = method(10, random_state=0, n_jobs=args.jobs).fit_predict(given)
        seconds = perf_counter() - began
        found = scores(digits.target, labels).values()
        return [title, method.__name__, *(f"{value:.3f}" for value in found), f"{seconds:.2f}"]

    rows = [["Views", "Method", "Accuracy", "NMI", "ARI", "Seconds"]]
    rows += [row(f"{name} alone", FastMVC, {name: view}) for name, view in views.items()]
    rows += [row("all, fused", method, views) for method in METHODS.values()]
    print(in_columns(rows))


def _views(images: np.ndarray) -> dict[str, np.ndarray]:
    views = {
        "top half": images[:, :4],
        "bottom half": images[:, 4:],
        "ink profiles": np.hstack([images.sum(1), images.sum(2)]),
        "spectrum": np.abs(np.fft.rfft2(images)),
    }
    return {name: view.reshape(len(images), -1) for name, view in views.items()}
