"""`gec-eb report`: tables and figures from saved results, with no corpus and no model."""

import argparse
from pathlib import Path

from gec_eb_lib.cli.options import add_force
from gec_eb_lib.runtime.files import shipped

# Each part of figures/ comes from the first that allows it.
OURS = ("laptop", "difftag", "best")


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("report", help="draw tables and figures from saved results")
    parser.add_argument(
        "--results",
        type=Path,
        nargs="+",
        action="extend",
        metavar="DIR",
        help="a run folder or its results, or several to set side by side (default: our own results)",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="files land in DIR/figures")
    add_force(parser)
    parser.set_defaults(run=_report)


def _report(args: argparse.Namespace) -> None:
    from gec_eb_lib.report import provenance, write_report
    from gec_eb_lib.report.extras.side_by_side import run_names
    from gec_eb_lib.results import Results

    headline, *others = (shipped("data", "results", name) for name in OURS)
    folders = [folder.expanduser() for folder in args.results or [headline]]
    beside = [] if args.results else [Results.load(folder) for folder in others]
    runs = [Results.load(folder) for folder in folders]
    results = dict(zip(run_names(folders), runs, strict=True)) if len(runs) > 1 else runs[0]
    paths = write_report(results, args.out.expanduser() / "figures", beside, args.force)
    print(*map(provenance, runs + beside), *paths, sep="\n")
