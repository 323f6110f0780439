"""Cluster the samples of one or more files."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

from fastmvc import CCMVCFSF, CICAG, FastMVC, describe
from fastmvc._cli.columns import check_columns
from fastmvc._cli.destinations import check_destinations
from fastmvc._cli.inputs import read_batch, read_dataset, read_truth, running_options
from fastmvc._cli.outputs import writing_fit
from fastmvc._cli.scheduler import placed
from fastmvc._cli.summary import Summary

METHODS = {"fastmvc": FastMVC, "ccmvc-fsf": CCMVCFSF, "cicag": CICAG}


def run(args: Namespace) -> None:
    summary = Summary(args.quiet)
    model = _estimator(args)
    check_columns(args, model)
    check_destinations(args)
    dataset = read_dataset(args, summary)
    views = dataset.marked_views()
    n_samples = next(iter(views.values())).shape[0]
    truth = read_truth(args, dataset, dataset.sample_ids, n_samples, summary)
    batch = read_batch(args, dataset, summary)
    with placed(views, args.scheduler, summary) as ready:
        model.fit(ready, **({} if batch is None else {"batch": batch}))
        summary.lap("clustering")
        description = describe(model, ready) if args.describe else None
        with writing_fit(args, model, args.save, summary, description):
            summary.views(views, model)
            summary.clusters(model, truth)


def _estimator(args: Namespace) -> Any:
    model = METHODS[args.method](args.clusters, random_state=args.seed, **running_options(args))
    if args.scaling:
        scaling = _for_views("--scaling", args.scaling, str)
        model.scaling = scaling[0] if isinstance(scaling, list) and len(scaling) == 1 else scaling
    if args.view_weights:
        if not isinstance(model, FastMVC):
            raise ValueError(f"--method {args.method} takes no --view-weights; fastmvc does")
        model.view_weights = _for_views("--view-weights", args.view_weights, float)
    return model


def _for_views(flag: str, words: list[str], parse: Callable[[str], Any]) -> list | dict:
    """A list from `VALUE ...` or `VALUE,...`, or a dict from `VIEW=VALUE ...`."""
    entries = [entry.rpartition("=") for word in words for entry in word.split(",")]
    names = [name for name, _, _ in entries]
    if any(names) and not all(names):
        raise ValueError(f"{flag}: name the view of every value, as VIEW=VALUE, or of none")
    try:
        values = [parse(value) for _, _, value in entries]
    except ValueError as error:
        raise ValueError(f"{flag}: {error}") from None
    return dict(zip(names, values, strict=True)) if any(names) else values
