"""`gec-eb report`: tables and figures from saved results, with no corpus and no model."""

import argparse
from pathlib import Path

from gec_eb_lib.files import shipped


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("report", help="draw tables and figures from saved results")
    parser.add_argument(
        "--results",
        type=Path,
        default=shipped("data", "results", "laptop"),
        metavar="DIR",
        help="a run folder or its results (default: our results for the laptop profile)",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="files land in DIR/figures")
    parser.set_defaults(run=_report)


def _report(args: argparse.Namespace) -> None:
    from gec_eb_lib.report import provenance, write_report
    from gec_eb_lib.results import Results

    results = Results.load(args.results.expanduser())
    paths = write_report(results, args.out.expanduser() / "figures")
    print(provenance(results), *paths, sep="\n")
