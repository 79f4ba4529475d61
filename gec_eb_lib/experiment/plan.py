"""Which notebooks `gec-eb reproduce` runs, in which order."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from gec_eb_lib.corpora.catalogue import corpus_paths
from gec_eb_lib.difftag.systems import PLAIN, TAGS, System, check_systems, with_systems
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import check_profile, require_stages
from gec_eb_lib.profiles.profile import BASE
from gec_eb_lib.profiles.variants import method_entry
from gec_eb_lib.runs import has_ensemble, scored_on, submitted_to
from gec_eb_lib.settings import Stage
from gec_eb_lib.suffixes import ENSEMBLE

# Costs only weigh the estimate of the time left. Their unit is CE training on one sentence.
DECODING_COST = 1.0
SMALL_MODEL_COST = 0.05  # of an LSTM or SMT
START_UP_COST = 60.0
BYTES_PER_SENTENCE = 190
SUMMARIES = ("05_table3", "06_table5", "07_table7", "08_figure2", "09_figure3", "10_claims", "11_examples")


@dataclass(frozen=True)
class Step:
    notebook: str
    label: str
    parameters: dict[str, Any]
    cost: float


def plan(
    profile: Profile,
    methods: Sequence[str],
    seeds: Sequence[int],
    systems: Sequence[str] = (),
    recipe: bool = False,
) -> list[Step]:
    """`methods`, `seeds` and the second paper's `systems` are this command's; the profile keeps its own."""
    first = _first_paper(profile, methods, seeds) if methods else []
    first += [_recipe(profile, seeds, has_base=bool(methods))] if recipe else []
    return first + (_second_paper(profile, systems, seeds) if systems else [])


def _recipe(profile: Profile, seeds: Sequence[int], has_base: bool) -> Step:
    check_profile(profile)
    work = sum(_sentences(profile, stage) * stage.epochs for stage in profile.base)
    work += DECODING_COST * _size(profile, [*profile.tests, *profile.dev_corpora])
    n_models = len(profile.partners) + (not has_base)
    return Step("best_recipe", "best_recipe", {"seeds": list(seeds)}, START_UP_COST + n_models * work)


def _second_paper(profile: Profile, systems: Sequence[str], seeds: Sequence[int]) -> list[Step]:
    check_systems(profile, systems)
    check_profile(with_systems(profile, systems))
    work = 0.0
    for system in map(System, systems):
        training = sum(_sentences(profile, stage) * stage.epochs for stage in system.stages(profile))
        decoded = [*profile.tests, *[profile.dev] * len(system.biases(profile))]
        scale = 1.0 if system.kind in (PLAIN, TAGS) else SMALL_MODEL_COST
        work += len(seeds) * scale * (training + DECODING_COST * _size(profile, decoded))
    chosen = {"systems": list(systems), "seeds": list(seeds)}
    return [
        Step("12_diff_tags", "12_diff_tags", {"systems": list(systems)}, START_UP_COST),
        Step("13_difftag_training", "13_difftag_training", chosen, START_UP_COST + work),
        Step("14_difftag_results", "14_difftag_results", chosen, START_UP_COST),
    ]


def _size(profile: Profile, corpora: Sequence[str]) -> float:
    paths = [path for name in corpora for path in corpus_paths(profile.spec(name))]
    return sum(path.stat().st_size for path in paths) / BYTES_PER_SENTENCE


def _sentences(profile: Profile, stage: Stage) -> float:
    return min(_size(profile, stage.corpora), stage.max_sentences or float("inf")) * stage.pairs_per_sentence


def _first_paper(profile: Profile, methods: Sequence[str], seeds: Sequence[int]) -> list[Step]:
    require_stages(profile)
    stages = {system: profile.for_system(system)[1].finetune for system in methods}
    check_profile(profile)
    if profile.ensembles and len(profile.seeds) < 2:
        message = f"profile {profile.name}: it has one seed in `seeds`, so no ensemble is made"
        warnings.warn(message, GecWarning, stacklevel=2)

    size, sentences = partial(_size, profile), partial(_sentences, profile)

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
