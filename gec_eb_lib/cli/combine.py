"""`gec-eb combine`: several systems' output files vote on each edit."""

import argparse
import sys

from gec_eb_lib.cli.scoring_options import FILES, add_gold_options, read_gold, read_outputs, torch_hidden
from gec_eb_lib.errors import naming_warnings


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "combine",
        help="let output files vote on each edit",
        description="Writes the corrected lines. Of edits that overlap, the one with more votes is made, "
        "and at a tie that of the earlier file.",
    )
    parser.add_argument("--hyp", **FILES, required=True, help="one output a line; each file has one vote")
    add_gold_options(parser)
    parser.add_argument("--votes", type=int, metavar="N", help="that an edit needs (default: a majority)")
    parser.set_defaults(run=_combine)


def _combine(args: argparse.Namespace) -> None:
    from gec_eb_lib.analysis.voting import combine
    from gec_eb_lib.scoring.scorer import prepared_outputs
    from gec_eb_lib.scoring.suspects import warn_if_suspect

    gold = read_gold(args)
    sources, outputs = [example.source for example in gold.examples], read_outputs(args, gold, args.hyp)
    with torch_hidden():
        for name, lines in outputs.items():
            with naming_warnings(name):
                warn_if_suspect(sources, prepared_outputs(lines, gold.examples, gold.tokenisation))
        corrected = combine(sources, [outputs[str(path)] for path in args.hyp], args.votes, gold.tokenisation)
    # As bytes, so that neither the locale nor the platform changes a character or a line end.
    sys.stdout.buffer.write("".join(line + "\n" for line in corrected).encode())
