"""`gec-eb compare`: whether one system is better than another."""

import argparse
import json
import sys

from gec_eb_lib.cli.scoring_options import (
    FILES,
    add_scoring_options,
    print_counts,
    read_gold,
    read_outputs,
    saved_scores,
    scored,
)


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("compare", help="test whether a system is better than a baseline")
    for name, whose in (("--hyp", "system"), ("--baseline", "baseline")):
        parser.add_argument(
            name, **FILES, required=True, help=f"the {whose}'s outputs, one file for each training seed"
        )
    add_scoring_options(parser)
    parser.set_defaults(run=_compare)


def _compare(args: argparse.Namespace) -> None:
    from gec_eb_lib.scoring import compare
    from gec_eb_lib.scoring.ranking import mean_summary

    paths = [*args.hyp, *args.baseline]
    if args.saved:
        scores = saved_scores(args, paths)
    else:
        gold = read_gold(args)
        scores = scored(args, gold, read_outputs(args, gold, paths))
    system, baseline = ([scores[str(path)] for path in side] for side in (args.hyp, args.baseline))
    result = compare(system, baseline, args.resamples, args.seed)
    ours, theirs = mean_summary(system), mean_summary(baseline)
    for name, side in (("system", system), ("baseline", baseline)):
        if side[1:]:
            advice = "To rank them as systems of their own, use `gec-eb score`"
            print(
                f"gec-eb: the {name} is the mean of {len(side)} files, taken as its seeds. {advice}",
                file=sys.stderr,
            )
    if args.json:
        print(json.dumps({**ours, "signature": str(system[0].signature), "baseline": theirs, **vars(result)}))
        return
    print_counts({"system": ours, "baseline": theirs}, system[0])
    low, high = (100 * end for end in result.interval)
    print(f"\ndifference {100 * result.difference:+.2f}, 95% interval {low:+.2f} to {high:+.2f}")
    print(f"p = {result.p:.4g} (paired bootstrap, one-sided, {args.resamples:,} resamples)")
