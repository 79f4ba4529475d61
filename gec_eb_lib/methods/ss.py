"""SS: scheduled sampling (Bengio et al., 2015), in two passes so that a Transformer stays parallel."""

import random

from torch import Tensor

from gec_eb_lib.methods import schedules
from gec_eb_lib.methods.two_pass import Marked, TwoPass


class ScheduledSampling(TwoPass):
    """Each input token stays gold with probability p, or else becomes the first pass's arg max."""

    def schedule(self, progress: float) -> float:
        return schedules.decay(self.setup.baselines, progress)

    def choose_positions(self, n_tokens: int, rng: random.Random) -> tuple[int, ...]:
        return tuple(t for t in range(n_tokens) if rng.random() < self.p_switch)

    def choose_tokens(self, logits: Tensor, pair: Marked) -> Tensor:
        return logits.argmax(-1)
