"""Stage 3: the base model's candidates, and one fine-tuned model for each method and seed."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment.base_model import (
    base_model,
    epochs_of,
    short_enough,
    stage_key,
    to_pairs,
    train_and_save,
)
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.methods import METHODS, MethodEntry
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.fitting import fit_candidates
from gec_eb_lib.methods.own import OwnMethod, find_method
from gec_eb_lib.methods.random_noise import with_random_noise
from gec_eb_lib.methods.re_dp import CandidatesAlone, candidate_log_probs, delta_weights
from gec_eb_lib.models.batches import Pair, by_length
from gec_eb_lib.models.model import Model
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import require_stages
from gec_eb_lib.profiles.variants import PARTS, method_entry
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.settings import Stage


def candidates(space: Workspace, profile: Profile | None = None) -> Artifact:
    """The n best outputs for each fine-tuning source, as text. `profile` is one system's settings."""
    profile = profile or space.profile
    stage, n, base = profile.finetune, profile.augmentation.n_candidates, base_model(space)

    def make(folder: Path) -> None:
        require_stages(space.profile)
        sources = [example.source for example in space.pairs.examples(stage)]
        found = space.pairs.form.candidates(space.open(base), sources, n)
        # Every rank needs a candidate, also for a sentence that was too long to decode.
        write_content(folder, candidates=[[row[min(j, len(row) - 1)][0] for j in range(n)] for row in found])

    return space.cache.artifact(
        "candidates", 1, make, [base], collective=True, data=space.pairs.key(stage), n=n
    )


def fitted_candidates(space: Workspace, alignment: str, profile: Profile | None = None) -> Artifact:
    """The same as ids, each as long as its target."""
    profile = profile or space.profile
    base, texts, n = base_model(space), candidates(space, profile), profile.augmentation.n_candidates

    def make(folder: Path) -> None:
        rows = zip(
            read_content(texts.folder)["candidates"], space.pairs.examples(profile.finetune), strict=True
        )
        pairs = [(candidate, example.target) for row, example in rows for candidate in row]
        fitted = fit_candidates(pairs, space.open(base).vocabulary, alignment)
        write_content(folder, fitted=[fitted[i : i + n] for i in range(0, len(fitted), n)])

    return space.cache.artifact("fitted", 1, make, [base, texts], alignment=alignment)


def candidate_weights(space: Workspace, profile: Profile, fitted: Artifact) -> Artifact:
    """RE-DP's weights, a row for each pair that is short enough to train on."""
    stage, options = profile.finetune, profile.augmentation

    def tuned(name: str, kind: type[CrossEntropy], start: Artifact, on: Artifact | None) -> Artifact:
        def train(folder: Path) -> None:
            model = space.open(start)
            batches = epochs_of(_training_pairs(space, model, stage, on), stage, space.base_seed)
            method = kind(Setup(model, stage, len(batches), space.base_seed, options))
            train_and_save(method, batches, f"RE-DP's {name}", folder)

        settings = {"mask_pads": options.mask_pads, **stage_key(space, stage)}
        return space.cache.artifact(
            name, 1, train, [start, on] if on else [start], collective=True, **settings
        )

    minus = tuned("theta-minus", CandidatesAlone, base_model(space), fitted)
    plus = tuned("theta-plus", CrossEntropy, minus, None)

    def log_probs(trained: Artifact) -> np.ndarray:
        model = space.open(trained)
        pairs = _training_pairs(space, model, stage, fitted)
        n_tokens = stage.batch_tokens // stage.accumulate
        batches = by_length(range(len(pairs)), lambda i: len(pairs[i].target), n_tokens)
        values = np.zeros((len(pairs), options.n_candidates))
        for rows in progress(processes.own_share(batches), label="weighing candidates", unit="batch"):
            values[rows] = candidate_log_probs(model, [pairs[i] for i in rows], options.mask_pads).tolist()
        return np.sum(processes.from_all(values), axis=0)

    def make(folder: Path) -> None:
        write_content(folder, weights=delta_weights(log_probs(minus), log_probs(plus)).tolist())

    return space.cache.artifact("weights", 1, make, [fitted, minus, plus], collective=True)


