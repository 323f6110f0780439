"""Label new samples with a saved model, from any of its views."""

from argparse import Namespace

from fastmvc._cli.columns import check_columns, predicted_columns
from fastmvc._cli.destinations import check_destinations
from fastmvc._cli.inputs import fitted_features, read_batch, read_dataset, read_model, read_truth
from fastmvc._cli.outputs import writing
from fastmvc._cli.pairing import paired_views
from fastmvc._cli.scheduler import placed
from fastmvc._cli.summary import Summary
from fastmvc._cli.tables import Table


def run(args: Namespace) -> None:
    summary = Summary(args.quiet)
    check_destinations(args)
    model = read_model(args)
    check_columns(args, model)
    dataset = read_dataset(args, summary, known_features=fitted_features(model))
    views = paired_views(model, dataset.marked_views(), args.name, summary)
    batch = read_batch(args, dataset, summary)
    with placed(views, args.scheduler, summary) as ready:
        columns = predicted_columns(args, model, ready, batch)
    labels = columns["cluster"]
    summary.lap("labelling")
    truth = read_truth(args, dataset, dataset.sample_ids, len(labels), summary)
    with writing(args, Table(dataset.sample_ids, columns), summary, {}):
        summary.clusters(model, truth, labels)
