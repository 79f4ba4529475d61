"""DM's rewards, computed fast: R_j = cos(dev gradient, gradient of l(x, y, y) + l(x, y_j, y)), Eq. 8 and 9.

`benchmarks/plain_training.py` has the plain version, with two passes for each rank.
"""

from functools import lru_cache

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import gold_loss
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.models.batches import Batch, by_length, own_parts
from gec_eb_lib.models.gradient import Gradient, cosine, dot
from gec_eb_lib.runtime import processes


class Rewards:
    def __init__(self, method: DataAugmentation) -> None:
        setup = method.setup
        self.terms, self.model, self.stage = method.terms, setup.model, setup.stage
        self.n_ranks = setup.augmentation.n_candidates
        self.dev_gradient, self.gold, self.total = (Gradient(self.model) for _ in range(3))
        self.dropout = setup.stage.dropout if setup.reweighting.dropout else 0.0

    def measure_dev_gradient(self, dev: Batch) -> None:
        """Scaled to length 1, since only its direction counts."""
        vector = self.dev_gradient.vector.zero_()
        with self.model.dropping(self.dropout), self.model.hardware.casting_once():
            for batch in by_length(dev, lambda pair: len(pair.target), self.stage.batch_tokens):
                for part in own_parts(batch, self.stage.accumulate):
                    self.dev_gradient.add(gold_loss(self.model, part, self.stage.label_smoothing))
        processes.sum_over_all(vector)
        vector /= dot(vector, vector).sqrt() + 1e-10

    def of(self, batch: Batch) -> Tensor:
        """One for each rank. Gradients add up, so the gold one and the encoded sources serve all."""
        parts, rewards = own_parts(batch, self.stage.accumulate), []
        # Parts are there to save memory, so of several only the last stays encoded.
        encoded = lru_cache(1)(lambda i: self.model.encode([pair.source for pair in parts[i]]))

        def add_term(gradient: Gradient, j: int) -> None:
            for i, part in enumerate(parts):
                gradient.add(self.terms(part, encoded(i), [0.0] * j + [1.0]), retain_graph=len(parts) == 1)

        with self.model.dropping(self.dropout), self.model.hardware.casting_once():
            self.gold.vector.zero_()
            add_term(self.gold, 0)
            for j in range(1, 1 + self.n_ranks):
                self.total.vector.copy_(self.gold.vector)
                add_term(self.total, j)
                rewards.append(cosine(self.dev_gradient.vector, processes.sum_over_all(self.total.vector)))
        return torch.stack(rewards)
