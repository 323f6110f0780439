"""Add new samples to a saved model, in place, and label the earlier ones and the new."""

from argparse import Namespace

import numpy as np

from fastmvc._cli.columns import require_fastmvc
from fastmvc._cli.destinations import check_destinations
from fastmvc._cli.inputs import fitted_features, read_batch, read_dataset, read_model, read_truth
from fastmvc._cli.lock import locked
from fastmvc._cli.outputs import writing_fit
from fastmvc._cli.pairing import paired_views
from fastmvc._cli.scheduler import placed
from fastmvc._cli.summary import Summary


def run(args: Namespace) -> None:
    summary = Summary(args.quiet)
    check_destinations(args)
    with locked(args.model, summary):
        model = read_model(args)
        require_fastmvc(model, "add-rows")
        n_earlier, n_clusters = len(model.labels_), model.n_clusters_
        dataset = read_dataset(args, summary, known_features=fitted_features(model))
        views = paired_views(model, dataset.marked_views(), args.name, summary)
        batch = read_batch(args, dataset, summary)
        with placed(views, args.scheduler, summary) as ready:
            model.partial_fit(ready, batch=batch)
        summary.lap("clustering")
        n_samples = len(model.labels_)
        n_new, n_gained = n_samples - n_earlier, model.n_clusters_ - n_clusters
        summary.say(f"Added {n_new:,} samples to {n_earlier:,}, and {n_gained} new cluster(s)")
        if (truth := read_truth(args, dataset, dataset.sample_ids, n_new, summary)) is not None:
            truth = np.append(np.full(n_earlier, None), truth)
        with writing_fit(args, model, args.model, summary):
            summary.clusters(model, truth)
