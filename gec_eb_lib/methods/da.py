"""DA: the base model's beam candidates as extra decoder inputs (Section 3.2.1)."""

from collections.abc import Sequence

from torch import Tensor

from gec_eb_lib.methods.ce import CrossEntropy
from gec_eb_lib.models.batches import Batch, token_weights_of
from gec_eb_lib.models.likelihood import weighted_loss
from gec_eb_lib.models.model import Memory


class DataAugmentation(CrossEntropy):
    def loss(self, batch: Batch) -> Tensor:
        """Eq. 5 with gamma_j = 1 / n:  l(x, y, y) + sum_j gamma_j * l(x, y_j, y)."""
        n = len(batch[0].candidates)
        memory = self.model.encode([pair.source for pair in batch])
        return self.setup.augmentation.loss_scale * self.terms(batch, memory, [1.0] + [1 / n] * n)

    def terms(self, batch: Batch, memory: Memory, weights: Sequence[float]) -> Tensor:
        """weights[0] * l(x, y, y) + sum_j weights[j] * l(x, y_j, y); a zero weight costs nothing."""
        options, smoothing = self.setup.augmentation, self.setup.stage.label_smoothing
        used = [j for j, weight in enumerate(weights) if weight]
        return weighted_loss(
            self.model,
            memory,
            targets=[pair.target for pair in batch],
            inputs=[[pair.candidates[j - 1] if j else pair.target for j in used] for pair in batch],
            weights=[weights[j] for j in used],
            smoothing=[smoothing if j == 0 or options.smooth_candidates else 0.0 for j in used],
            mask_pads=options.mask_pads,
            token_weights=token_weights_of(batch),
        )
