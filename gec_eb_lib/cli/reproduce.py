"""`gec-eb reproduce`: a profile's notebooks in order, from the corpora to Table 3."""

import argparse
import shlex
import shutil

from gec_eb_lib.cli.options import add_force
from gec_eb_lib.cli.run_options import add_run_options, chosen, has_jobs, run_as_jobs
from gec_eb_lib.runtime.files import run_folder


def add_commands(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser("reproduce", help="train, score, and draw the paper's tables and figures")
    add_run_options(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="list the work, what is cached, and the time and disk needed"
    )
    add_force(parser)
    parser.set_defaults(run=_reproduce)


def _reproduce(args: argparse.Namespace) -> None:
    profile, names, seeds, recipe = chosen(args)

    from gec_eb_lib.experiment.plan import open_workspace, plan
    from gec_eb_lib.experiment.steps import Step
    from gec_eb_lib.profiles.overrides import parse_settings
    from gec_eb_lib.runner.dry_run import dry_run
    from gec_eb_lib.runner.reproduce import closing_tables, prepare, run_plan
    from gec_eb_lib.runtime.hardware import Hardware, choose_hardware

    out = run_folder(args.out, profile.name)
    # Only a dry run looks at the cache from this process, which otherwise leaves the GPU to the notebooks.
    hardware = choose_hardware(profile.precision) if args.dry_run else Hardware()
    space = open_workspace(profile, out, hardware)
    steps = plan(space, names, seeds, recipe)
    if args.dry_run:
        print(dry_run(profile, steps, out))
        return
    variation = prepare(space, args.profile, parse_settings(args.set), steps)
    if has_jobs(args):
        run_as_jobs(args, profile, [step for step in steps if step.is_work], variation.folder)
    if args.slurm is not None:
        # A node's precision is part of the cache's keys, so the notebooks need a node too.
        run_as_jobs(args, profile, [Step("notebooks", steps[-1].notebook)], variation.folder, "reproduce")
    else:
        run_plan(
            variation, {"profile": args.profile, "out": str(out), "settings": args.set}, steps, args.force
        )
    for table in closing_tables(out, steps):
        print(table.text(shutil.get_terminal_size().columns or 80), end="\n\n")
    print(f"Tables and figures:  {out / 'figures'}")
    if variation.varied:
        print(f"Of these settings:   {variation.folder / 'figures'}")
    print(f"Executed notebooks:  {variation.folder / 'notebooks'}")
    print(f"Numbers:             {out / 'results'}")
    folder = shlex.quote(str(out))
    print(f"All on one web page: gec-eb report --results {folder} --out {folder}")
