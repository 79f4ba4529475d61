"""DM: DA with a learned distribution over beam ranks (Section 3.2.2, Algorithm 1)."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import Setup, gold_loss, require_finite
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.models.batches import Batch, by_length, own_parts
from gec_eb_lib.models.gradient import Gradient, dot
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.progress import progress


class Scorer:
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


class DataManipulation(DataAugmentation):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.options, self.n_ranks = setup.reweighting, setup.augmentation.n_candidates
        self.block_size = max(1, min(self.options.block, setup.n_updates // self.options.min_blocks))
        self.scorer = Scorer(self.n_ranks, self.options.scorer_rate)
        self.dev_gradient = Gradient(self.model)
        self.gradients = [Gradient(self.model) for _ in range(1 + self.n_ranks)]  # gold, then each rank
        self.dropout = setup.stage.dropout if self.options.dropout else 0.0
        self.block_rank = 0
        self.logs["scorer"] = []

    def look_ahead(self, block: Sequence[Batch], update: int) -> None:
        """Algorithm 1, lines 4 to 14."""
        rng = random.Random(f"block {self.setup.seed} {update}")
        n_dev = min(self.options.dev_sentences or len(self.setup.dev), len(self.setup.dev))
        self.measure_dev_gradient(rng.sample(self.setup.dev, n_dev))
        if self.options.order == "block":
            self.update_scorer(block, update)
        self.block_rank = rng.choices(range(self.n_ranks), self.scorer.probabilities())[0]

    def prepare(self, batch: Batch, update: int) -> Batch:
        """Eq. 7: each pair keeps the one candidate drawn from P, which DA's loss then weighs by 1."""
        if self.options.order == "alternate":
            self.update_scorer([batch], update)
        ranks = [self.block_rank] * len(batch)
        if self.options.draw == "example":
            rng = random.Random(f"ranks {self.setup.seed} {update}")
            ranks = rng.choices(range(self.n_ranks), self.scorer.probabilities(), k=len(batch))
        return [replace(pair, candidates=(pair.candidates[j],)) for pair, j in zip(batch, ranks, strict=True)]

    def update_scorer(self, batches: Sequence[Batch], update: int) -> None:
        # The rewards do not depend on the scorer, so a GPU is waited for once a block.
        shown = progress(batches, label=f"rewards from update {update + 1}", unit="batch")
        for rewards in torch.stack([self.rewards(batch) for batch in shown]).tolist():
            update += 1
            require_finite(sum(rewards), "a reward", update)
            self.scorer.ascend(rewards, self.options.scorer_steps)
            row = {"update": update, "rewards": rewards, "probabilities": self.scorer.probabilities()}
            self.logs["scorer"].append(row)

    def measure_dev_gradient(self, dev: Batch) -> None:
        """Line 5, scaled to length 1, since only its direction counts."""
        stage, vector = self.setup.stage, self.dev_gradient.vector.zero_()
        with self.model.dropping(self.dropout):
            for batch in by_length(dev, lambda pair: len(pair.target), stage.batch_tokens):
                for part in own_parts(batch, stage.accumulate):
                    self.dev_gradient.add(gold_loss(self.model, part, stage.label_smoothing))
        processes.sum_over_all(vector)
        vector /= dot(vector, vector).sqrt() + 1e-10

    def rewards(self, batch: Batch) -> Tensor:
        """Eq. 8 and 9: R_j = cos(dev gradient, gradient of l(x, y, y) + l(x, y_j, y)).

        Gradients add up, so the gold one serves every rank, and the sources are encoded once.
        """
        gold, *of_ranks = vectors = [gradient.vector.zero_() for gradient in self.gradients]
        with self.model.dropping(self.dropout):
            for part in own_parts(batch, self.setup.stage.accumulate):
                memory = self.model.encode([pair.source for pair in part])
                for j, gradient in enumerate(self.gradients):
                    gradient.add(self.terms(part, memory, [0.0] * j + [1.0]), retain_graph=j < self.n_ranks)
        for vector in vectors:
            processes.sum_over_all(vector)
        totals = [vector.add_(gold) for vector in of_ranks]
        return torch.stack([dot(self.dev_gradient.vector, g) / (dot(g, g).sqrt() + 1e-10) for g in totals])

    def state(self) -> dict[str, Any]:
        return {"logits": self.scorer.logits, "optimiser": self.scorer.optimiser.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        self.scorer.logits.copy_(state["logits"])
        self.scorer.optimiser.load_state_dict(state["optimiser"])
