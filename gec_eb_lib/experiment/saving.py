"""From what the cache holds to the run folder's results and its index of models. Nothing here trains."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from gec_eb_lib.data_summary import overlap_sentence
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import analyses, record
from gec_eb_lib.experiment.builder import build
from gec_eb_lib.experiment.cache import MANIFEST, Cache
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.merging import merge_results
from gec_eb_lib.methods import METHODS
from gec_eb_lib.results import Results
from gec_eb_lib.results.model_index import IndexedSystem, read_index, write_index
from gec_eb_lib.results.numbers import BASES, OWN, SHARED, Run
from gec_eb_lib.results.records import TestSet
from gec_eb_lib.results.results import saved_results
from gec_eb_lib.runtime import ownership
from gec_eb_lib.runtime.files import short_digest
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.systems import BASE, CAO, ENSEMBLE, RELEASED
from gec_eb_lib.text.examples import tokens


def save_results(space: Workspace, out: Path, runs: Collection[Run]) -> Results:
    """Adds what has been measured of these runs, and returns all that the folder then holds."""
    return add_results(gathered(space, out, runs), out)


def gathered(space: Workspace, out: Path, runs: Collection[Run], names: Iterable[str] = ()) -> Results:
    """Of these runs, with the fingerprints that it takes to merge them, and these systems, into `out`."""
    profile = space.profile
    new = Results(
        profile.name,
        " ".join([profile.notice, *map(overlap_sentence, space.corpora.overlap())]).strip(),
        record.profile_record(space),
        profile.defined,
        {test: _test_set(space, test) for test in (*profile.tests, *profile.extra_tests)},
        fingerprints=fingerprints(
            space, [*names, *(name for name, _ in (*runs, *saved_results(out).all_runs()))]
        ),
    )
    for name, seed in runs:
        build(profile.system(name), space).collect(new, seed)
    return new


def add_results(new: Results, out: Path) -> Results:
    before = saved_results(out)
    merged = merge_results(new, out / "results", set_aside=out / "earlier-results")
    if not all(merged.scores.get(key) == score for key, score in before.scores.items()):
        ownership.remove_ours((out / "figures").glob("*"))  # they show numbers that no longer stand
    return merged


def update_index(
    space: Workspace, out: Path, runs: Collection[Run], others: Iterable[IndexedSystem] = ()
) -> None:
    """Lists the `others` and those runs that are trained, and marks what the profile has outdated."""
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / ".models.lock"):
        before = read_index(out)
        keys = fingerprints(space, [name for name, _ in (*runs, *before)])
        # A system that this profile does not know is as current as the base model that it shares.
        is_same_base = all(
            each.fingerprint == keys.get(f"system {BASE}") for run, each in before.items() if run[0] == BASE
        )
        index = {}
        for (name, seed), listed in before.items():
            key = keys.get(f"system {name}")
            index[name, seed] = replace(
                listed, is_current=key == listed.fingerprint if key else listed.is_current and is_same_base
            )
        for name, seed in dict.fromkeys([*before, *runs]):
            if f"system {name}" in keys and (found := indexed(space, name, seed, keys[f"system {name}"])):
                index[name, seed] = found
        index |= {(each.system.name, each.seed): each for each in others}
        write_index(out, index.values())


def fingerprints(space: Workspace, names: Iterable[str]) -> dict[str, str]:
    """The same on every machine. Systems that were not run get one too, for merging with their results."""
    profile = space.profile
    keys: dict[str, object] = {}
    if profile.precision == "auto":
        space = replace(space, cache=Cache(space.cache.root, Hardware()))
    known = [BASE, *METHODS, *(name + RELEASED for name in METHODS), *profile.defined]
    known += [name + ENSEMBLE for name in profile.ensembles]
    names = list(dict.fromkeys(names))
    papers = {profile.system(name, must_exist=False).paper for name in names}
    for name in dict.fromkeys(
        [*known * (CAO in papers), *profile.difftag.systems * bool(papers - {CAO}), *names]
    ):
        with suppress(GecError):  # such as DM, under a profile with no dev set
            builder = build(profile.system(name), space)
            builder.check()
            keys |= builder.fingerprints()
    digests = {name: short_digest(json.dumps(key, sort_keys=True)) for name, key in keys.items()}
    return digests | {BASES: SHARED if profile.share_base else OWN}


def indexed(space: Workspace, name: str, seed: int, fingerprint: str) -> IndexedSystem | None:
    profile, builder = space.profile, build(space.profile.system(name), space)
    folders = [model.folder for model in builder.models(seed)]
    if not all((folder / MANIFEST).is_file() for folder in folders):
        return None
    style = profile.spec(
        (*profile.finetune.corpora, *profile.training_corpora, *profile.tests)[0]
    ).tokenisation
    names = tuple(folder.name for folder in folders)
    return IndexedSystem(
        builder.system, seed, names, style, profile.language, builder.options(seed), fingerprint
    )


def _test_set(space: Workspace, name: str) -> TestSet:
    spec, examples, dev = space.profile.spec(name), space.corpora.load(name), space.profile.dev_for(name)
    lengths, n_edits = [len(tokens(e.source)) for e in examples], list(map(analyses.count_edits, examples))
    dev_label = dev and (space.profile.spec(dev).label or dev)
    return TestSet(spec.label or name, spec.metric, lengths, n_edits, dev_label, dev)
