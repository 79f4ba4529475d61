"""From what the cache holds to `Results`. Nothing here trains, decodes or scores."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.analysis.win_ratios import GoldTokens
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import analyses, evaluation, record
from gec_eb_lib.experiment.base_model import BASE_SEED, base_model
from gec_eb_lib.experiment.cache import Artifact, read_content
from gec_eb_lib.experiment.exposure import exposure
from gec_eb_lib.experiment.fine_tuning import candidates
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.methods import METHODS
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import Exposure, History, TestSet
from gec_eb_lib.runs import base_systems, has_ensemble, is_single
from gec_eb_lib.runtime.files import short_digest
from gec_eb_lib.suffixes import ENSEMBLE, RELEASED
from gec_eb_lib.text.examples import tokens


def collect(space: Workspace, systems: Sequence[str], seeds: Sequence[int]) -> Results:
    profile = space.profile
    results = Results(
        profile.name,
        space.notice(),
        record.profile_record(space),
        test_sets={test: _test_set(space, test) for test in (*profile.tests, *profile.extra_tests)},
        density=analyses.densities(space) if candidates(space).exists() else {},
        labels={system.name: system.label for system in profile.systems if system.label},
        fingerprints=_fingerprints(space.on_any_machine(), systems),
    )
    ensembles = [(system + ENSEMBLE, 0) for system in systems if has_ensemble(profile, system)]
    for run in (*product(base_systems(profile), [BASE_SEED]), *product(systems, seeds), *ensembles):
        if is_single(profile, run[0]):
            _add_training(results, space, *run)
        for test in results.test_sets:
            _add_scores(results, space, test, *run)
    for ensemble, _ in {key[1:] for key in results.scores}.intersection(ensembles):
        _add_members(results, space, ensemble)
    return results


def _add_training(results: Results, space: Workspace, system: str, seed: int) -> None:
    (trained,) = evaluation.models_for(space, system, seed)
    if trained.needs and trained.exists():  # an initial model has no history
        results.histories[system, seed] = History(**read_content(trained.folder))
    if (recorded := record.training_record(space, trained)).exists():
        results.runs[system, seed] = record.run_record(space, system, recorded)
    if (gold := analyses.gold_log_probs(space, trained)).exists():
        results.gold_tokens[system, seed] = GoldTokens(**read_content(gold.folder))


def _add_members(results: Results, space: Workspace, ensemble: str) -> None:
    recorded = {}
    for seed in sorted(space.profile.seeds):
        (trained,) = evaluation.models_for(space, ensemble.removesuffix(ENSEMBLE), seed)
        recorded[seed] = record.training_record(space, trained)
    if all(each.exists() for each in recorded.values()):
        results.runs[ensemble, 0] = record.ensemble_record(recorded)


def _add_scores(results: Results, space: Workspace, test: str, system: str, seed: int) -> None:
    models, dev = evaluation.models_for(space, system, seed, test), space.profile.dev_for(test)
    key = (test, system, seed)
    if (scored := evaluation.score(space, models, test)).exists():
        results.scores[key] = evaluation.read_score(scored)
        if (swept := evaluation.sweep(space, models, test)).exists():
            results.sweeps[key] = Sweep(**read_content(swept.folder))
    if len(models) == 1 and (counted := exposure(space, models[0], test)).exists():
        results.exposure[key] = Exposure(**read_content(counted.folder))
    if dev and (scored := evaluation.score(space, models, dev)).exists():
        results.dev_scores[dev, system, seed] = replace(evaluation.read_score(scored), typed=None)
        if (swept := evaluation.sweep(space, models, dev)).exists():
            results.dev_sweeps[dev, system, seed] = Sweep(**read_content(swept.folder))


def _test_set(space: Workspace, name: str) -> TestSet:
    spec, examples, dev = space.profile.spec(name), space.corpus(name), space.profile.dev_for(name)
    lengths, n_edits = [len(tokens(e.source)) for e in examples], list(map(analyses.count_edits, examples))
    dev_label = dev and (space.profile.spec(dev).label or dev)
    return TestSet(spec.label or name, spec.metric, lengths, n_edits, dev_label, dev)


def _fingerprints(space: Workspace, chosen: Sequence[str]) -> dict[str, str]:
    """Cache keys, which cover all that a result depends on. They are the same on every machine.

    Systems that were not run get one too: that is how earlier results of theirs are known to hold.
    """
    profile, base, first = space.profile, base_model(space), space.profile.tests[0]
    behind: dict[str, list[Artifact]] = {
        **{f"system {name}": evaluation.models_for(space, name, 0) for name in base_systems(profile)},
        "candidates": [candidates(space)],
        "win ratios": [analyses.gold_log_probs(space, base)],
    }
    known = [*METHODS, *(name + RELEASED for name in METHODS), *(own.name for own in profile.systems)]
    for system in (*known, *chosen, *(name + ENSEMBLE for name in profile.ensembles)):
        with suppress(GecError):  # such as DM, under a profile with no dev set
            behind[f"system {system}"] = evaluation.models_for(space, system, 0)
    for test in (*profile.tests, *profile.extra_tests):
        behind[f"test set {test}"] = [evaluation.score(space, [base], test)]
        if dev := profile.dev_for(test):
            behind[f"dev set {dev}"] = [evaluation.score(space, [base], dev)]
            behind[f"test set {test}"] += behind[f"dev set {dev}"]
    keys: dict[str, object] = {name: [a.folder.name for a in made] for name, made in behind.items()}
    # These two are made for every test set, so they must not depend on which is first.
    for name, made in (
        ("thresholds", evaluation.sweep(space, [base], first)),
        ("exposure", exposure(space, base, first)),
    ):
        keys[name] = {**made.recipe, "needs": None}
    return {name: short_digest(json.dumps(key, sort_keys=True)) for name, key in keys.items()}
