"""Ad-Bridge (Xu et al., 2021): the decoder reads its own token where that is close to a gold one."""

import random

import torch
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.methods import schedules
from gec_eb_lib.methods.two_pass import Marked, TwoPass


class AdaptiveBridge(TwoPass):
    def schedule(self, progress: float) -> float:
        return schedules.bridge(self.setup.baselines, progress)

    def choose_positions(self, n_tokens: int, rng: random.Random) -> tuple[int, ...]:
        """Switching is on for a whole sentence, with probability alpha."""
        return tuple(range(n_tokens)) if rng.random() < self.p_switch else ()

    def choose_tokens(self, logits: Tensor, pair: Marked) -> Tensor:
        """A generated token replaces gold if its cosine with any gold token of the sentence is over beta."""
        gamma = self.setup.baselines.bridge_similarity
        beta = gamma + (1 - gamma) * self.p_switch
        generated, gold = logits.argmax(-1), torch.tensor(pair.target[:-1], device=logits.device)
        cosines = self.directions(generated) @ self.directions(gold).T
        return torch.where(cosines.amax(-1) > beta, generated, gold)

    def directions(self, tokens: Tensor) -> Tensor:
        """The decoder's input embeddings, without positions, scaled to length 1."""
        return functional.normalize(self.model.embeddings[tokens].float(), dim=-1)
