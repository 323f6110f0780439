"""Add a view to a saved model, in place, and label all its samples anew."""

from argparse import Namespace

from fastmvc._cli.columns import check_columns
from fastmvc._cli.destinations import check_destinations
from fastmvc._cli.inputs import read_batch, read_dataset, read_model, read_truth, renamed
from fastmvc._cli.lock import locked
from fastmvc._cli.outputs import writing_fit
from fastmvc._cli.scheduler import placed
from fastmvc._cli.summary import Summary


def run(args: Namespace) -> None:
    summary = Summary(args.quiet)
    check_destinations(args)
    with locked(args.model, summary):
        model = read_model(args)
        if not hasattr(model, "add_view"):
            raise ValueError(
                f"{args.model} is a {type(model).__name__} model, which takes all its views at "
                "once: cluster again with every file, or with --method fastmvc"
            )
        check_columns(args, model)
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
        batch = read_batch(args, dataset, summary)
        with placed(views, args.scheduler, summary) as ready:
            model.add_view(ready, batch=batch)
            summary.lap("clustering")
            truth = read_truth(args, dataset, model.sample_ids_, len(model.labels_), summary)
            with writing_fit(args, model, args.model, summary):
                summary.views(views, model)
                summary.clusters(model, truth)
