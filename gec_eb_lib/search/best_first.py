"""Finds beam search's best output with a third of its arithmetic, by leaving most beams asleep.

A correction mostly copies its source, so one prefix usually leads by far, and a rival wins only if the
leader is about to lose probability. So the leader runs ahead as a draft. A rival is extended only if,
without losing any more, it would be within `margin` of the leader up to LOOK_AHEAD tokens later.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch

from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.search.beam import Hypothesis, constrain, length_limit, members_of, top_symbols
from gec_eb_lib.search.stepping import Stepper

LOOK_AHEAD = 4


class Prefix(NamedTuple):
    total: float  # log-probability
    ids: Ids
    parent: int  # the stepper's slot for ids[:-1]


class Frontier:
    """One sentence's search."""

    def __init__(self, beam: int, margin: float, end: int) -> None:
        self.beam, self.margin, self.end = beam, margin, end
        self.waiting = [Prefix(0.0, (), 0)]
        self.leaders = [0.0]  # the best total at each length
        self.extended: dict[int, list[float]] = defaultdict(list)  # their totals, by length
        self.finished: list[Hypothesis] = []  # best first

    def bar(self, length: int) -> float:
        """The total that a prefix of this length needs."""
        later = min(length + LOOK_AHEAD, len(self.leaders) - 1)
        leader = self.leaders[later]
        if self.finished and later >= len((best := self.finished[0]).ids):
            # Outputs compete on their mean, so a finished one goes on at its own pace.
            leader = best.score * max(length + 1, len(best.ids))
        return leader - self.margin

    def take(self) -> list[Prefix]:
        """The prefixes to extend now. As in beam search, `beam` better ones of its length rule one out."""
        taken: list[Prefix] = []
        waiting = []
        for prefix in sorted(self.waiting, reverse=True):
            length = len(prefix.ids)
            if prefix.total < self.bar(length):
                waiting += [prefix] if length + LOOK_AHEAD >= len(self.leaders) else []
            elif len(taken) == self.beam:
                waiting.append(prefix)
            elif sum(total >= prefix.total for total in self.extended[length]) < self.beam:
                self.extended[length].append(prefix.total)
                taken.append(prefix)
        self.waiting = waiting
        return taken

    def add(self, prefix: Prefix, slot: int, log_probs: list[float], symbols: list[int]) -> None:
        length = len(prefix.ids) + 1
        if length == len(self.leaders):
            self.leaders.append(-math.inf)
        self.leaders[length] = max(self.leaders[length], prefix.total + log_probs[0])
        for log_prob, symbol in zip(log_probs, symbols, strict=True):
            total, ids = prefix.total + log_prob, (*prefix.ids, symbol)
            if symbol != self.end:
                self.waiting += [Prefix(total, ids, slot)] if total > -math.inf else []
            elif total >= self.leaders[length] - self.margin:
                self.finished = sorted(
                    [*self.finished, Hypothesis(ids, total / length)], key=lambda h: -h.score
                )


@torch.no_grad()
def best_first_search(
    model: Model | Sequence[Model], sources: Sequence[Ids], beam: int, margin: float
) -> list[list[Hypothesis]]:
    """Each source's best hypothesis, and then its rivals within about `margin` in log-probability."""
    members = members_of(model)
    model = members[0]
    limits = [length_limit(model, source) for source in sources]
    frontiers = [Frontier(beam, margin, model.vocabulary.end) for _ in sources]
    busy: Sequence[int] = range(len(sources))
    with model.hardware.autocast():
        stepper = Stepper(members, sources, max(limits))
        while taken := [(i, prefix) for i in busy for prefix in frontiers[i].take()]:
            rows = [
                (i, p.parent, p.ids[-1] if p.ids else model.vocabulary.start, len(p.ids) + 1 == limits[i])
                for i, p in taken
            ]
            sentences, parents, tokens, must_end = torch.tensor(
                rows, device=model.hardware.device
            ).T.contiguous()
            log_probs, slots = stepper.extend(sentences, parents, tokens)
            constrain(log_probs, model, must_end.bool(), may_end_early=bool(taken[0][1].ids))
            values, symbols = top_symbols(log_probs, beam)
            for (i, prefix), *found in zip(
                taken, slots.tolist(), values.tolist(), symbols.tolist(), strict=True
            ):
                frontiers[i].add(prefix, *found)
            busy = list(dict.fromkeys(i for i, _ in taken))
    return [frontier.finished[:beam] for frontier in frontiers]
