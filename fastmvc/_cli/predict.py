"""Label new samples with a saved model, from any of its views."""

import warnings
from argparse import Namespace

import numpy as np

from fastmvc import load
from fastmvc._cli.destinations import check_destinations
from fastmvc._cli.inputs import read_dataset, read_truth, running_options
from fastmvc._cli.outputs import Table, writing
from fastmvc._cli.pairing import pair_views
from fastmvc._cli.scheduler import placed
from fastmvc._cli.summary import Summary


def run(args: Namespace) -> None:
    summary = Summary(args.quiet)
    check_destinations(args)
    model = load(args.model).set_params(**running_options(args))
    dataset = read_dataset(args, summary)
    given = dataset.marked_views()
    views = {}
    for name, (fitted, reason) in pair_views(model, given, args.name).items():
        summary.say(f"Matched {name} to the model's view {fitted} by {reason}")
        views[fitted] = given[name]
    with placed(views, args.scheduler, summary) as ready:
        labels = np.asarray(model.predict(ready))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Given just now.
            confidence = np.asarray(model.confidence(ready)) if args.confidence else None
    summary.lap("labelling")
    truth = read_truth(args, dataset, dataset.sample_ids, len(labels), summary)
    with writing(args, Table(dataset.sample_ids, labels, confidence), summary, {}):
        summary.clusters(labels, model, truth)
