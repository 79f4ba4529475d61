"""Stages 1 and 2: from a pretrained or random model to the base model that every method starts from."""

import random
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment.cache import RESUME_FILE, Artifact, digest_of, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.models.backends.locating import backend_of, model_files
from gec_eb_lib.models.backends.opening import create_model, open_any, open_with_new_adapters
from gec_eb_lib.models.batches import Batch, Pair, shuffled_batches
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.prompt import Prompt, own_prompt
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import SHARED_SEED
from gec_eb_lib.text.examples import Example
from gec_eb_lib.training.loop import train

STREAM_WINDOW = 100_000  # pairs that a streamed stage holds, sorts and shuffles at a time


@dataclass
class Position:
    """The window that a streamed stage is in."""

    epoch: int = 0
    window: int = 0
    n_before: int = 0  # batches


class Streamed(CrossEntropy):
    """Its checkpoints hold the position, so that a resumed run need not make every batch again."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.position = Position()

    def state(self) -> dict[str, Any]:
        return asdict(self.position)

    def restore(self, state: dict[str, Any]) -> None:
        vars(self.position).update(state)


def initial_model(space: Workspace) -> Artifact:
    settings, stages = space.profile.model, (*space.profile.base, space.profile.finetune)
    prompt = (
        Prompt(settings.prefix, settings.template).over(own_prompt(settings.name))
        if settings.name
        else Prompt()
    )

    # All replicates have one vocabulary, so that they can be an ensemble.
    common, seeded = space.for_seed(SHARED_SEED).pairs, _seed_key(space.base_seed)

    def copy(folder: Path) -> None:
        model = open_any(settings.name, Hardware(), prompt)  # on the CPU, which has the most room
        model.merge_adapters()
        model.module.to(space.cache.hardware.dtype if settings.lora_rank else torch.float32)
        model.save(folder)

    def adapt(folder: Path) -> None:
        open_with_new_adapters(frozen.folder, settings.lora_rank, space.base_seed).save(folder)

    def create(folder: Path) -> None:
        seen = (next(common.windows(s, STREAM_WINDOW)) if s.stream else common.examples(s) for s in stages)
        sentences = [text for examples in seen for e in examples for text in (e.source, e.target)]
        create_model(settings, sentences, space.cache.hardware, space.base_seed).save(folder)

    if not settings.name:
        return space.cache.artifact(
            "initial", 1, create, model=settings, data=[common.key(s) for s in stages], **seeded
        )
    source = [digest_of(path) for path in model_files(settings.name)] or settings.name
    key: dict[str, Any] = {"backend": backend_of(settings.name), "source": source} | (
        {"prompt": prompt} if prompt else {}
    )
    if not settings.lora_rank:
        return space.cache.artifact("initial", 1, copy, **key)
    frozen = space.cache.artifact("frozen", 1, copy, **key)  # the one copy that all later folders point to
    return space.cache.artifact("initial", 1, adapt, [frozen], rank=settings.lora_rank, **seeded)


def base_stages(space: Workspace) -> list[Artifact]:
    """The initial model, then the model after each base stage."""
    models = [initial_model(space)]
    for stage in space.profile.base:
        models.append(base_stage(space, stage, models[-1], space.base_seed))
    return models


def base_model(space: Workspace) -> Artifact:
    return base_stages(space)[-1]


def base_stage(space: Workspace, stage: Stage, previous: Artifact, seed: int = SHARED_SEED) -> Artifact:
    def make(folder: Path) -> None:
        model = space.open(previous)
        batches: Iterable[Batch]
        method: CrossEntropy
        if stage.stream:
            method = Streamed(Setup(model, stage, stage.max_updates, seed))
            batches = streamed_batches(space, model, stage, method.position)
        else:
            pairs = short_enough(to_pairs(model, space.pairs.examples(stage)), model, stage)
            batches = epochs_of(pairs, stage, seed)
            method = CrossEntropy(Setup(model, stage, len(batches), seed))
        train_and_save(method, batches, f"training on {' + '.join(stage.corpora)}", folder)

    key = stage_key(space, stage) | _seed_key(seed)
    return space.cache.artifact("base", 1, make, [previous], collective=True, **key)


def _seed_key(seed: int) -> dict[str, Any]:
    return {"seed": seed} if seed != SHARED_SEED else {}


def stage_key(space: Workspace, stage: Stage) -> dict:
    # Accumulation only saves memory, so a run that ran out of it goes on where it stopped.
    return {"stage": replace(stage, corpora=(), accumulate=1), "data": space.pairs.key(stage)}


def to_pairs(model: Model, examples: Iterable[Example]) -> list[Pair]:
    return [
        Pair(model.vocabulary.encode_source(e.source), model.vocabulary.encode(e.target)) for e in examples
    ]


def short_enough(pairs: Sequence[Pair], model: Model, stage: Stage) -> list[Pair]:
    limit = min(stage.max_length, model.max_length)
    kept = [pair for pair in pairs if max(model.length_of(pair.source), len(pair.target)) <= limit]
    if not kept:
        raise GecError(f"no pair has at most {limit} subwords; raise the stage's `max_length`")
    if len(kept) < len(pairs) and not stage.stream:
        message = f"left out {len(pairs) - len(kept)} of {len(pairs)} pairs for having over {limit} subwords"
        warnings.warn(message, GecWarning, stacklevel=2)
    return kept


def epochs_of(pairs: Sequence[Pair], stage: Stage, seed: int) -> list[list[Pair]]:
    rng = random.Random(seed)
    batches = [
        batch
        for _ in range(stage.epochs)
        for batch in shuffled_batches(pairs, stage.batch_tokens, rng, stage.batch_sentences)
    ]
    return batches[: stage.max_updates or None]


def streamed_batches(
    space: Workspace, model: Model, stage: Stage, position: Position | None = None
) -> Iterator[Batch]:
    """Passes over the files again and again, and moves `position` along; `max_updates` ends the stage.

    The batches before `position` come out empty, for the training loop to skip.
    """
    at = position or Position()
    yield from repeat((), at.n_before)
    while True:
        for window in islice(space.pairs.windows(stage, STREAM_WINDOW), at.window, None):
            pairs = short_enough(to_pairs(model, window), model, stage)
            rng = random.Random(
                f"window {at.epoch} {at.window}" + f" {space.base_seed}" * bool(space.base_seed)
            )
            batches = shuffled_batches(pairs, stage.batch_tokens, rng, stage.batch_sentences)
            yield from batches
            at.window, at.n_before = at.window + 1, at.n_before + len(batches)
        if not at.window:
            raise GecError(f"{' + '.join(stage.corpora)}: no sentence has a correction to train on")
        at.epoch, at.window = at.epoch + 1, 0


def train_and_save(method: CrossEntropy, batches: Iterable[Batch], label: str, folder: Path) -> None:
    logs, seconds = train(method, batches, label, folder / RESUME_FILE)
    if processes.is_first():
        method.model.save(folder)
        write_content(folder, logs=logs, seconds=round(seconds, 1))
