"""A tree of prefixes for a GPU, whose fused attention wants a dense grid with a row for each sentence.

B sentences, R prefixes extended in a step, W of them at most for one sentence, H heads, V symbols.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.models.layers import Context, Dropout, KeysAndValues, run_stack
from gec_eb_lib.models.packing import Layout
from gec_eb_lib.models.stacked import StackedModel
from gec_eb_lib.models.vocabulary import Ids

GROWTH = 16  # slots that the caches make room for at a time
MIN_BUSY_SHARE = 0.7  # below it, finished sentences leave the batch; that copies the caches


class Cache:
    """One layer's keys and values of every prefix that a sentence has had: (B, H, slots, D / H) each.

    Attention reads all of it, unused slots masked: a slice would be copied for each product.
    """

    def __init__(self) -> None:
        self.stores: list[Tensor] = []

    def write(
        self, new: KeysAndValues, rows: Tensor, columns: Tensor, slots: Tensor, n_slots: int
    ) -> KeysAndValues:
        if not self.stores:
            self.stores = [part[:, :, :0] for part in new]
        if n_more := n_slots - self.stores[0].shape[2]:
            spare = new[0].new_zeros(*new[0].shape[:2], n_more, new[0].shape[3])
            self.stores = [torch.cat([store, spare], dim=2) for store in self.stores]
        for store, part in zip(self.stores, new, strict=True):
            store[rows, :, slots] = part[rows, :, columns]
        return self.stores[0], self.stores[1]


class GridTree:
    """One model's state. A prefix sees its ancestors' slots through a mask, so no cache is ever reordered."""

    def __init__(self, model: StackedModel, sources: Sequence[Ids], max_steps: int) -> None:
        with model.dropping(0.0):
            memory = model.encode(sources)
        self.model, self.source_mask = model, memory.mask
        self.sources = [(keys.contiguous(), values.contiguous()) for keys, values in memory.layers]
        self.caches = [Cache() for _ in model.decoder.layers]
        self.sentences = torch.arange(len(sources), device=memory.mask.device)  # (B,): still in the batch
        self.n_used = torch.zeros_like(self.sentences)
        self.is_ancestor = memory.mask.new_zeros(len(sources), 0, 0, dtype=torch.bool)  # (B, slots, slots)
        self.positions = self.sentences.new_zeros(len(sources), 0)  # (B, slots)
        bias = model.decoder.position_bias
        self.position_bias = bias(max_steps).to(model.hardware.dtype) if bias else None  # (H, T, T)

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        self._keep(sentences.unique_consecutive())
        rows = torch.searchsorted(self.sentences, sentences)
        nodes = torch.arange(len(rows), device=rows.device)
        columns = nodes - torch.searchsorted(rows, rows)
        slots = self.n_used[rows] + columns
        self.n_used += torch.bincount(rows, minlength=len(self.sentences))
        if int(slots.max()) >= self.positions.shape[1]:
            n_more = max(GROWTH, int(slots.max()) + 1 - self.positions.shape[1])
            self.is_ancestor = functional.pad(self.is_ancestor, (0, n_more, 0, n_more))
            self.positions = functional.pad(self.positions, (0, n_more))

        is_visible = self.is_ancestor[rows, parents]  # (R, slots)
        is_visible[nodes, slots] = True
        positions = is_visible.sum(1) - 1
        self.is_ancestor[rows, slots], self.positions[rows, slots] = is_visible, positions
        mask = self.model.additive(is_visible[:, None])
        if self.position_bias is not None:
            mask = mask + self.position_bias[:, positions[:, None], self.positions[rows]].transpose(0, 1)

        node_at = rows.new_zeros(len(self.sentences), int(columns.max()) + 1)  # (B, W)
        node_at[rows, columns] = nodes
        layout = Layout(node_at[..., None], rows * node_at.shape[1] + columns)
        context = Context(layout, mask[node_at].transpose(1, 2), Dropout(), self.source_mask)
        place = {"rows": rows, "columns": columns, "slots": slots, "n_slots": self.positions.shape[1]}
        writes = [partial(cache.write, **place) for cache in self.caches]  # type: ignore[arg-type]
        states = run_stack(self.model.decoder, tokens, positions, context, self.sources, writes)
        return self.model.project(states).log_softmax(-1, dtype=torch.float32), slots

    def _keep(self, busy: Tensor) -> None:
        if len(busy) >= MIN_BUSY_SHARE * len(self.sentences):
            return
        kept = partial(torch.index_select, dim=0, index=torch.searchsorted(self.sentences, busy))
        self.sources = [(kept(keys), kept(values)) for keys, values in self.sources]
        for cache in self.caches:
            cache.stores = [kept(store) for store in cache.stores]
        state = (self.sentences, self.n_used, self.source_mask, self.is_ancestor, self.positions)
        self.sentences, self.n_used, self.source_mask, self.is_ancestor, self.positions = map(kept, state)
