"""`gec-eb train`: the heavy work of a profile without notebooks, so that torchrun can share it out."""

import argparse

from gec_eb_lib.cli.run_options import add_run_options, chosen, has_jobs, run_as_jobs
from gec_eb_lib.runtime.files import run_folder


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train and decode without notebooks, also under torchrun",
        description="Fills the run folder and saves its results. "
        "`gec-eb reproduce` with the same options then only draws.",
    )
    add_run_options(parser)
    parser.add_argument("--step", help=argparse.SUPPRESS)  # what one job of --jobs makes
    parser.set_defaults(run=_train)


def _train(args: argparse.Namespace) -> None:
    from gec_eb_lib.experiment import Experiment
    from gec_eb_lib.runtime import processes

    _, names, seeds, recipe = chosen(args)
    if has_jobs(args):
        _train_as_jobs(args)
        return
    experiment = Experiment(args.profile, args.out or "", names, seeds, settings=args.set)
    for step in (step for step in experiment.plan(recipe) if args.step in (None, step.label)):
        scores = experiment.run([step])
        if step.run and processes.is_first():
            experiment.results()  # after each run, so that a machine that is lost takes only one with it
            for (test, system), score in scores.items():
                _print_score(experiment.variation.name_of(system), step.run[1], test, score.value)
    processes.leave()


def _train_as_jobs(args: argparse.Namespace) -> None:
    from gec_eb_lib.experiment.plan import open_workspace, plan
    from gec_eb_lib.profiles.overrides import parse_settings
    from gec_eb_lib.results.results import saved_results
    from gec_eb_lib.runner.reproduce import prepare
    from gec_eb_lib.runtime.hardware import Hardware

    profile, names, seeds, recipe = chosen(args)
    space = open_workspace(profile, run_folder(args.out, profile.name), Hardware())
    steps = [step for step in plan(space, names, seeds, recipe) if step.is_work]
    variation = prepare(space, args.profile, parse_settings(args.set), steps)
    run_as_jobs(args, profile, steps, variation.folder)
    for (test, system, seed), score in saved_results(variation.folder).scores.items():
        if (system, seed) in [step.run for step in steps]:
            _print_score(variation.name_of(system), seed, test, score.value)


def _print_score(system: str, seed: int, test: str, value: float) -> None:
    print(f"{system}\tseed {seed}\t{test}\t{100 * value:.2f}", flush=True)
