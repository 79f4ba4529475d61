"""CE: plain cross-entropy with teacher forcing (Eq. 2). Every other method builds on this one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import ne
from typing import Any

from torch import Tensor

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.batches import Batch, Pair, token_weights_of
from gec_eb_lib.models.likelihood import weighted_loss
from gec_eb_lib.models.model import Model
from gec_eb_lib.settings import Augmentation, Baselines, Reweighting, Stage


@dataclass(frozen=True)
class Setup:
    """All that a method may use."""

    model: Model
    stage: Stage
    n_updates: int
    seed: int
    augmentation: Augmentation = Augmentation()
    reweighting: Reweighting = Reweighting()
    dev: Sequence[Pair] = ()
    baselines: Baselines = Baselines()
    options: Mapping[str, Any] = field(default_factory=dict)  # a user's method's own, from the profile


class CrossEntropy:
    """The loop calls `look_ahead` once a block, `prepare` once a batch, and `loss` on each part of it.

    The first two see whole batches in every process, so random choices belong there: then neither
    accumulation nor the number of processes changes them.
    """

    block_size = 1

    def __init__(self, setup: Setup) -> None:
        self.setup, self.model = setup, setup.model
        self.logs: dict[str, list[dict[str, Any]]] = {}

    def look_ahead(self, block: Sequence[Batch], update: int) -> None:
        """Sees the next `block_size` batches before they are trained on; `update` updates are done."""

    def prepare(self, batch: Batch, update: int) -> Batch:
        return batch

    def loss(self, batch: Batch) -> Tensor:
        """Summed over the batch; the loop divides by the number of gold tokens."""
        return gold_loss(
            self.model, batch, self.setup.stage.label_smoothing, self.setup.augmentation.mask_pads
        )

    def summary(self, batch: Batch) -> dict[str, Any]:
        """For the log, after the update on this prepared batch: the tokens read, and those not gold."""
        read = [(ids, p.target) for p in batch for ids in (p.decoder_input or p.target, *p.candidates)]
        return {
            "tokens": sum(len(ids) for ids, _ in read),
            "changed": sum(sum(map(ne, ids[:-1], target)) for ids, target in read if ids != target),
        }

    def state(self) -> dict[str, Any]:
        """What a checkpoint must hold, in tensors and plain values. It is taken between blocks."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass


def gold_loss(model: Model, batch: Batch, smoothing: float, mask_pads: bool = True) -> Tensor:
    """The sum of l(x, y, y), or of l(x, d, y) for a pair with a decoder input d of its own."""
    memory = model.encode([pair.source for pair in batch])
    targets = [pair.target for pair in batch]
    inputs = [[pair.decoder_input or pair.target] for pair in batch]
    return weighted_loss(
        model, memory, targets, inputs, [1.0], [smoothing], mask_pads, token_weights_of(batch)
    )


def require_finite(value: float, what: str, update: int) -> None:
    if not math.isfinite(value):
        raise GecError(
            f"{what} is not finite at update {update}; "
            "lower this stage's `learning_rate` or give it more `warmup`"
        )
