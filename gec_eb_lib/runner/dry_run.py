"""`gec-eb reproduce --dry-run`: the work of a profile, what of it is cached, and what the rest will cost."""

import math
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from pathlib import Path
from typing import Any, Literal

from gec_eb_lib.corpora.catalogue import data_dir
from gec_eb_lib.difftag.systems import check_systems, with_systems
from gec_eb_lib.errors import GecError
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.profiles.partners import partner_profiles
from gec_eb_lib.profiles.profile import BASE
from gec_eb_lib.profiles.variants import method_entry
from gec_eb_lib.runner.estimate import duration
from gec_eb_lib.runner.workload import MACHINES, Machine, Size, corpus_size, count_parameters, is_present
from gec_eb_lib.runs import has_ensemble, scored_on, submitted_to
from gec_eb_lib.settings import Stage
from gec_eb_lib.suffixes import ENSEMBLE

MODEL_BYTES = 4  # a parameter, in float32
CHECKPOINT_BYTES = 2 * 3 * MODEL_BYTES  # with Adam's two moments; the old one stays until the new is whole
BASIS = (
    "Times and sizes are estimates, scaled by the model's parameters from T5-small on two CPU cores with "
    "bfloat16 and from a transformer-big on an H200. They leave out start-up, downloads, reading and "
    "tokenising corpora, alignment, scoring and the analyses, which on a GPU can take longer than the rest."
)


@dataclass(frozen=True)
class Work:
    step: str
    kind: Literal["stage", "candidates", "model", "outputs", "difftag"]
    which: tuple[Any, ...] = ()  # what `_cached` finds it by
    tokens: float = 0.0  # trained on, weighed by the method's cost
    updates: float = 0.0
    decoded: float = 0.0  # sentences
    n_models: int = 0  # that it stores
    partner: str = ""  # whose model it is, if not the profile's own


def dry_run(
    profile: Profile,
    methods: Sequence[str],
    seeds: Sequence[int],
    out: Path,
    systems: Sequence[str] = (),
    recipe: bool = False,
) -> str:
    check_systems(profile, systems)
    sizes = {name: corpus_size(profile.spec(name)) for name in profile.used_corpora}
    n_parameters = count_parameters(profile.model)
    known = {name: size or Size(math.nan, math.nan) for name, size in sizes.items()}
    works, notes, cached = (
        list(_works(profile, methods, seeds, known) if methods or recipe else ()),
        [],
        set(),
    )
    model_sizes = {"": n_parameters or math.nan}
    for name, own in partner_profiles(profile).items() if recipe else ():
        model_sizes[name] = count_parameters(own.model) or math.nan
        works += [replace(w, step=f"{name}: {w.step}", partner=name) for w in _works(own, (), seeds, known)]
    works += [
        Work(f"{s}, seed {seed}", "difftag", (s, seed), math.nan) for seed, s in product(seeds, systems)
    ]
    if systems:
        notes.append("The second paper's systems have no estimate; docs/difftag.md has their measured times.")
        profile = with_systems(profile, systems)
    if missing := [name for name in sizes if not is_present(profile.spec(name))]:
        notes.append(
            f"The run cannot start yet, and nothing counts as cached: {data_dir()} lacks "
            f"{', '.join(missing)}. "
            "They count with their usual size, if they have one. `gec-eb data status` says how to get them."
        )
    else:
        try:
            check_profile(profile)
            cached = _cached(profile, out, works) if (out / "cache").is_dir() else set()
        except GecError as error:
            notes.append(f"The run cannot start yet, and nothing counts as cached: {error}")

    def row(label: str, group: Sequence[Work]) -> list[str]:
        left = [work for work in group if work not in cached]
        state = "to do" if len(left) == len(group) else "partly cached" if left else "cached"
        disk = sum(work.n_models * model_sizes[work.partner] * MODEL_BYTES for work in left)
        return [label, state, *(_time(machine, model_sizes, left) for machine in MACHINES), _bytes(disk)]

    rows = [row(step, list(group)) for step, group in groupby(works, lambda work: work.step)]
    table = [["step", "state", *(machine.name for machine in MACHINES), "disk"], *rows, row("total", works)]
    free = shutil.disk_usage(next(p for p in (out.absolute(), *out.absolute().parents) if p.exists())).free
    model = (
        f"about {n_parameters / 1e6:,.1f} million parameters" if n_parameters else "a model of unknown size"
    )
    scratch = _bytes(max(model_sizes.values()) * CHECKPOINT_BYTES)
    room = f"Checkpoints take up to {scratch} more while a stage trains. The disk has {_bytes(free)} free."
    paragraphs = [
        textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
        for text in (room, BASIS, *notes)
    ]
    return "\n\n".join([f"Profile {profile.name}, {model}, into {out}", _aligned(table), *paragraphs])


