"""Decodes one token at a time for beam search. B sentences, K beams, R live beams, V symbols."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.models.layers import Context, Dropout, KeysAndValues, run_stack
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.packing import Layout
from gec_eb_lib.models.vocabulary import Ids

GROWTH = 4  # steps that the caches make room for at a time


class Cache:
    """One layer's keys and values of every beam that a sentence has had: (B, H, slots, D / H) each.

    Attention reads all of it, unused slots masked: a slice would be copied for each product.
    """

    def __init__(self) -> None:
        self.stores: list[Tensor] = []

    def write(self, new: KeysAndValues, slots: slice, n_slots: int) -> KeysAndValues:
        if not self.stores:
            self.stores = [part[:, :, :0] for part in new]
        if n_more := n_slots - self.stores[0].shape[2]:
            spare = new[0].new_zeros(*new[0].shape[:2], n_more, new[0].shape[3])
            self.stores = [torch.cat([store, spare], dim=2) for store in self.stores]
        self.stores[0][:, :, slots], self.stores[1][:, :, slots] = new
        return self.stores[0], self.stores[1]


class Stepper:
    """A beam sees its ancestors' slots through a mask, so reordering beams never copies a cache."""

    def __init__(self, model: Model, sources: Sequence[Ids], beam: int, max_steps: int) -> None:
        self.model, self.beam, self.n_steps, self.n_used = model, beam, 0, 0
        with model.dropping(0.0):
            memory = model.encode(sources)
        self.sources = [(keys.contiguous(), values.contiguous()) for keys, values in memory.layers]
        self.source_mask = memory.mask
        self.caches = [Cache() for _ in model.decoder.layers]
        self.is_ancestor = memory.mask.new_zeros(len(sources), 1, 0, dtype=torch.bool)  # (B, K, slots)
        self.slot_positions = memory.mask.new_zeros(0, dtype=torch.long)
        bias = model.decoder.position_bias
        self.position_bias = bias(max_steps).to(model.hardware.dtype) if bias else None

    def step(self, tokens: Tensor, parents: Tensor, is_live: Tensor) -> Tensor:
        """Extends beam `parents[b, k]` by `tokens[b, k]`; returns the live ones' (R, V) log-probabilities."""
        (n_sentences, width), device = tokens.shape, tokens.device
        slots = slice(self.n_used, self.n_used + width)
        if slots.stop > len(self.slot_positions):
            self.is_ancestor = functional.pad(self.is_ancestor, (0, GROWTH * self.beam))
            self.slot_positions = functional.pad(self.slot_positions, (0, GROWTH * self.beam))
        self.is_ancestor = self.is_ancestor[torch.arange(n_sentences, device=device)[:, None], parents]
        self.is_ancestor[:, :, slots] = torch.eye(width, dtype=torch.bool, device=device)
        self.slot_positions[slots] = self.n_steps
        mask = self.model.additive(self.is_ancestor[:, None])
        if self.position_bias is not None:
            mask = mask + self.position_bias[:, self.n_steps, None, self.slot_positions]

        live = is_live.flatten().nonzero().squeeze(1)
        layout = Layout((is_live.flatten().cumsum(0) - 1).clamp(min=0).view(n_sentences, width, 1), live)
        context = Context(layout, mask, Dropout(), self.source_mask)
        writes = [
            partial(cache.write, slots=slots, n_slots=len(self.slot_positions)) for cache in self.caches
        ]
        positions = torch.full_like(live, self.n_steps)
        states = run_stack(
            self.model.decoder, tokens.flatten()[live], positions, context, self.sources, writes
        )
        self.n_steps, self.n_used = self.n_steps + 1, slots.stop
        return self.model.project(states).log_softmax(-1, dtype=torch.float32)

    def keep(self, sentences: Tensor) -> None:
        def kept(rows: Tensor) -> Tensor:
            return rows.index_select(0, sentences)

        self.sources = [(kept(keys), kept(values)) for keys, values in self.sources]
        self.source_mask, self.is_ancestor = kept(self.source_mask), kept(self.is_ancestor)
        for cache in self.caches:
            cache.stores = [kept(store) for store in cache.stores]
