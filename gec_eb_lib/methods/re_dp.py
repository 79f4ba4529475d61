"""DA + RE-DP: Eq. 5 with fixed weights from delta log-perplexity (Lichtarge et al., 2020; appendix A.2).

B sentences, K candidates for each, T tokens, N nodes, V symbols.
"""

import random
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from gec_eb_lib.methods.ce import CrossEntropy
from gec_eb_lib.models.batches import Batch
from gec_eb_lib.models.likelihood import weighted_loss
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.packing import to_grid

CHUNK = 64  # nodes whose logits are held in float32 at a time


class DeltaWeighting(CrossEntropy):
    def loss(self, batch: Batch) -> Tensor:
        """l(x, y, y) + sum_j w_j * l(x, y_j, y), where w is `pair.weights`."""
        options, smoothing = self.setup.augmentation, self.setup.stage.label_smoothing
        return options.loss_scale * weighted_loss(
            self.model,
            self.model.encode([pair.source for pair in batch]),
            targets=[pair.target for pair in batch],
            inputs=[[pair.target, *pair.candidates] for pair in batch],
            weights=[[1.0, *pair.weights] for pair in batch],
            smoothing=[smoothing] + [smoothing * options.smooth_candidates] * len(batch[0].candidates),
            mask_pads=options.mask_pads,
        )


class CandidatesAlone(CrossEntropy):
    """Trains theta-minus on the base set, which is the augmented data: one drawn candidate a sentence."""

    def prepare(self, batch: Batch, update: int) -> Batch:
        rng = random.Random(f"ranks {self.setup.seed} {update}")
        return [replace(pair, decoder_input=rng.choice(pair.candidates), candidates=()) for pair in batch]


@torch.no_grad()
def candidate_log_probs(model: Model, batch: Batch, mask_pads: bool) -> Tensor:
    """(B, K): log p(y | x) when the decoder reads each candidate. Sources and prefixes are shared."""
    packed = model.decoder_inputs([pair.candidates for pair in batch], mask_pads)
    logits = model.decode(model.encode([pair.source for pair in batch]), packed)  # (N, V)
    targets = model.hardware.put(to_grid([pair.target for pair in batch]))  # (B, T)
    labels = packed.layout.gather(targets[:, None].expand_as(packed.is_token).flatten())  # (N,)
    parts = zip(logits.split(CHUNK), labels[:, None].split(CHUNK), strict=True)
    of_nodes = torch.cat([rows.log_softmax(-1, dtype=torch.float32).gather(1, i) for rows, i in parts])
    return (packed.layout.spread(of_nodes).squeeze(-1) * packed.is_token).sum(-1)


def delta_weights(minus: np.ndarray, plus: np.ndarray) -> np.ndarray:
    """From all (sentence, candidate) log-probabilities under theta-minus and theta-plus to their weights.

    A weight is 1 - the percentile of minus - plus, and a sentence's weights then sum to 1. Equal values
    share the middle of their ranks, so equal candidates weigh the same and no weight is zero.
    """
    deltas = minus - plus
    ordered = np.sort(deltas, axis=None)
    ranks = (ordered.searchsorted(deltas, "left") + ordered.searchsorted(deltas, "right")) / 2
    weights = 1 - ranks / deltas.size
    return weights / weights.sum(-1, keepdims=True)
