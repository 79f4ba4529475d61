"""`gec-eb train`: the heavy work of a profile without notebooks, so that torchrun can share it out."""

import argparse

from gec_eb_lib.cli.reproduce import add_run_options, chosen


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
    from gec_eb_lib.experiment import Experiment
    from gec_eb_lib.runtime import processes

    profile, names, seeds, recipe = chosen(args)
    experiment = Experiment(profile, args.out or "", names, seeds)
    for step in experiment.plan(recipe):
        scores = experiment.run([step])
        if step.run and processes.is_first():
            experiment.results()  # after each run, so that a machine that is lost takes only one with it
            for (test, system), score in scores.items():
                print(f"{system}\tseed {step.run[1]}\t{test}\t{100 * score.value:.2f}", flush=True)
    processes.leave()
