"""Decodes one token at a time for beam search. B sentences, K beams, R live beams, V symbols."""

from collections.abc import Sequence

import torch
from torch import Tensor

from gec_eb_lib.models.layers import Context, Dropout, KeysAndValues, run_stack
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.packing import Layout
from gec_eb_lib.models.vocabulary import Ids

GROWTH = 8  # spare steps that a cache makes room for


class Cache:
    """One layer's keys and values of every beam that a sentence has had, K slots for each step."""

    def __init__(self, n_slots: int) -> None:
        self.n_slots, self.n_used = n_slots, 0
        self.stores: list[Tensor] = []  # keys and values, (B, H, slots, D / H)

    def __call__(self, new: KeysAndValues) -> KeysAndValues:
        n_rows, n_heads, n_new, width = new[0].shape
        if not self.stores:
            self.stores = [part.new_empty(n_rows, n_heads, self.n_slots, width) for part in new]
        elif self.n_used + n_new > self.n_slots:
            self.n_slots = self.n_used * 3 // 2 + GROWTH * n_new
            self.keep(torch.arange(n_rows, device=new[0].device))
        for store, part in zip(self.stores, new, strict=True):
            store[:, :, self.n_used : self.n_used + n_new] = part
        self.n_used += n_new
        return self.stores[0][:, :, : self.n_used], self.stores[1][:, :, : self.n_used]

    def keep(self, sentences: Tensor) -> None:
        for i, old in enumerate(self.stores):
            self.stores[i] = old.new_empty(len(sentences), old.shape[1], self.n_slots, old.shape[3])
            self.stores[i][:, :, : self.n_used] = old[:, :, : self.n_used].index_select(0, sentences)


class Stepper:
    """A beam sees its ancestors' slots through a mask, so reordering beams never copies a cache."""

    def __init__(self, model: Model, sources: Sequence[Ids], beam: int, max_steps: int) -> None:
        self.model, self.n_steps = model, 0
        memory = model.encode(sources)
        self.sources = [(keys.contiguous(), values.contiguous()) for keys, values in memory.layers]
        self.source_mask = memory.mask
        n_slots = (max(map(len, sources)) + GROWTH) * beam
        self.caches = [Cache(n_slots) for _ in model.decoder.layers]
        self.is_ancestor = memory.mask.new_zeros(len(sources), beam, 0, dtype=torch.bool)  # (B, K, slots)
        self.slot_positions = memory.mask.new_zeros(0, dtype=torch.long)
        bias = model.decoder.position_bias
        self.position_bias = bias(max_steps).to(model.hardware.dtype) if bias else None

    def step(self, tokens: Tensor, parents: Tensor, is_live: Tensor) -> Tensor:
        """Extends beam `parents[b, k]` by `tokens[b, k]`; returns the live ones' (R, V) log-probabilities."""
        n_sentences, beam = tokens.shape
        inherited = self.is_ancestor[torch.arange(n_sentences, device=tokens.device)[:, None], parents]
        itself = torch.eye(beam, dtype=torch.bool, device=tokens.device).expand(n_sentences, -1, -1)
        self.is_ancestor = torch.cat([inherited, itself], dim=-1)
        self.slot_positions = torch.cat([self.slot_positions, tokens.new_full((beam,), self.n_steps)])
        mask = self.model.additive(self.is_ancestor[:, None])
        if self.position_bias is not None:
            mask = mask + self.position_bias[:, self.n_steps, None, self.slot_positions]

        live = is_live.flatten().nonzero().squeeze(1)
        layout = Layout((is_live.flatten().cumsum(0) - 1).clamp(min=0).view(n_sentences, beam, 1), live)
        context = Context(layout, mask, Dropout(), self.source_mask)
        positions = torch.full_like(live, self.n_steps)
        states = run_stack(
            self.model.decoder, tokens.flatten()[live], positions, context, self.sources, self.caches
        )
        self.n_steps += 1
        return self.model.project(states).log_softmax(-1, dtype=torch.float32)

    def keep(self, sentences: Tensor) -> None:
        self.sources = [(keys[sentences], values[sentences]) for keys, values in self.sources]
        self.source_mask, self.is_ancestor = self.source_mask[sentences], self.is_ancestor[sentences]
        for cache in self.caches:
            cache.keep(sentences)
