"""Find another number of clusters in a saved model, without its views."""

from argparse import Namespace
from contextlib import nullcontext

from fastmvc._cli.columns import require_fastmvc
from fastmvc._cli.destinations import check_destinations, is_same
from fastmvc._cli.inputs import read_model, read_truth
from fastmvc._cli.lock import locked
from fastmvc._cli.outputs import writing_fit
from fastmvc._cli.summary import Summary


def run(args: Namespace) -> None:
    summary, destination = Summary(args.quiet), args.save
    in_place = destination is not None and is_same(destination, args.model)
    if in_place:
        args.save = None  # The one input that may be overwritten.
    check_destinations(args)
    with locked(args.model, summary) if in_place else nullcontext():
        model = read_model(args)
        require_fastmvc(model, "recluster")
        truth = read_truth(args, None, model.sample_ids_, len(model.labels_), summary)
        summary.lap("reading")
        model.recluster(args.clusters)
        summary.lap("clustering")
        with writing_fit(args, model, destination, summary):
            summary.clusters(model, truth)
