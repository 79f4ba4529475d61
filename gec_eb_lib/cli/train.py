"""`gec-eb train`: the heavy work of a profile without notebooks, so that torchrun can share it out."""

import argparse
from itertools import product

from gec_eb_lib.cli.reproduce import add_run_options


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train and decode without notebooks, also under torchrun",
        description="Fills the run folder and saves its results. "
        "`gec-eb reproduce` with the same options then only draws.",
    )
    add_run_options(parser)
    parser.set_defaults(run=_train)


def _train(args: argparse.Namespace) -> None:
    from gec_eb_lib.difftag.experiment import DiffTagExperiment
    from gec_eb_lib.difftag.systems import split_methods
    from gec_eb_lib.experiment import Experiment
    from gec_eb_lib.profiles import load_profile
    from gec_eb_lib.profiles.profile import BASE
    from gec_eb_lib.runtime import processes
    from gec_eb_lib.runtime.parameters import parse_names

    profile = load_profile(args.profile)
    methods, systems = split_methods(profile, parse_names(args.methods) or None)
    # Both are made first, so that a fault in either stops the command at once.
    first = Experiment(profile, args.out or "", methods, args.seeds) if methods or not systems else None
    second = DiffTagExperiment(profile, args.out or "", systems, args.seeds) if systems else None

    def show(system: str, seed: int, test: str, value: float) -> None:
        print(f"{system}\tseed {seed}\t{test}\t{100 * value:.2f}", flush=True)

    # Results are saved after each run, so that a machine that is lost takes only one with it.
    if first:
        for run in [(BASE, 0), *((system, seed) for seed in first.profile.seeds for system in methods)]:
            scores = first.measure(*run)
            if processes.is_first():
                first.results()
                for (test, system), score in scores.items():
                    show(system, run[1] if system == run[0] else 0, test, score.value)
    if second:
        for seed, system in product(second.seeds, systems):
            by_test = second.measure(system, seed)
            if processes.is_first():
                second.results()
                for test, score in by_test.items():
                    show(system, seed, test, score.value)
    processes.leave()
