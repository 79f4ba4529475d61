"""A tree of prefixes for a CPU, where attention reads just the keys that each prefix sees.

On a dense grid, most of a CPU's attention would go into padding and into other branches.
R prefixes extended in a step, L keys at most for one, N stored tokens, H heads, D features, V symbols.
"""

import warnings
from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.models.layers import Attention, KeysAndValues, feed_forward, residual
from gec_eb_lib.models.stacked import StackedModel
from gec_eb_lib.models.vocabulary import Ids


class Sight:
    """Which stored tokens each prefix attends to. All layers of a step share it."""

    def __init__(self, slots: Tensor, bias: Tensor, n_heads: int, n_stored: int) -> None:
        """`slots` is (R, L), ascending where the (R, H or 1, L) `bias` is not -inf."""
        bias = bias.float().expand(-1, n_heads, -1).flatten(0, 1)  # (R * H, L)
        is_seen = bias > -torch.inf
        self.cells = is_seen.flatten().nonzero().squeeze(1)
        self.columns = (slots[:, None] * n_heads + torch.arange(n_heads)[:, None]).flatten()[self.cells]
        self.row_starts = functional.pad(is_seen.sum(1).cumsum(0), (1, 0))
        self.logits = torch.full(bias.shape, -torch.inf)  # each layer overwrites the same cells
        parts = (self.row_starts, self.columns, bias.flatten()[self.cells], (len(bias), n_stored * n_heads))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # that torch's sparse layouts are in beta
            self.bias = torch.sparse_csr_tensor(*parts, check_invariants=False)

    def attend(self, attention: Attention, stored: KeysAndValues, nodes: Tensor) -> Tensor:
        """`stored` are (N, D) each, in float32, which the sparse kernels need."""
        queries = attention.query(nodes).float().view(len(self.logits), -1)  # (R * H, D / H)
        keys, values = (part.view(-1, queries.shape[1]) for part in stored)
        scale = attention.scale or queries.shape[1] ** -0.5
        with torch.autocast("cpu", enabled=False):
            logits = torch.sparse.sampled_addmm(self.bias, queries, keys.T, alpha=scale).values()
            self.logits.view(-1).index_copy_(0, self.cells, logits)
            weights = self.logits.softmax(-1).view(-1).index_select(0, self.cells)
            mixed = functional.embedding_bag(
                self.columns, values, self.row_starts[:-1], mode="sum", per_sample_weights=weights
            )
        return attention.output(mixed.view(len(nodes), -1))


class SparseTree:
    """One model's state. Each token's keys and values are written once, to a slot that never moves."""

    def __init__(self, model: StackedModel, sources: Sequence[Ids], max_steps: int) -> None:
        with model.dropping(0.0):
            memory = model.encode(sources)
        self.model, self.source_mask = model, memory.mask[:, 0]  # (B, 1, S)
        self.n_heads = model.decoder.layers[0].attention.n_heads
        self.sources = [(_stored(keys), _stored(values)) for keys, values in memory.layers]
        self.n_used, n_slots = 1, 2 * sum(map(len, sources))  # slot 0 is the empty prefix
        width = model.decoder.layers[0].attention.key.out_features
        self.caches = [(torch.empty(n_slots, width), torch.empty(n_slots, width)) for _ in memory.layers]
        self.lengths = torch.zeros(n_slots, dtype=torch.long)
        self.paths = torch.zeros(n_slots, max_steps, dtype=torch.long)  # a prefix's slots, its own last
        bias = model.decoder.position_bias
        self.position_bias = bias(max_steps) if bias else torch.zeros(1, max_steps, max_steps)  # (H, T, T)

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        slots, positions = self._new_slots(len(tokens)), self.lengths[parents]
        self.lengths[slots], self.paths[slots] = positions + 1, self.paths[parents]
        self.paths[slots, positions] = slots
        longest, n_source = int(positions.max()) + 1, self.source_mask.shape[-1]
        bias = self.position_bias[:, positions, :longest].transpose(0, 1)
        bias = bias.masked_fill(torch.arange(longest) > positions[:, None, None], -torch.inf)
        own = Sight(self.paths[slots, :longest], bias, self.n_heads, len(self.lengths))
        source_slots = sentences[:, None] * n_source + torch.arange(n_source)
        other = Sight(source_slots, self.source_mask[sentences], self.n_heads, len(self.sources[0][0]))

        def attend_to_self(attention: Attention, cache: KeysAndValues, nodes: Tensor) -> Tensor:
            for store, project in zip(cache, (attention.key, attention.value), strict=True):
                store[self.n_used - len(nodes) : self.n_used] = project(nodes)
            return own.attend(attention, cache, nodes)

        decoder = self.model.decoder
        nodes = decoder.embed(tokens, positions)
        for layer, cache, source in zip(decoder.layers, self.caches, self.sources, strict=True):
            first, cross, last = layer.attention, layer.cross_attention, layer.feed_forward
            assert cross
            nodes = residual(layer, nodes, first.norm, partial(attend_to_self, first, cache))
            nodes = residual(layer, nodes, cross.norm, partial(other.attend, cross, source))
            nodes = residual(layer, nodes, last.norm, partial(feed_forward, last, dropout=0.0))
        states = decoder.final_norm(nodes) if decoder.final_norm else nodes
        return self.model.project(states).log_softmax(-1, dtype=torch.float32), slots

    def _new_slots(self, n: int) -> Tensor:
        self.n_used += n
        if self.n_used > len(self.lengths):
            grown = partial(_grown, n_rows=self.n_used * 3 // 2)
            self.lengths, self.paths = grown(self.lengths), grown(self.paths)
            for i, (keys, values) in enumerate(self.caches):
                self.caches[i] = grown(keys), grown(values)
        return torch.arange(self.n_used - n, self.n_used)


def _stored(by_head: Tensor) -> Tensor:
    """(B, H, S, D / H) -> (B * S, D)"""
    return by_head.transpose(1, 2).flatten(2).flatten(0, 1).float().contiguous()


def _grown(table: Tensor, n_rows: int) -> Tensor:
    """The new rows are written before they are read."""
    larger = table.new_empty(n_rows, *table.shape[1:])
    larger[: len(table)] = table
    return larger
