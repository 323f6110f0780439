"""The subcommands' flags and help."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from fastmvc._cli import add_rows, add_view, cluster, demo, predict, recluster
from fastmvc._preprocessing.scaling import SCALINGS

_FORMATS = (
    "text tables, Excel, Parquet, .mat, .npy, .npz, .rds, .RData, .mtx, 10x, .h5ad, .h5mu, .loom, "
    "HDF5, Zarr, or a folder"
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastmvc: error: {message} (see {self.prog} --help)\n")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="fastmvc",
        description="Find one clustering from several views of the same samples.",
        epilog="Example: fastmvc cluster rna.csv protein.csv -o labels.csv",
    )
    parser.add_argument("--version", action="version", version=f"fastmvc {version('fastmvc')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, module, add_flags in (
        ("cluster", cluster, _cluster_flags),
        ("add-view", add_view, _add_view_flags),
        ("add-rows", add_rows, _add_rows_flags),
        ("recluster", recluster, _recluster_flags),
        ("predict", predict, _predict_flags),
        ("demo", demo, _jobs_flag),
    ):
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run, model=None, save=None, plot=None, describe=None)
        command.set_defaults(files=(), levels=False, no_samples=False)
        command.set_defaults(batch=None, batch_column=None, batch_name=None)
        add_flags(command)
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def _clusters(text: str) -> int | str:
    return text if text == "auto" else _count(text)


def _cluster_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-k",
        "--clusters",
        type=_clusters,
        default="auto",
        metavar="K",
        help="the number of clusters (default: auto, found from the data)",
    )
    add("--method", choices=cluster.METHODS, default="fastmvc", help="default: fastmvc")
    add("--seed", type=int, default=0, help="the same seed gives the same labels (default: 0)")
    add(
        "--scaling",
        nargs="+",
        metavar="HOW",
        help=f"{', '.join(SCALINGS)}: one for all views, one for each, or VIEW=HOW",
    )
    add(
        "--view-weights",
        nargs="+",
        metavar="W",
        help="one number for each view, or VIEW=W (default: found from the data)",
    )
    add("--save", type=Path, metavar="MODEL", help="keep the model, for the other commands")
    add(
        "--no-samples",
        action="store_true",
        help="with --save: a small model for predict only, with nothing about any sample",
    )
    add(
        "--describe",
        type=Path,
        metavar="FILE",
        help="a .csv or .tsv for each cluster's size, typical samples and telling features",
    )
    _fit_flags(parser)
    _shared_flags(parser)


def _add_view_flags(parser: ArgumentParser) -> None:
    _model_flags(parser, "the new view's name, in place of the file's")
    parser.add_argument("--scaling", choices=SCALINGS, help="the new view's scaling")
    _fit_flags(parser)
    _shared_flags(parser)


def _add_rows_flags(parser: ArgumentParser) -> None:
    _predict_flags(parser)
    _fit_flags(parser)


def _recluster_flags(parser: ArgumentParser) -> None:
    _model_argument(parser)
    add = parser.add_argument
    add("-k", "--clusters", type=_clusters, required=True, metavar="K", help="a number, or auto")
    add("--save", type=Path, metavar="FILE", help="keep the result; MODEL changes only if named")
    _fit_flags(parser)
    _output_flags(parser)


def _predict_flags(parser: ArgumentParser) -> None:
    _model_flags(parser, "which of the model's views a file holds")
    _shared_flags(parser)


def _model_argument(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from cluster --save")


def _model_flags(parser: ArgumentParser, naming: str) -> None:
    _model_argument(parser)
    parser.add_argument("--name", action="append", help=f"{naming}; give it once for each view")


def _fit_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--levels", action="store_true", help="add a column for each level, coarse to fine"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw to a .png, .pdf or .svg")


def _jobs_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--jobs", type=_count, metavar="N", help="threads (default: every core)")


def _output_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=lambda text: None if text == "-" else Path(text),
        metavar="TABLE",
        help="a .csv or .tsv for sample,cluster (default: standard output)",
    )
    add("--confidence", action="store_true", help="add a column: 0 on a border, 1 at a centre")
    add("--outliers", action="store_true", help="add a column: higher for a stranger sample")
    add("--truth", type=Path, metavar="FILE", help="true labels, used only for the scores")
    add("--truth-column", metavar="NAME", help="their column or variable, if it is in doubt")
    _jobs_flag(parser)
    add("-q", "--quiet", action="store_true", help="print no summary and no progress")


def _shared_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help=_FORMATS)
    _output_flags(parser)
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")

    add = parser.add_argument_group(
        "batches", "Groups that clusters are not to follow."
    ).add_argument
    add("--batch", type=Path, metavar="FILE", help="each sample's donor, site or chemistry")
    add("--batch-column", metavar="NAME", help="its column, there or in the views' files")
    add("--batch-name", metavar="NAME", help="one batch for all samples of these files")

    add = parser.add_argument_group("reading", "Each is inferred when left out.").add_argument
    add("--samples-in", choices=("rows", "columns"), help="how the samples lie")
    add("--id-column", metavar="NAME", help="the sample IDs: a name, first, last or none")
    add("--label-column", metavar="NAME", help="the true labels: a name, first, last or none")
    add("--header", action=BooleanOptionalAction, help="whether text tables have a header")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add(
        "--variables",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="the variables, modalities, sheets or columns to read",
    )
