"""Stage 3: the base model's candidates, and one fine-tuned model for each method and seed."""

import pkgutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from gec_eb_lib.experiment.base_model import (
    base_model,
    epochs_of,
    open_model,
    short_enough,
    stage_key,
    to_pairs,
    train_and_save,
)
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.methods import METHODS
from gec_eb_lib.methods.ce import Setup
from gec_eb_lib.methods.fitting import fit_candidates
from gec_eb_lib.models.decoding import decode
from gec_eb_lib.profiles import BASE


def candidates(space: Workspace) -> Artifact:
    """The n best outputs for each fine-tuning source, as text."""
    stage, n, base = space.profile.finetune, space.profile.augmentation.n_candidates, base_model(space)

    def make(folder: Path) -> None:
        sources = [example.source for example in space.examples(stage)]
        found = decode(open_model(space, base), sources, n, label="decoding candidates")
        # Every rank needs a candidate, also for a sentence that was too long to decode.
        write_content(folder, candidates=[[row[min(j, len(row) - 1)][0] for j in range(n)] for row in found])

    return space.artifact("candidates", 1, make, [base], collective=True, data=space.data_key(stage), n=n)


def fitted_candidates(space: Workspace, alignment: str) -> Artifact:
    """The same as ids, each as long as its target."""
    base, texts, n = base_model(space), candidates(space), space.profile.augmentation.n_candidates

    def make(folder: Path) -> None:
        rows = zip(
            read_content(texts.folder)["candidates"], space.examples(space.profile.finetune), strict=True
        )
        pairs = [(candidate, example.target) for row, example in rows for candidate in row]
        fitted = fit_candidates(pairs, open_model(space, base).vocabulary, alignment)
        write_content(folder, fitted=[fitted[i : i + n] for i in range(0, len(fitted), n)])

    return space.artifact("fitted", 1, make, [base, texts], alignment=alignment)


def trained_model(space: Workspace, system: str, seed: int) -> Artifact:
    base = base_model(space)
    if system == BASE:
        return base
    name, profile = space.profile.for_system(system)
    entry, stage = METHODS[name], profile.finetune
    fitted = fitted_candidates(space, profile.augmentation.alignment) if entry.needs_candidates else None

    def make(folder: Path) -> None:
        model = open_model(space, base)
        pairs = to_pairs(model, space.examples(stage))
        if fitted:
            rows = zip(pairs, read_content(fitted.folder)["fitted"], strict=True)
            pairs = [replace(pair, candidates=tuple(map(tuple, row))) for pair, row in rows]
        batches = epochs_of(short_enough(pairs, model, stage), stage, seed)
        dev = (
            short_enough(to_pairs(model, space.corpus(profile.dev)), model, stage) if entry.needs_dev else []
        )
        setup = Setup(model, stage, len(batches), seed, profile.augmentation, profile.reweighting, dev)
        train_and_save(pkgutil.resolve_name(entry.location)(setup), batches, f"{system}, seed {seed}", folder)

    settings: dict[str, Any] = {"method": name, "seed": seed, **stage_key(space, stage)}
    if fitted:
        settings["augmentation"] = profile.augmentation
    if entry.needs_dev:
        settings.update(reweighting=profile.reweighting, dev=space.digest(profile.dev))
    needs = [base, fitted] if fitted else [base]
    return space.artifact(name, 1, make, needs, collective=True, **settings)
