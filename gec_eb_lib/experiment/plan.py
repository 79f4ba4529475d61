"""The one list of steps that `reproduce`, `train` and `--dry-run` all read."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment.builder import build
from gec_eb_lib.experiment.cache import Cache
from gec_eb_lib.experiment.data import Corpora, TrainingPairs
from gec_eb_lib.experiment.form import Form
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.profiles import Profile
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.systems import CAO, ENSEMBLE, SCHMALTZ, SHARED_SEED

# The notebooks that only explain or draw, before and after each paper's training.
OPENING = {CAO: ("01_data",), SCHMALTZ: ("12_diff_tags",)}
CLOSING = {
    CAO: ("05_table3", "06_table5", "07_table7", "08_figure2", "09_figure3", "10_claims", "11_examples"),
    SCHMALTZ: ("14_difftag_results",),
}


def open_workspace(profile: Profile, out: Path, hardware: Hardware) -> Workspace:
    """It reads and writes nothing yet."""
    return Workspace(
        profile, TrainingPairs(Corpora(profile, out / "cache"), Form()), Cache(out / "cache", hardware)
    )


def plan(space: Workspace, names: Sequence[str], seeds: Sequence[int], recipe: bool = False) -> list[Step]:
    """Each step comes after those that it needs. `names` and `seeds` are this command's own."""
    if not (names or recipe) or not seeds:
        raise GecError("name at least one method and one seed, as in --methods ce,dm --seeds 1")
    profile, steps = space.profile, []
    if profile.ensembles and len(profile.seeds) < 2:
        message = f"profile {profile.name}: it has one seed in `seeds`, so no ensemble is made"
        warnings.warn(message, GecWarning, stacklevel=2)
    for paper in (CAO, SCHMALTZ):
        own = [name for name in names if profile.system(name).paper == paper]
        complete = set(profile.seeds) <= set(seeds)
        made = _steps_of(
            space, own + [name + ENSEMBLE for name in own if profile.has_ensemble(name) and complete], seeds
        )
        if made:
            chosen = {"methods" if paper == CAO else "systems": own, "seeds": list(seeds)}
            opening = {} if paper == CAO else {"systems": own}
            steps += [Step(name, Notebook(name, parameters=opening)) for name in OPENING[paper]]
            # One notebook trains all of the second paper's systems.
            steps += (
                made
                if paper == CAO
                else [replace(s, notebook=Notebook(s.notebook.name, "", chosen)) for s in made]
            )
            drawn = chosen | {"show": "all"}
            needs = tuple(step.label for step in made)
            steps += [Step(name, Notebook(name, parameters=drawn), needs) for name in CLOSING[paper]]
        if recipe and paper == CAO:
            steps += _recipe_steps(space, seeds, [step.label for step in steps])
    return steps


def _steps_of(space: Workspace, names: Sequence[str], seeds: Sequence[int]) -> list[Step]:
    builders = [build(space.profile.system(name), space) for name in names]
    for builder in builders:
        builder.check()
    runs = [(builder, seed) for seed in seeds for builder in builders if builder.system.has_seeds]
    of_bases = list(dict.fromkeys(space.for_seed(seed).base_seed for seed in seeds))
    for builder in (each for each in builders if not each.system.has_seeds):
        runs += [(builder, seed) for seed in (of_bases if builder.system.has_base else [SHARED_SEED])]
    steps: dict[str, Step] = {}
    for step in (step for builder, seed in runs for step in builder.steps(seed)):
        steps.setdefault(step.label, step)
    return list(steps.values())


def _recipe_steps(space: Workspace, seeds: Sequence[int], planned: Sequence[str]) -> list[Step]:
    """Its notebook makes whatever the recipe needs that no step before it has."""
    notebook = Notebook("best_recipe", parameters={"seeds": list(seeds)})
    needed = _steps_of(space, list(dict.fromkeys(step.system for step in space.profile.recipe)), seeds)
    missing = [replace(step, notebook=notebook) for step in needed if step.label not in planned]
    return [*missing, Step(notebook.name, notebook, tuple(step.label for step in needed))]
