"""Beam search with n-best lists. B sentences, K beams, R live beams, V symbols.

The rules are those that fairseq and transformers (with early stopping) share: of the 2K best
extensions, an end symbol among the first K finishes a hypothesis, and the K best others go on; a
sentence is done once K have finished; hypotheses rank by log-probability divided by length.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor

from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.search.stepping import Stepper

GROUP = 128  # symbols that top_symbols looks at as one


@dataclass(frozen=True)
class Hypothesis:
    ids: Ids  # with the end symbol
    score: float  # mean log-probability of a token; under a guide, the total


class Guide(Protocol):
    """Steers a search. Hypotheses then rank by their total, since a mean would water down what it adds.

    A beam ends once K finished hypotheses beat it, or it trails the best by more than `margin`.
    """

    limits: Sequence[int]  # the longest output for each sentence
    margin: float

    def steer(self, log_probs: Tensor, sentences: Tensor, prefixes: Tensor) -> None:
        """Changes the (R, V) log-probabilities after these (R, length) prefixes in place."""


def length_limit(model: Model, source: Ids) -> int:
    """The end symbol is forced at this length, which a correction never needs."""
    return min(model.length_of(source) * 3 // 2 + 12, model.max_length)


def members_of(model: Model | Sequence[Model]) -> list[Model]:
    """Several models are an ensemble."""
    return [model] if isinstance(model, Model) else list(model)


@torch.no_grad()
def beam_search(
    model: Model | Sequence[Model],
    sources: Sequence[Ids],
    beam: int,
    lengths: Sequence[int] | None = None,
    noise: Callable[[Tensor], Tensor] | None = None,
    guide: Guide | None = None,
    margin: float = math.inf,
) -> list[list[Hypothesis]]:
    """Each source's hypotheses, best first.

    `lengths` fixes each output's length, end symbol included, and `noise` changes each step's
    log-probabilities. A beam is dropped once it trails the best of its length by more than `margin`.
    """
    members = members_of(model)
    model = members[0]
    device, end = model.hardware.device, model.vocabulary.end
    longest = guide.limits if guide else [length_limit(model, source) for source in sources]
    limits = torch.tensor(lengths or longest, device=device)
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    finals = torch.full((len(sources), beam), -torch.inf, device=device)  # the best totals among those
    sentences = torch.arange(len(sources), device=device)[:, None]  # (B, 1)
    totals = torch.zeros(len(sources), 1, device=device)  # (B, K) log-probabilities; -inf is no beam
    prefixes = torch.full((len(sources), 1, 1), model.vocabulary.start, device=device)  # (B, K, length)
    slots = torch.zeros_like(sentences)  # (B, K): where the stepper holds each prefix but its last token

    # One autocast block for all steps, so that the weights are cast once.
    with model.hardware.autocast():
        stepper = Stepper(members, sources, int(limits.max()))
        while len((live := (totals > -torch.inf).nonzero(as_tuple=True))[0]):
            length = prefixes.shape[-1]
            log_probs, slots[live] = stepper.extend(live[0], slots[live], prefixes[..., -1][live])
            log_probs = noise(log_probs) if noise else log_probs
            if guide:
                guide.steer(log_probs, live[0], prefixes[live])
            constrain(log_probs, model, limits[live[0]] == length, may_end_early=length > 1 and not lengths)
            totals, parents, symbols = _best_extensions(totals, live, log_probs, 2 * beam)
            if margin < math.inf:
                totals = totals.masked_fill(totals < _leaders(finished, totals, length) - margin, -torch.inf)
            prefixes = torch.cat([prefixes[sentences, parents], symbols[..., None]], dim=-1)  # (B, 2K, ...)

            ends = (symbols == end) & (totals > -torch.inf)
            ends[:, beam:] = False
            owners = sentences.expand_as(ends)[ends].tolist()
            for owner, ids, total in zip(owners, prefixes[ends].tolist(), totals[ends].tolist(), strict=True):
                if guide or model.keeps_best_finished or len(finished[owner]) < beam:
                    finished[owner].append(Hypothesis(tuple(ids[1:]), total if guide else total / length))
            finals = torch.cat([finals, totals.masked_fill(~ends, -torch.inf)], dim=1).topk(beam).values

            if guide:
                leader = torch.maximum(finals[:, :1], totals[:, :1])
                is_over = totals < torch.maximum(finals[:, -1:], leader - guide.margin)
            else:
                is_over = finals[:, -1:] > -torch.inf
            totals = totals.masked_fill((symbols == end) | is_over, -torch.inf)
            totals, kept = totals.topk(min(beam, totals.shape[1]))
            slots, prefixes = slots.gather(1, parents.gather(1, kept)), prefixes[sentences, kept]
    return [sorted(hypotheses, key=lambda h: -h.score)[:beam] for hypotheses in finished]


def _leaders(finished: list[list[Hypothesis]], totals: Tensor, length: int) -> Tensor:
    """(B, 1). Outputs compete on their mean, so a finished one goes on at its own pace."""
    means = [max((h.score for h in hypotheses), default=-math.inf) for hypotheses in finished]
    return torch.maximum(totals[:, :1], length * totals.new_tensor(means)[:, None])


def constrain(log_probs: Tensor, model: Model, must_end: Tensor, may_end_early: bool) -> None:
    """No pad, no empty output, and nothing but the end symbol at the length limit."""
    end = model.vocabulary.end
    log_probs[:, model.vocabulary.pad] = -torch.inf
    if not may_end_early:
        log_probs[:, end].masked_fill_(~must_end, -torch.inf)
    rows = must_end.nonzero().squeeze(1)
    log_probs[rows, :end] = -torch.inf
    log_probs[rows, end + 1 :] = -torch.inf


def _best_extensions(
    totals: Tensor, live: tuple[Tensor, ...], log_probs: Tensor, n: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each sentence's n best (total, parent, symbol), best first: (B, n) each."""
    values, symbols = top_symbols(log_probs, n)  # (R, n)
    all_totals = totals.new_full((*totals.shape, values.shape[1]), -torch.inf)  # (B, K, n)
    all_symbols = torch.zeros_like(all_totals, dtype=torch.long)
    all_totals[live], all_symbols[live] = totals[live][:, None] + values, symbols
    best, chosen = all_totals.flatten(1).topk(min(n, all_totals[0].numel()))
    return best, chosen // values.shape[1], all_symbols.flatten(1).gather(1, chosen)


def top_symbols(log_probs: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """topk over V, faster: the n best symbols lie in the n groups with the highest maxima."""
    n_rows, n_symbols = log_probs.shape
    n_groups = n_symbols // GROUP
    if n_groups <= n:
        values, symbols = log_probs.topk(min(n, n_symbols))
        return values, symbols
    maxima = log_probs[:, : n_groups * GROUP].unflatten(1, (n_groups, GROUP)).amax(-1)
    everything = torch.arange(n_symbols, device=log_probs.device)
    members = maxima.topk(n).indices[..., None] * GROUP + everything[:GROUP]
    shortlist = torch.cat([members.flatten(1), everything[n_groups * GROUP :].expand(n_rows, -1)], dim=1)
    values, chosen = log_probs.gather(1, shortlist).topk(n)
    return values, shortlist.gather(1, chosen)
