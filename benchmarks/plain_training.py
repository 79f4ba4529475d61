"""DA and DM as the authors' code computes them: a whole padded pass for each decoder input."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.models.batches import Batch
from gec_eb_lib.models.gradient import Gradient, dot
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.packing import to_grid
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.training.loop import Updater


def full_pass(model: Model, batch: Batch, inputs: Sequence[Ids]) -> Tensor:
    """Eq. 1 by transformers' own forward pass, on the kernels that torch chooses."""
    sources, labels, read = (
        model.hardware.put(to_grid(sequences))
        for sequences in ([pair.source for pair in batch], [pair.target for pair in batch], inputs)
    )
    read = read.roll(1, dims=1)
    read[:, 0] = model.vocabulary.start
    with model.hardware.torch_autocast():
        logits = model.module(
            input_ids=sources.clamp(min=0),
            attention_mask=(sources >= 0).long(),
            decoder_input_ids=read.clamp(min=0),
            use_cache=False,
        ).logits
    return torch.nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), labels.flatten(), ignore_index=-1, reduction="sum"
    )


class PlainLoss(CrossEntropy):
    """Eq. 5, or Eq. 2 where the pairs have no candidates."""

    gradient: Gradient

    def loss(self, batch: Batch) -> Tensor:
        """Each candidate's pass goes backward at once, since six together would take 13 GB."""
        ranks, done = list(zip(*(pair.candidates for pair in batch), strict=True)), 0.0
        for inputs in ranks:
            self.gradient.add(term := full_pass(self.model, batch, inputs) / len(ranks))
            done += term.item()
        return full_pass(self.model, batch, [pair.target for pair in batch]) + done


def plain_updater(setup: Setup) -> Updater:
    updater = Updater(method := PlainLoss(setup))
    method.gradient = updater.gradient
    return updater


def plain_rewards(model: Model, batch: Batch, dev_gradient: Tensor, gradient: Gradient) -> Tensor:
    """Eq. 8, with two full forward and backward passes for each rank."""
    rewards = []
    for inputs in zip(*(pair.candidates for pair in batch), strict=True):
        vector = gradient.vector.zero_()
        gradient.add(
            full_pass(model, batch, [pair.target for pair in batch]) + full_pass(model, batch, inputs)
        )
        rewards.append(dot(dev_gradient, vector) / dot(vector, vector).sqrt())
    return torch.stack(rewards)
