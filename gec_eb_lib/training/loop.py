"""The training loop."""

import math
import random
import time
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import CrossEntropy, require_finite
from gec_eb_lib.models.batches import Batch, count_tokens, own_parts
from gec_eb_lib.models.gradient import Gradient, dot
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.hardware import explaining_memory, return_freed_memory
from gec_eb_lib.runtime.progress import progress, show_losses
from gec_eb_lib.settings import Stage
from gec_eb_lib.training.checkpoints import load_checkpoint, save_checkpoint

CHECKPOINT_SECONDS = 180.0
TRIM_SECONDS = 45.0
READ_EVERY = 10  # updates between looks at the losses, each of which waits for a GPU
LEAST_SCALE = 0.02  # a usual size of new weights, so that those that start at zero, as LoRA's do, learn too
MEMORY_ADVICE = "raise this stage's `accumulate`, which keeps the result, or lower its `batch_tokens`"


def learning_rate(stage: Stage, update: int, n_updates: int) -> float:
    """For the update with this number, counted from 1."""
    if update <= stage.warmup:
        return stage.learning_rate * update / stage.warmup
    if stage.schedule == "halving":
        epoch = math.ceil(update * stage.epochs / n_updates)
        return stage.learning_rate / 2 ** max(0, epoch - stage.halve_after)
    if stage.schedule == "inverse_sqrt":
        return stage.learning_rate * math.sqrt(max(stage.warmup, 1) / update)
    return stage.learning_rate * (n_updates - update + 1) / (n_updates - stage.warmup)


def optimiser_for(stage: Stage, parameters: Sequence[Tensor]) -> torch.optim.Optimizer:
    if stage.optimiser == "sgd":
        return torch.optim.SGD(parameters)
    groups: list[dict[str, Any]] = [{"params": parameters}]
    if stage.optimiser == "scaled-adam":
        # T5's embeddings are 500 times the size of its query weights, so no one rate moves both.
        sizes = [each.detach().square().mean().sqrt().item() for each in parameters]
        groups = [
            {"params": [each], "scale": max(size, LEAST_SCALE)}
            for each, size in zip(parameters, sizes, strict=True)
        ]
    return torch.optim.Adam(groups, betas=(0.9, stage.beta2), fused=True)


class Updater:
    """Eq. 11, with the stage's optimiser and clipping."""

    def __init__(self, method: CrossEntropy) -> None:
        self.method, self.stage = method, method.setup.stage
        self.gradient = Gradient(method.model)
        self.optimiser = optimiser_for(self.stage, self.gradient.parameters)

    def step(self, batch: Batch, rate: float) -> Tensor:
        """Returns the loss per gold token and the gradient's norm, and never waits for the device."""
        vector = self.gradient.vector.zero_()
        total, n_tokens = vector.new_zeros(()), count_tokens(batch)
        with self.method.model.dropping(self.stage.dropout):
            for part in own_parts(batch, self.stage.accumulate):
                loss = self.method.loss(part)
                self.gradient.add(loss)
                total += loss.detach()
        processes.sum_over_all(vector)
        size = len(batch) if self.stage.batch_sentences else n_tokens
        norm = dot(vector, vector).sqrt() / size
        vector *= (self.stage.clip_norm / norm).clamp(max=1) / size if self.stage.clip_norm else 1 / size
        self.gradient.attach()
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group.get("scale", 1.0)
        self.optimiser.step()
        return torch.stack([processes.sum_over_all(total) / n_tokens, norm])


def train(
    method: CrossEntropy, batches: Iterable[Batch], label: str = "training", checkpoint: Path | None = None
) -> tuple[dict[str, list[dict[str, Any]]], float]:
    """Trains `method.model` in place, going on from `checkpoint` if it exists. Returns logs and seconds.

    `batches` must come in the same order on every call and in every process.
    """
    setup, updater = method.setup, Updater(method)
    rows = method.logs.setdefault("updates", [])
    seconds_before = 0.0
    if checkpoint and (state := load_checkpoint(checkpoint)):
        method.model.module.load_state_dict(_frozen_state(method.model) | state["model"])
        updater.optimiser.load_state_dict(state["optimiser"])
        method.restore(state["method"])
        method.logs, seconds_before, rows = state["logs"], state["seconds"], state["logs"]["updates"]
        del state
    update, unread = len(rows), []
    remaining = islice(batches, update, setup.n_updates)
    started = saved = trimmed = time.monotonic()

    with (
        explaining_memory(MEMORY_ADVICE),
        progress(total=setup.n_updates - update, label=label, unit="update") as bar,
    ):
        while block := list(islice(remaining, method.block_size)):
            torch.manual_seed(
                random.Random(f"dropout {setup.seed} {update} {processes.rank()}").getrandbits(63)
            )
            method.look_ahead(block, update)
            for batch in block:
                rate = learning_rate(setup.stage, update + 1, setup.n_updates)
                prepared = method.prepare(batch, update)
                measured = updater.step(prepared, rate)
                unread.append((measured, {"rate": rate, **method.summary(prepared)}))
                update += 1
                bar.update()
            if len(unread) < READ_EVERY:
                continue
            _record(rows, unread, label)
            show_losses(bar, rows)
            if time.monotonic() - trimmed > TRIM_SECONDS:
                return_freed_memory()
                trimmed = time.monotonic()
            if checkpoint and processes.is_first() and time.monotonic() - saved > CHECKPOINT_SECONDS:
                state = {
                    "model": _unfrozen_state(method.model),
                    "optimiser": updater.optimiser.state_dict(),
                    "method": method.state(),
                    "logs": method.logs,
                    "seconds": seconds_before + time.monotonic() - started,
                }
                save_checkpoint(checkpoint, state)
                saved = time.monotonic()
    _record(rows, unread, label)
    method.model.module.zero_grad()
    return method.logs, seconds_before + time.monotonic() - started


def _frozen_state(model: Model) -> dict[str, Tensor]:
    """No checkpoint holds it."""
    named = model.module.named_parameters(remove_duplicate=False)
    return {name: each for name, each in named if not each.requires_grad}


def _unfrozen_state(model: Model) -> dict[str, Tensor]:
    frozen = _frozen_state(model)
    return {name: tensor for name, tensor in model.module.state_dict().items() if name not in frozen}


def _record(rows: list[dict[str, Any]], unread: list[tuple[Tensor, dict[str, Any]]], label: str) -> None:
    for measured, known in unread:
        loss, norm = measured.tolist()
        require_finite(loss + norm, f"{label}: the loss or its gradient", len(rows) + 1)
        rows.append({"update": len(rows) + 1, "loss": round(loss, 5), **known})
    unread.clear()
