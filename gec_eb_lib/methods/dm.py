"""DM: DA with a learned distribution over beam ranks (Section 3.2.2, Algorithm 1)."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import Setup, require_finite
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.rank_distribution import RankDistribution
from gec_eb_lib.methods.rewards import Rewards
from gec_eb_lib.models.batches import Batch
from gec_eb_lib.runtime.progress import progress


class DataManipulation(DataAugmentation):
    """For each block of f batches, the loop calls `look_ahead`, then `prepare` and `loss` on each."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.options, self.ranks = setup.reweighting, range(setup.augmentation.n_candidates)
        self.block_size = max(1, min(self.options.block, setup.n_updates // self.options.min_blocks))  # f
        self.distribution = RankDistribution(len(self.ranks), self.options.scorer_rate)  # P(j; psi)
        self.rewards = Rewards(self)
        self.logs["scorer"] = []

    def look_ahead(self, block: Sequence[Batch], update: int) -> None:
        """Lines 4 to 14: the dev set's gradient, and then P learns from the block while the model stays."""
        rng, dev = random.Random(f"block {self.setup.seed} {update}"), self.setup.dev
        sample = rng.sample(dev, min(self.options.dev_sentences or len(dev), len(dev)))
        if self.options.scorer_steps:
            self.rewards.measure_dev_gradient(sample)
        self.open_block(block, update, rng)

    def learn_distribution(self, batches: Sequence[Batch], update: int) -> None:
        """Eq. 8 to 10: each batch rewards the ranks whose gradients agree with the dev set's."""
        for number, rewards in enumerate(self.rewards_of(batches, update), update + 1):
            require_finite(sum(rewards), "a reward", number)
            self.distribution.ascend(rewards, self.options.scorer_steps)
            row = {"update": number, "rewards": rewards, "probabilities": self.distribution.probabilities()}
            self.logs["scorer"].append(row)

    def prepare(self, batch: Batch, update: int) -> Batch:
        """Each pair keeps one candidate, y_j with j ~ P."""
        ranks = self.draw_ranks(batch, update)
        return [replace(pair, candidates=(pair.candidates[j],)) for pair, j in zip(batch, ranks, strict=True)]

    def loss(self, batch: Batch) -> Tensor:
        """Eq. 7:  l(x, y, y) + l(x, y_j, y)."""
        memory = self.model.encode([pair.source for pair in batch])
        return self.setup.augmentation.loss_scale * self.terms(batch, memory, [1.0, 1.0])

    # Below are the rewards' short cuts, the two places where the released code departs from the paper, and
    # the checkpoints.

    def rewards_of(self, batches: Sequence[Batch], update: int) -> list[list[float]]:
        if not self.options.scorer_steps:  # a frozen P has no use for any
            return [[] for _ in batches]
        shown = progress(batches, label=f"rewards from update {update + 1}", unit="batch")
        with self.model.hardware.casting_once():
            # They do not depend on P, so a GPU is waited for once a block.
            return torch.stack(list(map(self.rewards.of, shown))).tolist()

    def open_block(self, block: Sequence[Batch], update: int, rng: random.Random) -> None:
        if self.options.order == "block":
            self.learn_distribution(block, update)
        (self.block_rank,) = rng.choices(self.ranks, self.distribution.probabilities())

    def draw_ranks(self, batch: Batch, update: int) -> list[int]:
        if self.options.order == "alternate":  # P and the model take turns, batch by batch
            self.learn_distribution([batch], update)
        if self.options.draw == "block":  # one rank serves the whole block
            return [self.block_rank] * len(batch)
        rng = random.Random(f"ranks {self.setup.seed} {update}")
        return rng.choices(self.ranks, self.distribution.probabilities(), k=len(batch))

    def state(self) -> dict[str, Any]:
        return self.distribution.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.distribution.restore(state)
