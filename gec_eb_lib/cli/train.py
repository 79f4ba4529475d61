"""`gec-eb train`: the heavy work of a profile without notebooks, so that torchrun can share it out."""

import argparse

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
    from gec_eb_lib import processes
    from gec_eb_lib.experiment import Experiment
    from gec_eb_lib.profiles import BASE

    experiment = Experiment(args.profile, args.out or "", args.methods, args.seeds)
    profile = experiment.profile
    for run in [(BASE, 0), *((system, seed) for seed in profile.seeds for system in profile.methods)]:
        scores = experiment.measure(*run)
        if processes.is_first():
            experiment.results()  # after each run, so that a machine that is lost takes only one with it
            for (test, system), score in scores.items():
                seed = run[1] if system == run[0] else 0
                print(f"{system}\tseed {seed}\t{test}\t{100 * score.value:.2f}", flush=True)
    processes.leave()
