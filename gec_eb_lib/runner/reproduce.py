"""Runs a plan's notebooks, once all that could stop them hours later has been ruled out."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.experiment.variation import Variation
from gec_eb_lib.experiment.workload import relative_costs
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.backends.locating import require_model
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.profiles.overrides import Settings
from gec_eb_lib.report import Table, best_recipe, difftag_systems, table3
from gec_eb_lib.report.exhibits import report_files
from gec_eb_lib.results import Results, format1
from gec_eb_lib.results.results import saved_results
from gec_eb_lib.runner.notebooks import run_notebooks
from gec_eb_lib.runtime import ownership
from gec_eb_lib.runtime.files import shipped

CLOSING_TABLES: dict[str, Callable[[Results], Table]] = {
    "05_table3": table3,
    "best_recipe": best_recipe,
    "14_difftag_results": difftag_systems,
}


def prepare(space: Workspace, named: str, settings: Settings, steps: Sequence[Step]) -> Variation:
    """`named` is the profile as the user gave it."""
    check_profile(space.profile)
    if not any(space.cache.root.glob("initial-*/manifest.json")):
        for name in {step.model.name for step in steps if step.model} - {""}:
            require_model(name)
    return Variation(named, settings, space)


def run_plan(variation: Variation, parameters: dict[str, Any], steps: Sequence[Step], force: bool) -> None:
    """Every notebook gets the `parameters`."""
    profile, out, folder = variation.space.profile, variation.out, variation.folder
    notebooks = relative_costs(profile, steps)
    drawn = [path for place in {out, folder} for path in report_files(place / "figures")]
    drawn += [*folder.glob("examples.html"), *folder.glob("submissions/*.zip")]
    format1.adopt_files(out, drawn)
    copies = [folder / "notebooks" / f"{notebook.label}.ipynb" for notebook in notebooks]
    (ownership.claim if force else ownership.require_ours)([*copies, *drawn])
    counted = f"{len(notebooks)} notebook" + "s" * (len(notebooks) > 1)
    print(f"Profile {profile.name}: {counted}, into {out}. {profile.notice}", file=sys.stderr)
    run_notebooks(notebooks, shipped("notebooks"), folder / "notebooks", parameters)


def closing_tables(out: Path, steps: Sequence[Step]) -> list[Table]:
    results, names = saved_results(out), dict.fromkeys(step.notebook.name for step in steps)
    return [CLOSING_TABLES[name](results) for name in names if name in CLOSING_TABLES]
