"""What SS, RN-Word and Ad-Bridge share: a first pass without gradient proposes tokens for the second.

M is the number of one sentence's input tokens that are switched, and V the number of symbols.
"""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor

from gec_eb_lib.methods.ce import CrossEntropy
from gec_eb_lib.models.batches import Batch, Pair, count_tokens
from gec_eb_lib.models.likelihood import weighted_loss
from gec_eb_lib.models.model import Memory
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.runtime import processes


@dataclass(frozen=True)
class Marked(Pair):
    """A pair with its random choices, which so stay the same in whichever part or process it lands."""

    positions: tuple[int, ...] = ()  # in the target, ascending: the tokens to switch
    seed: int = 0


class TwoPass(CrossEntropy, ABC):
    p_switch = 0.0  # of the current update
    n_changed = 0  # in this process, in the current update

    @abstractmethod
    def schedule(self, progress: float) -> float:
        """`p_switch`, when this share of the updates is done."""

    @abstractmethod
    def choose_positions(self, n_tokens: int, rng: random.Random) -> tuple[int, ...]: ...

    @abstractmethod
    def choose_tokens(self, logits: Tensor, pair: Marked) -> Tensor:
        """The first pass's (M, V) logits of `pair.positions` -> the (M,) tokens to read there."""

    def prepare(self, batch: Batch, update: int) -> Batch:
        self.p_switch, self.n_changed = self.schedule(update / self.setup.n_updates), 0
        rng = random.Random(f"switch {self.setup.seed} {update}")
        marked = []
        for pair in batch:
            positions = self.choose_positions(len(pair.target) - 1, rng)  # the end symbol is never read
            marked.append(Marked(pair.source, pair.target, positions=positions, seed=rng.getrandbits(63)))
        return marked

    def loss(self, batch: Batch) -> Tensor:
        memory = self.model.encode([pair.source for pair in batch])
        inputs = [[ids] for ids in self.first_pass(cast(list[Marked], batch), memory)]
        targets, smoothing = [pair.target for pair in batch], self.setup.stage.label_smoothing
        return weighted_loss(self.model, memory, targets, inputs, [1.0], [smoothing], mask_pads=False)

    @torch.no_grad()
    def first_pass(self, batch: list[Marked], memory: Memory) -> list[Ids]:
        """Each pair's decoder input. The pass is teacher-forced, and has no dropout, as at test time."""
        if not any(pair.positions for pair in batch):
            return [pair.target for pair in batch]
        # Nothing after a sentence's last switch needs predicting.
        prefixes = [pair.target[: max(pair.positions, default=0) + 1] for pair in batch]
        with self.model.dropping(0.0):
            if self.setup.stage.dropout:
                memory = self.model.encode([pair.source for pair in batch])
            logits = self.model.decode(memory, self.model.decoder_inputs([[ids] for ids in prefixes]))
        rows = zip(logits.split([len(ids) for ids in prefixes]), batch, strict=True)
        chosen = [self.choose_tokens(row[list(pair.positions)], pair) for row, pair in rows if pair.positions]
        tokens, inputs = iter(torch.cat(chosen).tolist()), [list(pair.target) for pair in batch]
        for ids, pair in zip(inputs, batch, strict=True):
            for t in pair.positions:
                ids[t] = next(tokens)
                self.n_changed += ids[t] != pair.target[t]
        return [tuple(ids) for ids in inputs]

    def summary(self, batch: Batch) -> dict[str, Any]:
        n_changed = sum(processes.from_all(self.n_changed))
        return {"tokens": count_tokens(batch), "changed": n_changed, "p_switch": self.p_switch}