def trained_model(space: Workspace, system: str, seed: int, dev: str = "") -> Artifact:
    """`dev` takes the place of the profile's dev set, for a method that learns from one."""
    space = space.for_seed(seed)
    base = base_model(space)
    require_stages(space.profile)
    name, profile = space.profile.for_system(system)
    entry, stage = method_entry(space.profile.system(system)), profile.finetune
    dev = dev or profile.dev or profile.dev_for(profile.tests[0])
    own = None if name in METHODS else find_method(entry.location)
    own_options = space.profile.system(system).options
    fitted = (
        fitted_candidates(space, profile.augmentation.alignment, profile) if entry.needs_candidates else None
    )
    weights = candidate_weights(space, profile, fitted) if fitted and entry.needs_weights else None

    def make(folder: Path) -> None:
        kind = _checked_class(own, entry, system) if own else pkgutil.resolve_name(entry.location)
        model = space.open(base)
        pairs = _training_pairs(space, model, stage, fitted)
        if weights:
            rows = zip(pairs, read_content(weights.folder)["weights"], strict=True)
            pairs = [replace(pair, weights=tuple(row)) for pair, row in rows]
        if profile.augmentation.random_noise:
            pairs = with_random_noise(pairs, model.vocabulary, seed)
        batches = epochs_of(pairs, stage, seed)
        dev_examples = space.pairs.form.as_read(space.corpora.load(dev)) if entry.needs_dev else []
        held_out = short_enough(to_pairs(model, dev_examples), model, stage) if dev_examples else []
        options = profile.augmentation, profile.reweighting, held_out, profile.baselines, own_options
        method = kind(Setup(model, stage, len(batches), seed, *options))
        train_and_save(method, batches, f"{system}, seed {seed}", folder)

    # The system's name stays out of the key: systems with equal settings share their models.
    settings: dict[str, Any] = {"method": name, "seed": seed, **stage_key(space, stage)}
    if fitted:
        settings["augmentation"] = profile.augmentation
    if entry.needs_dev:
        settings.update(reweighting=profile.reweighting, dev=space.corpora.digest(dev))
    if entry.baselines:
        settings["baselines"] = {key: getattr(profile.baselines, key) for key in entry.baselines}
    if own:  # it may read any setting
        settings.update({part: getattr(profile, part) for part in PARTS if part != "finetune"})
        settings.update(method=own.class_name, source=own.digest)
        settings.update({"options": own_options} if own_options else {})
    needs = [need for need in (base, fitted, weights) if need]
    return space.cache.artifact("own" if own else name, 1, make, needs, collective=True, **settings)


def _training_pairs(space: Workspace, model: Model, stage: Stage, fitted: Artifact | None) -> list[Pair]:
    pairs = to_pairs(model, space.pairs.examples(stage))
    if fitted:
        rows = zip(pairs, read_content(fitted.folder)["fitted"], strict=True)
        pairs = [replace(pair, candidates=tuple(map(tuple, row))) for pair, row in rows]
    return short_enough(pairs, model, stage)


def _checked_class(own: OwnMethod, entry: MethodEntry, system: str) -> type[CrossEntropy]:
    kind = own.load()
    if not (isinstance(kind, type) and issubclass(kind, CrossEntropy)):
        raise GecError(f"{own.path}: {own.class_name} must subclass gec_eb_lib.methods.ce.CrossEntropy")
    for name, parent in METHODS.items():
        if not issubclass(kind, pkgutil.resolve_name(parent.location)):
            continue
        if parent.needs_weights:
            raise GecError(
                f"{own.path}: {own.class_name} cannot build on {name}, whose weights it would lack"
            )
        if parent.needs_candidates > entry.needs_candidates or parent.needs_dev > entry.needs_dev:
            needs = '"candidates", "dev"' if parent.needs_dev else '"candidates"'
            raise GecError(
                f"{own.class_name} builds on {name}: add `needs = [{needs}]` to [systems.{system}]"
            )
    return kind
