"""What the paper calls the data scorer: a distribution over beam ranks, and its learning rule."""

from collections.abc import Sequence
from typing import Any

import torch


class RankDistribution:
    """P(j; psi): a softmax over one logit for each beam rank. It never sees the sentence."""

    def __init__(self, n_ranks: int, rate: float) -> None:
        self.logits = torch.zeros(n_ranks, dtype=torch.float64)
        self.optimiser = torch.optim.Adam([self.logits], lr=rate, maximize=True)

    def probabilities(self) -> list[float]:
        return self.logits.softmax(0).tolist()

    def ascend(self, rewards: Sequence[float], n_steps: int) -> None:
        """Eq. 10: the gradient of sum_j R_j * log P(j) is R - P * sum(R)."""
        reward = torch.tensor(rewards, dtype=torch.float64)
        for _ in range(n_steps):
            self.logits.grad = reward - self.logits.softmax(0) * reward.sum()
            self.optimiser.step()

    def state(self) -> dict[str, Any]:
        return {"logits": self.logits, "optimiser": self.optimiser.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self.logits.copy_(state["logits"])
        self.optimiser.load_state_dict(state["optimiser"])
