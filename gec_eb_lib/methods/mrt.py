"""MRT: cross-entropy, plus the expected loss of F0.5 over the base model's candidates. It is not the paper's.

B sentences, K candidates for each, T tokens, N nodes, V symbols.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from gec_eb_lib.methods.ce import CrossEntropy
from gec_eb_lib.models.batches import Batch, count_tokens
from gec_eb_lib.models.packing import to_grid
from gec_eb_lib.text.edits import word_edits


class MinimumRisk(CrossEntropy):
    """A pair's `candidates` are as they were generated, and its `weights` are their risks."""

    def loss(self, batch: Batch) -> Tensor:
        """l(x, y, y) + lambda * sum_j q_j * risk_j, where q is the model's softmax over the candidates."""
        model, smoothing = self.model, self.setup.stage.label_smoothing
        rows = [(pair.target, *pair.candidates) for pair in batch]
        # The tree wants a sentence's inputs equally long. What follows an end symbol has no label.
        end = (model.vocabulary.end,)
        packed = model.decoder_inputs(
            [[s + end * (max(map(len, row)) - len(s)) for s in row] for row in rows]
        )
        logits = model.decode(model.encode([pair.source for pair in batch]), packed)
        log_probs = logits.log_softmax(-1, dtype=torch.float32)  # (N, V)
        labels = model.hardware.put(to_grid([s for row in rows for s in row])).view_as(packed.is_token)
        nodes, has_label = packed.layout.node_at, labels >= 0  # (B, 1 + K, T)
        totals = (log_probs[nodes, labels] * has_label).sum(-1)  # (B, 1 + K)
        gold = totals[:, 0].sum()
        if smoothing:
            gold = gold.lerp((log_probs.mean(-1)[nodes[:, 0]] * has_label[:, 0]).sum(), smoothing)
        risks = model.hardware.put(np.array([pair.weights for pair in batch], np.float32))
        return self.setup.baselines.risk_weight * (totals[:, 1:].softmax(-1) * risks).sum() - gold

    def summary(self, batch: Batch) -> dict[str, Any]:
        """Gold labels are only ever predicted from the gold prefix."""
        return {"tokens": count_tokens(batch), "changed": 0}


def risk(source: str, target: str, candidate: str) -> float:
    """1 - F0.5 of the candidate's word edits. Leaving a correct sentence alone has no risk."""
    gold, made = set(word_edits(source, target)), set(word_edits(source, candidate))
    return 1 - 1.25 * len(gold & made) / (0.25 * len(gold) + len(made)) if gold or made else 0.0
