"""`gec-eb report`: tables and figures from saved results, with no corpus and no model."""

import argparse
from pathlib import Path

from gec_eb_lib.cli.options import add_force, add_style
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import shipped

# Each part of figures/ comes from the first that allows it.
OURS = ("replication", "laptop", "difftag", "best")


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("report", help="draw tables and figures from saved results")
    parser.add_argument(
        "--results",
        nargs="+",
        action="extend",
        metavar="DIR|NAME",
        help="a run folder or a published run, or several to set side by side (default: our own results)",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="files land in DIR/figures")
    parser.add_argument("--systems", metavar="ce,da,dm", help="the systems to show, in this order")
    parser.add_argument("--tests", metavar="conll14,bea.dev", help="the test sets to show, in this order")
    parser.add_argument(
        "--label",
        action="append",
        default=[],
        metavar="NAME=TEXT",
        help="what to call a system or a test set",
    )
    add_style(parser)
    add_force(parser)
    parser.set_defaults(run=_report)


def _report(args: argparse.Namespace) -> None:
    from gec_eb_lib.report import provenance, write_report
    from gec_eb_lib.report.choice import fits
    from gec_eb_lib.report.extras.side_by_side import run_names
    from gec_eb_lib.results import Results

    if unlabelled := [text for text in args.label if not text.partition("=")[2]]:
        raise GecError(f"--label takes a name and its text, as in dm=Ours, and {unlabelled[0]!r} is not that")
    labels = dict(text.split("=", 1) for text in args.label)
    folders = [Path(folder).expanduser() for folder in args.results or ()]
    runs, beside = [Results.load(folder) for folder in folders], []
    if not runs:
        ours = [Results.load(shipped("data", "results", name)) for name in OURS]
        first = next((i for i, run in enumerate(ours) if fits(run, args.systems, args.tests, labels)), 0)
        runs, beside = [ours.pop(first)], ours
    results = dict(zip(run_names(folders), runs, strict=True)) if len(runs) > 1 else runs[0]
    paths = write_report(
        results,
        args.out.expanduser() / "figures",
        beside,
        args.force,
        systems=args.systems,
        tests=args.tests,
        labels=labels,
        style=args.style,
        bare=args.bare,
    )
    print(*map(provenance, runs + beside), *paths, sep="\n")
