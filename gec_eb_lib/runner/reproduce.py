"""Runs a plan's notebooks, once all that could stop them hours later has been ruled out."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.models.backends.locating import require_model
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.report import Table, best_recipe, difftag_systems, table3
from gec_eb_lib.report.exhibits import report_files
from gec_eb_lib.results import Results, format1
from gec_eb_lib.runner.notebooks import run_notebooks
from gec_eb_lib.runner.workload import relative_costs
from gec_eb_lib.runtime import ownership
from gec_eb_lib.runtime.files import shipped

CLOSING_TABLES: dict[str, Callable[[Results], Table]] = {
    "05_table3": table3,
    "best_recipe": best_recipe,
    "14_difftag_results": difftag_systems,
}


def reproduce(profile: Profile, named: str, steps: Sequence[Step], out: Path, force: bool) -> list[Table]:
    """`named` is the profile as the user gave it. Returns the tables to end with."""
    check_profile(profile)
    if not any(out.glob("cache/initial-*/manifest.json")):
        for name in {step.model.name for step in steps if step.model} - {""}:
            require_model(name)
    notebooks = relative_costs(profile, steps)
    drawn = [*report_files(out / "figures"), *out.glob("examples.html"), *out.glob("submissions/*.zip")]
    format1.adopt_files(out, drawn)
    copies = [out / "notebooks" / f"{notebook.label}.ipynb" for notebook in notebooks]
    (ownership.claim if force else ownership.require_ours)([*copies, *drawn])

    counted = f"{len(notebooks)} notebook" + "s" * (len(notebooks) > 1)
    print(f"Profile {profile.name}: {counted}, into {out}. {profile.notice}", file=sys.stderr)
    run_notebooks(notebooks, shipped("notebooks"), out / "notebooks", {"profile": named, "out": str(out)})
    results = Results.load(out)
    return [
        CLOSING_TABLES[notebook.name](results) for notebook in notebooks if notebook.name in CLOSING_TABLES
    ]
