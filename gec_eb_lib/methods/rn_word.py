"""RN-Word: the word-level oracle of Zhang et al. (2019), which is SS with Gumbel noise."""

import torch
from torch import Tensor

from gec_eb_lib.methods.ss import ScheduledSampling
from gec_eb_lib.methods.two_pass import Marked


class WordNoise(ScheduledSampling):
    def choose_tokens(self, logits: Tensor, pair: Marked) -> Tensor:
        """Their temperature divides the sum, so it cannot move the arg max, and is left out."""
        generator = torch.Generator(logits.device).manual_seed(pair.seed)
        return with_gumbel_noise(logits, generator).argmax(-1)


def with_gumbel_noise(scores: Tensor, generator: torch.Generator) -> Tensor:
    """scores - log(-log u), in float32 and in the one tensor that holds u."""
    uniform = torch.rand(scores.shape, generator=generator, device=scores.device)
    return uniform.clamp_(min=1e-20).log_().neg_().log_().neg_().add_(scores)
