"""What `reproduce` and `train` share: the choice of a run, and its jobs."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gec_eb_lib.errors import GecError

if TYPE_CHECKING:
    from gec_eb_lib.experiment.steps import Step
    from gec_eb_lib.profiles import Profile
    from gec_eb_lib.runner.jobs import Launcher

MOST_SLURM_JOBS = 100


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", default="demo", metavar="NAME|FILE.toml", help="the model and data (default: demo)")
    add("--out", type=Path, metavar="DIR", help="the run folder (default: runs/PROFILE)")
    add("--methods", metavar="ce,da,dm", help="also smt, word+bi, ce+tags...; default: the profile's")
    add("--seeds", metavar="1,2,3", help="default: the profile's")
    add(
        "--set",
        nargs="+",
        action="extend",
        default=[],
        metavar="KEY=VALUE",
        help="any key of the profile, such as finetune.learning_rate=1e-4",
    )
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="run up to N steps side by side, each on a GPU or a share of the cores",
    )
    add(
        "--slurm",
        nargs="*",
        metavar="KEY=VALUE",
        help="run the steps as Slurm jobs, with options such as partition=gpu gres=gpu:1 time=600",
    )


def chosen(args: argparse.Namespace) -> "tuple[Profile, Sequence[str], Sequence[int], bool]":
    """The profile, the systems, the seeds, and whether the profile's recipe is measured too."""
    from gec_eb_lib.profiles import load_profile
    from gec_eb_lib.profiles.profile import available
    from gec_eb_lib.runtime.parameters import parse_names, parse_seeds

    if args.jobs is not None and args.jobs < 1:
        raise GecError(f"--jobs must be 1 or more, not {args.jobs}")
    profile = load_profile(args.profile, args.set)
    seeds = profile.seeds if args.seeds is None else parse_seeds(args.seeds)
    if args.methods is None:
        return profile, [*profile.methods, *available(profile.difftag.systems)], seeds, bool(profile.recipe)
    return profile, parse_names(args.methods), seeds, False


def has_jobs(args: argparse.Namespace) -> bool:
    return args.slurm is not None or (args.jobs or 1) > 1


def run_as_jobs(
    args: argparse.Namespace, profile: "Profile", steps: "Sequence[Step]", folder: Path, action: str = "train"
) -> None:
    """Under `train`, each job makes one step. `folder` gets the logs."""
    from gec_eb_lib.experiment.workload import step_costs
    from gec_eb_lib.profiles.overrides import parse_settings
    from gec_eb_lib.runner.jobs import Local, run_jobs
    from gec_eb_lib.runner.slurm import Slurm

    launcher: Launcher
    if args.slurm is None:
        launcher = Local(args.jobs)
    else:
        launcher = Slurm(args.jobs or MOST_SLURM_JOBS, parse_settings(args.slurm), folder / "logs" / "slurm")
    given = {"profile": args.profile, "out": args.out, "methods": args.methods, "seeds": args.seeds}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    options += [f"--set={text}" for text in args.set] + ["--force"] * (action == "reproduce" and args.force)
    # Isolated from the current folder, which may be another checkout.
    start = (
        "import sys; sys.path[:1] = sys.argv[1:2]; from gec_eb_lib.cli.main "
        "import main; sys.exit(main(sys.argv[2:]))"
    )
    command = [sys.executable, "-c", start, str(Path(__file__).parents[2]), action, *options]
    run_jobs(
        steps,
        step_costs(profile, steps),
        lambda step: command + [f"--step={step.label}"] * (action == "train"),
        launcher,
        folder / "logs",
    )