def _works(
    profile: Profile, methods: Sequence[str], seeds: Sequence[int], sizes: dict[str, Size]
) -> Iterator[Work]:
    def size(stage: Stage) -> Size:
        sentences, tokens = map(sum, zip(Size(0, 0), *(sizes[name] for name in stage.corpora), strict=True))
        share = stage.max_sentences / sentences if 0 < stage.max_sentences < sentences else 1
        return Size(sentences * share * stage.pairs_per_sentence, tokens * share * stage.pairs_per_sentence)

    def training(stage: Stage, cost: float = 1.0) -> tuple[float, float]:
        updates = size(stage).tokens * stage.epochs / stage.batch_tokens
        updates = stage.max_updates if stage.stream else min(updates, stage.max_updates or math.inf)
        return cost * updates * stage.batch_tokens, cost * updates

    def corrected(system: str, seed: int) -> list[str]:
        return scored_on(profile, system, seed) + submitted_to(profile, system, seed)

    def decoding(step: str, system: str, seed: int, n_members: int = 1) -> Iterator[Work]:
        """Each test set, and once each the dev sets, on which thresholds are tuned."""
        test_of = {profile.dev_for(test): test for test in scored_on(profile, system, seed)}
        for corpus, test in {**test_of, **{test: test for test in corrected(system, seed)}}.items():
            if corpus:
                yield Work(
                    step, "outputs", (system, seed, test, corpus), decoded=n_members * sizes[corpus].sentences
                )

    yield Work("initial model", "stage", (0,), n_models=1)
    for i, stage in enumerate(profile.base, 1):
        yield Work(f"training on {' + '.join(stage.corpora)}", "stage", (i,), *training(stage), n_models=1)
    yield from decoding("testing the base model", BASE, 0)
    if methods:
        yield Work("candidates", "candidates", decoded=size(profile.finetune).sentences)
    for seed, system in product(seeds, methods):
        entry, step = method_entry(profile, system), f"{system}, seed {seed}"
        cost = training(profile.for_system(system)[1].finetune, entry.cost)
        n_models = 3 if entry.needs_weights and seed == seeds[0] else 1  # RE-DP's weights take two more
        submitted = profile.submissions if has_ensemble(profile, system) else ()
        devs = map(profile.dev_for, [*corrected(system, seed), *submitted])
        for dev in dict.fromkeys(devs) if entry.needs_dev else [""]:
            yield Work(step, "model", (system, seed, dev), *cost, n_models=n_models)
        yield from decoding(step, system, seed)
    for system in methods:
        if has_ensemble(profile, system) and set(profile.seeds) <= set(seeds):
            yield from decoding(f"{system}, ensemble", system + ENSEMBLE, 0, len(profile.seeds))


def _cached(profile: Profile, out: Path, works: Sequence[Work]) -> set[Work]:
    from gec_eb_lib.difftag.experiment import DiffTagExperiment
    from gec_eb_lib.experiment import base_model, evaluation, fine_tuning
    from gec_eb_lib.experiment.cache import Artifact
    from gec_eb_lib.experiment.workspace import Workspace

    own = Workspace(profile, out)
    partners = own.of_partners()

    def artifact(work: Work) -> Artifact:
        space = partners.get(work.partner, own)
        match work.kind, work.which:
            case "stage", (i,):
                return base_model.base_stages(space)[i]
            case "model", (system, seed, dev):
                return fine_tuning.trained_model(space, system, seed, dev)
            case "outputs", (system, seed, test, corpus):
                return evaluation.outputs(space, evaluation.models_for(space, system, seed, test), corpus)
        return fine_tuning.candidates(space)

    systems = [work.which[0] for work in works if work.kind == "difftag"]
    second = DiffTagExperiment(profile, out, systems) if systems else None

    def is_cached(work: Work) -> bool:
        if second and work.kind == "difftag":
            return second.is_measured(*work.which)
        return artifact(work).is_whole()

    return set(filter(is_cached, works))


def _time(machine: Machine, model_sizes: dict[str, float], works: Sequence[Work]) -> str:
    seconds = sum(machine.seconds(model_sizes[w.partner], w.tokens, w.updates, w.decoded) for w in works)
    return "?" if math.isnan(seconds) else duration(max(seconds, 1)) if seconds else "-"


def _bytes(n: float) -> str:
    if math.isnan(n):
        return "?"
    return f"{n / 1e9:,.1f} GB" if n >= 1e9 else f"{math.ceil(n / 1e6)} MB" if n else "-"


def _aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(widths[i]) if i < 2 else cell.rjust(widths[i]) for i, cell in enumerate(row))
        for row in table
    )
