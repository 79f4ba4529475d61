"""Which notebooks `gec-eb reproduce` runs, in which order."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.profiles import BASE, Profile, check_profile
from gec_eb_lib.runs import ENSEMBLE, has_ensemble, scored_on, submitted_to
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import method_entry
from gec_eb_lib.text.corpora import corpus_paths

# Costs only weigh the estimate of the time left. Their unit is CE training on one sentence.
DECODING_COST = 1.0
START_UP_COST = 60.0
BYTES_PER_SENTENCE = 190
SUMMARIES = ("05_table3", "06_table5", "07_table7", "08_figure2", "09_figure3", "10_claims", "11_examples")


@dataclass(frozen=True)
class Step:
    notebook: str
    label: str
    parameters: dict[str, Any]
    cost: float


def plan(profile: Profile, methods: Sequence[str], seeds: Sequence[int]) -> list[Step]:
    """`methods` and `seeds` are those of this command; the profile keeps its own."""
    stages = {system: profile.for_system(system)[1].finetune for system in methods}
    check_profile(profile)
    if profile.ensembles and len(profile.seeds) < 2:
        message = f"profile {profile.name}: it has one seed in `seeds`, so no ensemble is made"
        warnings.warn(message, GecWarning, stacklevel=2)

    def size(corpora: Sequence[str]) -> float:
        paths = [path for name in corpora for path in corpus_paths(profile.spec(name))]
        return sum(path.stat().st_size for path in paths) / BYTES_PER_SENTENCE

    def sentences(stage: Stage) -> float:
        return min(size(stage.corpora), stage.max_sentences or float("inf")) * (1 + stage.synthetic)

    def step(notebook: str, work: float = 0.0, suffix: str = "", **parameters: Any) -> Step:
        return Step(notebook, notebook + suffix, parameters, START_UP_COST + work)

    def corrected(system: str, seed: int) -> list[str]:
        return scored_on(profile, system, seed) + submitted_to(profile, system, seed)

    def measuring(system: str, seed: int) -> float:
        devs = {profile.dev_for(test) for test in scored_on(profile, system, seed)} - {""}
        return DECODING_COST * size([*corrected(system, seed), *devs])

    def fine_tuning(system: str, seed: int) -> float:
        entry, stage = method_entry(profile, system), stages[system]
        n_models = len(set(map(profile.dev_for, corrected(system, seed)))) if entry.needs_dev else 1
        work = n_models * entry.cost * sentences(stage) * stage.epochs + measuring(system, seed)
        if has_ensemble(profile, system) and seed == seeds[-1] and set(profile.seeds) <= set(seeds):
            work += len(profile.seeds) * measuring(system + ENSEMBLE, 0)
        return work

    base_training = sum(sentences(stage) * stage.epochs for stage in profile.base)
    return [
        step("01_data"),
        step("02_base_training", base_training + measuring(BASE, 0)),
        step("03_augmentation", 2 * DECODING_COST * sentences(profile.finetune)),
        *(
            step("04_fine_tuning", fine_tuning(name, seed), f"-{name}-seed{seed}", method=name, seed=seed)
            for seed in seeds
            for name in methods
        ),
        *(step(name, methods=list(methods), seeds=list(seeds)) for name in SUMMARIES),
    ]
