"""DM's rewards, computed fast: R_j = cos(dev gradient, gradient of l(x, y, y) + l(x, y_j, y)), Eq. 8 and 9.

`benchmarks/plain_training.py` has the plain version, with two passes for each rank.
"""

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import gold_loss
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.models.batches import Batch, by_length, own_parts
from gec_eb_lib.models.gradient import Gradient, dot
from gec_eb_lib.runtime import processes


class Rewards:
    def __init__(self, method: DataAugmentation) -> None:
        setup = method.setup
        self.terms, self.model, self.stage = method.terms, setup.model, setup.stage
        self.dev_gradient = Gradient(self.model)
        # Of the gold input, and then of each rank.
        self.gradients = [Gradient(self.model) for _ in range(1 + setup.augmentation.n_candidates)]
        self.dropout = setup.stage.dropout if setup.reweighting.dropout else 0.0

    def measure_dev_gradient(self, dev: Batch) -> None:
        """Scaled to length 1, since only its direction counts."""
        vector = self.dev_gradient.vector.zero_()
        with self.model.dropping(self.dropout):
            for batch in by_length(dev, lambda pair: len(pair.target), self.stage.batch_tokens):
                for part in own_parts(batch, self.stage.accumulate):
                    self.dev_gradient.add(gold_loss(self.model, part, self.stage.label_smoothing))
        processes.sum_over_all(vector)
        vector /= dot(vector, vector).sqrt() + 1e-10

    def of(self, batch: Batch) -> Tensor:
        """One for each rank. Gradients add up, so the gold one and the encoded sources serve all."""
        gold, *of_ranks = vectors = [gradient.vector.zero_() for gradient in self.gradients]
        with self.model.dropping(self.dropout):
            for part in own_parts(batch, self.stage.accumulate):
                memory = self.model.encode([pair.source for pair in part])
                for j, gradient in enumerate(self.gradients):
                    gradient.add(self.terms(part, memory, [0.0] * j + [1.0]), retain_graph=j < len(of_ranks))
        for vector in vectors:
            processes.sum_over_all(vector)
        totals = [vector.add_(gold) for vector in of_ranks]
        return torch.stack([dot(self.dev_gradient.vector, g) / (dot(g, g).sqrt() + 1e-10) for g in totals])
