"""Beam search with n-best lists. B sentences, K beams, R live beams, V symbols.

The rules are those that fairseq and transformers (with early stopping) share: of the 2K best
extensions, an end symbol among the first K finishes a hypothesis, and the K best others go on; a
sentence is done once K have finished; hypotheses rank by log-probability divided by length.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from gec_eb_lib.models.model import Model
from gec_eb_lib.models.stepping import Stepper
from gec_eb_lib.models.vocabulary import Ids

GROUP = 128  # symbols that top_symbols looks at as one
MIN_BUSY_SHARE = 0.7  # below it, finished sentences leave the batch; that copies the caches


@dataclass(frozen=True)
class Hypothesis:
    ids: Ids  # with the end symbol
    score: float  # mean log-probability of a token


def length_limit(model: Model, source: Ids) -> int:
    """The end symbol is forced at this length, which a correction never needs."""
    return min(len(source) * 3 // 2 + 12, model.max_length)


@torch.no_grad()
def beam_search(
    model: Model | Sequence[Model],
    sources: Sequence[Ids],
    beam: int,
    margin: float = math.inf,
    lengths: Sequence[int] | None = None,
    noise: Callable[[Tensor], Tensor] | None = None,
) -> list[list[Hypothesis]]:
    """Each source's hypotheses, best first.

    With a finite `margin`, a beam that trails the leader by more log-probability than that is given
    up. That is for finding the best hypothesis alone: the list then holds only its close rivals.
    `lengths` fixes each output's length, end symbol included, and `noise` changes each step's
    log-probabilities. Several models are an ensemble, which averages their probabilities.
    """
    members = [model] if isinstance(model, Model) else model
    model = members[0]
    device, end = model.hardware.device, model.vocabulary.end
    limits = torch.tensor(lengths or [length_limit(model, source) for source in sources], device=device)
    finished: list[list[Hypothesis]] = [[] for _ in sources]
    sentences = torch.arange(len(sources), device=device)  # (B,): those still in the batch
    n_finished = torch.zeros_like(sentences)
    totals = torch.zeros(len(sources), 1, device=device)  # (B, K) log-probabilities; -inf is no beam
    best_finished = torch.full_like(totals, -torch.inf)  # (B, 1)
    prefixes = torch.full((len(sources), 1, 1), model.vocabulary.start, device=device)  # (B, K, length)
    parents = torch.zeros_like(prefixes[..., 0])

    # One autocast block for all steps, so that the weights are cast once.
    with model.hardware.autocast():
        steppers = [Stepper(member, sources, beam, int(limits.max())) for member in members]
        for length in range(1, int(limits.max()) + 1):
            is_live = totals > -torch.inf
            log_probs = _mean([stepper.step(prefixes[..., -1], parents, is_live) for stepper in steppers])
            log_probs = noise(log_probs) if noise else log_probs
            must_end = (limits == length)[:, None].expand_as(is_live)[is_live]
            _constrain(log_probs, model, must_end, may_end_early=length > 1 and not lengths)
            totals, parents, symbols = _best_extensions(totals, is_live, log_probs, 2 * beam)
            rows = torch.arange(len(sentences), device=device)[:, None]
            prefixes = torch.cat([prefixes[rows, parents], symbols[..., None]], dim=-1)  # (B, 2K, length + 1)

            leader = torch.maximum(totals[:, :1], best_finished * length)
            totals = totals.masked_fill(totals < leader - margin, -torch.inf)
            ends = (symbols == end) & (totals > -torch.inf)
            ends[:, beam:] = False
            owners = sentences[:, None].expand_as(ends)[ends].tolist()
            for owner, ids, total in zip(owners, prefixes[ends].tolist(), totals[ends].tolist(), strict=True):
                if model.keeps_best_finished or len(finished[owner]) < beam:
                    finished[owner].append(Hypothesis(tuple(ids[1:]), total / length))
            n_finished += ends.sum(1)
            best_ending = totals.masked_fill(~ends, -torch.inf).amax(1, keepdim=True) / length
            best_finished = torch.maximum(best_finished, best_ending)

            totals = totals.masked_fill((symbols == end) | (n_finished >= beam)[:, None], -torch.inf)
            totals, kept = totals.topk(min(beam, totals.shape[1]))
            parents, prefixes = parents.gather(1, kept), prefixes[rows, kept]
            busy = (totals[:, 0] > -torch.inf).nonzero().squeeze(1)
            if len(busy) == 0:
                break
            if len(busy) < MIN_BUSY_SHARE * len(sentences):
                for stepper in steppers:
                    stepper.keep(busy)
                state = (sentences, limits, n_finished, best_finished, totals, parents, prefixes)
                sentences, limits, n_finished, best_finished, totals, parents, prefixes = (
                    s[busy] for s in state
                )
    return [sorted(hypotheses, key=lambda h: -h.score)[:beam] for hypotheses in finished]


def _mean(log_probs: Sequence[Tensor]) -> Tensor:
    """The logarithm of the mean probability."""
    if len(log_probs) == 1:
        return log_probs[0]
    return torch.stack(list(log_probs)).logsumexp(0) - math.log(len(log_probs))


def _constrain(log_probs: Tensor, model: Model, must_end: Tensor, may_end_early: bool) -> None:
    """No pad, no empty output, and nothing but the end symbol at the length limit."""
    end = model.vocabulary.end
    log_probs[:, model.vocabulary.pad] = -torch.inf
    if not may_end_early:
        log_probs[:, end].masked_fill_(~must_end, -torch.inf)
    rows = must_end.nonzero().squeeze(1)
    log_probs[rows, :end] = -torch.inf
    log_probs[rows, end + 1 :] = -torch.inf


def _best_extensions(
    totals: Tensor, is_live: Tensor, log_probs: Tensor, n: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each sentence's n best (total, parent, symbol), best first: (B, n) each."""
    values, symbols = top_symbols(log_probs, n)  # (R, n)
    all_totals = totals.new_full((*totals.shape, values.shape[1]), -torch.inf)  # (B, K, n)
    all_symbols = torch.zeros_like(all_totals, dtype=torch.long)
    all_totals[is_live], all_symbols[is_live] = totals[is_live][:, None] + values, symbols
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
