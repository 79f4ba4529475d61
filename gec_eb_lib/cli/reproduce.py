"""`gec-eb reproduce`: a profile's notebooks in order, from the corpora to Table 3."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from gec_eb_lib.cli.options import add_force
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import run_folder, shipped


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


def _reproduce(args: argparse.Namespace) -> None:
    from gec_eb_lib.difftag.systems import LSTMS, SMT, split_methods
    from gec_eb_lib.experiment.plan import plan
    from gec_eb_lib.models.backends.locating import require_model
    from gec_eb_lib.profiles import load_profile
    from gec_eb_lib.runner.dry_run import dry_run
    from gec_eb_lib.runtime.parameters import parse_names, parse_seeds

    profile = load_profile(args.profile)
    methods, systems = split_methods(profile, None if args.methods is None else parse_names(args.methods))
    seeds = profile.seeds if args.seeds is None else parse_seeds(args.seeds)
    recipe = bool(profile.recipe) and args.methods is None
    if not (methods or systems or recipe) or not seeds:
        raise GecError("name at least one method and one seed, as in --methods ce,dm --seeds 1")
    out = run_folder(args.out, profile.name)
    if args.dry_run:
        print(dry_run(profile, methods, seeds, out, systems, recipe))
        return
    steps = plan(profile, methods, seeds, systems, recipe)
    needs_model = methods or recipe or set(systems) - {*LSTMS, SMT}
    if needs_model and not any(out.glob("cache/initial-*/manifest.json")):
        for model in (profile.model, *(partner.model for partner in profile.partners if recipe)):
            if model.name:
                require_model(model.name)

    from gec_eb_lib.report import best_recipe, difftag_systems, table3
    from gec_eb_lib.results import Results
    from gec_eb_lib.runner.notebooks import run_steps

    _make_room(out, [out / "notebooks" / f"{step.label}.ipynb" for step in steps], args.force)
    notebooks = f"{len(steps)} notebook" + "s" * (len(steps) > 1)
    print(f"Profile {profile.name}: {notebooks}, into {out}. {profile.notice}", file=sys.stderr)
    run_steps(steps, shipped("notebooks"), out / "notebooks", {"profile": args.profile, "out": str(out)})

    results = Results.load(out / "results")
    for table in [table3] * bool(methods) + [best_recipe] * recipe + [difftag_systems] * bool(systems):
        print(table(results).text(shutil.get_terminal_size().columns or 80), end="\n\n")
    print(f"Tables and figures:  {out / 'figures'}")
    print(f"Executed notebooks:  {out / 'notebooks'}")
    print(f"Numbers:             {out / 'results'}")
    folder = shlex.quote(str(out))
    print(f"All on one web page: gec-eb report --results {folder} --out {folder}")


def _make_room(out: Path, notebooks: list[Path], force: bool) -> None:
    """Before any work, so that a file in the way does not stop the run hours later."""
    from gec_eb_lib.report.write import report_files
    from gec_eb_lib.runtime import ownership

    drawn = [*report_files(out / "figures"), *out.glob("examples.html"), *out.glob("submissions/*.zip")]
    if not (out / "notebooks" / ownership.RECORD).exists():
        # Format 1 kept no record of what it wrote, so its files cannot be told from edited ones. Copies stay.
        executed = [path for path in out.glob("notebooks/*.ipynb") if b'"papermill": {' in path.read_bytes()]
        earlier = [*executed, *drawn] if executed else []
        kept = out / "earlier-results" / "format-1"
        ownership.write_files({kept / path.relative_to(out): path.read_bytes() for path in earlier})
        ownership.claim(earlier)
    (ownership.claim if force else ownership.require_ours)([*notebooks, *drawn])
