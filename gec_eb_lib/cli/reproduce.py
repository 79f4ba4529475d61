"""`gec-eb reproduce`: a profile's notebooks in order, from the corpora to Table 3."""

import argparse
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gec_eb_lib.cli.options import add_force
from gec_eb_lib.runtime.files import run_folder

if TYPE_CHECKING:
    from gec_eb_lib.profiles import Profile


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("reproduce", help="train, score, and draw the paper's tables and figures")
    add_run_options(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="list the work, what is cached, and the time and disk needed"
    )
    add_force(parser)
    parser.set_defaults(run=_reproduce)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--profile", default="demo", metavar="NAME|FILE.toml", help="the model and data (default: demo)"
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="the run folder (default: runs/PROFILE)")
    parser.add_argument(
        "--methods", metavar="ce,da,dm", help="also smt, word+bi, ce+tags...; default: the profile's"
    )
    parser.add_argument("--seeds", metavar="1,2,3", help="default: the profile's")


def chosen(args: argparse.Namespace) -> "tuple[Profile, Sequence[str], Sequence[int], bool]":
    """The profile, the systems, the seeds, and whether the profile's recipe is measured too."""
    from gec_eb_lib.profiles import load_profile
    from gec_eb_lib.profiles.profile import available
    from gec_eb_lib.runtime.parameters import parse_names, parse_seeds

    profile = load_profile(args.profile)
    seeds = profile.seeds if args.seeds is None else parse_seeds(args.seeds)
    if args.methods is None:
        return profile, [*profile.methods, *available(profile.difftag.systems)], seeds, bool(profile.recipe)
    return profile, parse_names(args.methods), seeds, False


def _reproduce(args: argparse.Namespace) -> None:
    profile, names, seeds, recipe = chosen(args)

    from gec_eb_lib.experiment.plan import open_workspace, plan
    from gec_eb_lib.runner.dry_run import dry_run
    from gec_eb_lib.runner.reproduce import reproduce
    from gec_eb_lib.runtime.hardware import Hardware, choose_hardware

    out = run_folder(args.out, profile.name)
    # Only a dry run looks at the cache from this process, which otherwise leaves the GPU to the notebooks.
    hardware = choose_hardware(profile.precision) if args.dry_run else Hardware()
    steps = plan(open_workspace(profile, out, hardware), names, seeds, recipe)
    if args.dry_run:
        print(dry_run(profile, steps, out))
        return
    for table in reproduce(profile, args.profile, steps, out, args.force):
        print(table.text(shutil.get_terminal_size().columns or 80), end="\n\n")
    print(f"Tables and figures:  {out / 'figures'}")
    print(f"Executed notebooks:  {out / 'notebooks'}")
    print(f"Numbers:             {out / 'results'}")
    folder = shlex.quote(str(out))
    print(f"All on one web page: gec-eb report --results {folder} --out {folder}")
