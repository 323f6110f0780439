"""Add a view to a saved model, in place, and label all its samples anew."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from fastmvc import load
from fastmvc._cli.destinations import check_destinations, check_writable
from fastmvc._cli.inputs import read_dataset, read_truth, renamed, running_options
from fastmvc._cli.outputs import writing_fit
from fastmvc._cli.scheduler import placed
from fastmvc._cli.summary import Summary


def run(args: Namespace) -> None:
    summary = Summary(args.quiet)
    check_destinations(args)
    with _locked(args.model, summary):
        model = load(args.model).set_params(**running_options(args))
        if not hasattr(model, "add_view"):
            raise ValueError(
                f"{args.model} is a {type(model).__name__} model, which takes all its views at "
                "once: cluster again with every file, or with --method fastmvc"
            )
        hints = {"known_ids": model.sample_ids_, "n_samples": len(model.labels_)}
        dataset = read_dataset(args, summary, **hints)
        views = renamed(dataset.marked_views(), args.name)
        if taken := [name for name in map(str, model.view_names_) if name in views]:
            raise ValueError(
                f"{args.model} already has a view named {taken[0]!r}; "
                "if this is another view, give it its own name with --name"
            )
        if dataset.sample_ids is None or model.sample_ids_ is None:
            lacking = args.model if model.sample_ids_ is None else ", ".join(views)
            summary.say(f"Rows are paired with the model's by position: no IDs in {lacking}.")
        if args.scaling:
            model.scaling = model.scaling_ | dict.fromkeys(views, args.scaling)
        with placed(views, args.scheduler, summary) as ready:
            model.add_view(ready)
            summary.lap("clustering")
            truth = read_truth(args, dataset, model.sample_ids_, len(model.labels_), summary)
            with writing_fit(args, model, args.model, summary):
                summary.views(views, model)
                summary.clusters(model.labels_, model, truth)


@contextmanager
def _locked(model: Path, summary: Summary) -> Iterator[None]:
    """The lock is a file of its own, because saving replaces the model's."""
    if not model.is_file():
        raise FileNotFoundError(f"{model}: no such model file; `fastmvc cluster --save` makes one")
    check_writable(model)
    target = model.resolve()
    lock = FileLock(target.with_name(f".{target.name}.lock"))
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        summary.say(f"Waiting for another command to finish with {model}")
        held = lock.acquire()
    with held:
        yield
