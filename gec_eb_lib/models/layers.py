"""A Transformer's forward pass over packed nodes, on weights that a back end owns.

The back ends' own forward passes take neither packed tokens nor prefix trees, so each one lists its
modules in the records below. B sentences, K sequences for each, T tokens, S source tokens, N nodes,
H heads, D features.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from gec_eb_lib.models.packing import Layout

KeysAndValues = tuple[Tensor, Tensor]  # (rows, H, keys, D / H) each
# Not cuDNN's: it builds a plan for each new shape, and nearly every batch has one.
FUSED_KERNELS = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Attention:
    norm: nn.Module
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    output: nn.Linear
    n_heads: int
    scale: float | None = None  # None is the usual 1 / sqrt(D / H)


@dataclass(frozen=True)
class FeedForward:
    norm: nn.Module
    expand: nn.Linear
    activation: Callable[[Tensor], Tensor]
    contract: nn.Linear
    gate: nn.Linear | None = None


@dataclass(frozen=True)
class Layer:
    attention: Attention
    cross_attention: Attention | None
    feed_forward: FeedForward
    pre_norm: bool


@dataclass(frozen=True)
class Stack:
    """An encoder or a decoder."""

    embed: Callable[[Tensor, Tensor], Tensor]  # (N,) tokens and (N,) positions -> (N, D)
    layers: Sequence[Layer]
    final_norm: nn.Module | None = None
    position_bias: Callable[[int], Tensor] | None = None  # T -> (H, T, T)


@dataclass(frozen=True)
class Dropout:
    residual: float = 0.0  # also on embeddings
    inner: float = 0.0  # on attention weights and activations
    final: float = 0.0  # after a stack's last norm


@dataclass(frozen=True)
class Context:
    """What the layers of one pass share. Masks are added to the attention logits."""

    layout: Layout
    mask: Tensor  # (rows, H or 1, T or 1, keys)
    dropout: Dropout
    source_mask: Tensor | None = None  # (B, 1, 1, S)


def fairseq_style_layer(layer: Any, pre_norm: bool) -> Layer:
    """BART came from fairseq, and its layers still name their modules alike."""

    def attention(name: str) -> Attention:
        block, norm = getattr(layer, name), getattr(layer, f"{name}_layer_norm")
        return Attention(norm, block.q_proj, block.k_proj, block.v_proj, block.out_proj, block.num_heads)

    return Layer(
        attention("self_attn"),
        attention("encoder_attn") if hasattr(layer, "encoder_attn") else None,
        FeedForward(layer.final_layer_norm, layer.fc1, layer.activation_fn, layer.fc2),
        pre_norm,
    )


def drop(values: Tensor, rate: float) -> Tensor:
    """Dropout. On a CPU torch's own takes a fifth of an update, as it draws its numbers one by one."""
    if not rate or values.is_cuda:
        return functional.dropout(values, rate)
    bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw((values.numel() + 3) // 4)
    is_kept = bits.view(np.uint16)[: values.numel()] >= int(rate * (1 << 16))
    return values * torch.from_numpy(is_kept.view(np.uint8)).view(values.shape).to(values.dtype).div_(
        1 - rate
    )


def heads(grid: Tensor, n_rows: int, n_heads: int) -> Tensor:
    """(B, K, T, D) -> (rows, H, cells in a row, D / H)"""
    return grid.view(n_rows, -1, n_heads, grid.shape[-1] // n_heads).transpose(1, 2)


def keys_and_values(attention: Attention, nodes: Tensor, layout: Layout, n_rows: int) -> KeysAndValues:
    return (
        heads(layout.spread(attention.key(nodes), as_keys=True), n_rows, attention.n_heads),
        heads(layout.spread(attention.value(nodes), as_keys=True), n_rows, attention.n_heads),
    )


def attend(
    attention: Attention, nodes: Tensor, seen: KeysAndValues, mask: Tensor, context: Context
) -> Tensor:
    queries = heads(context.layout.spread(attention.query(nodes)), len(seen[0]), attention.n_heads)
    scale, dropout = attention.scale or queries.shape[-1] ** -0.5, context.dropout.inner
    if queries.is_cuda:
        with sdpa_kernel(FUSED_KERNELS):
            mixed = functional.scaled_dot_product_attention(queries, *seen, mask, dropout, scale=scale)
    else:  # on rows as short as sentences, the CPU's fused kernel is several times slower than this
        logits = queries @ seen[0].mT * scale + mask
        mixed = drop(logits.softmax(-1), dropout) @ seen[1]
    return attention.output(context.layout.gather(mixed.transpose(1, 2).flatten(2).flatten(0, 1)))


def feed_forward(block: FeedForward, nodes: Tensor, dropout: float) -> Tensor:
    hidden = block.activation(block.expand(nodes))
    if block.gate is not None:
        hidden = hidden * block.gate(nodes)
    return block.contract(drop(hidden, dropout))


def residual(
    layer: Layer, nodes: Tensor, norm: nn.Module, block: Callable[[Tensor], Tensor], dropout: float = 0.0
) -> Tensor:
    nodes = nodes + drop(block(norm(nodes) if layer.pre_norm else nodes), dropout)
    return nodes if layer.pre_norm else norm(nodes)


def run_layer(
    layer: Layer,
    nodes: Tensor,
    context: Context,
    source: KeysAndValues | None = None,
    remember: Callable[[KeysAndValues], KeysAndValues] | None = None,
) -> Tensor:
    """`remember` adds this step's keys and values to those of earlier steps, in beam search."""
    add = partial(residual, layer, dropout=context.dropout.residual)

    def attend_to_self(x: Tensor) -> Tensor:
        x = x.to(context.mask.dtype)  # or autocast would cast it for each of three products
        own = keys_and_values(layer.attention, x, context.layout, len(context.mask))
        return attend(layer.attention, x, remember(own) if remember else own, context.mask, context)

    nodes = add(nodes, layer.attention.norm, attend_to_self)
    if (cross := layer.cross_attention) and source and (mask := context.source_mask) is not None:
        # All K sequences of a sentence form one row of queries, so the source's keys are never copied.
        nodes = add(nodes, cross.norm, lambda x: attend(cross, x, source, mask, context))
    block = layer.feed_forward
    return add(nodes, block.norm, lambda x: feed_forward(block, x, context.dropout.inner))


def run_stack(
    stack: Stack,
    tokens: Tensor,
    positions: Tensor,
    context: Context,
    sources: Sequence[KeysAndValues] = (),
    caches: Sequence[Callable[[KeysAndValues], KeysAndValues]] = (),
) -> Tensor:
    nodes = drop(stack.embed(tokens, positions), context.dropout.residual)
    for i, layer in enumerate(stack.layers):
        nodes = run_layer(
            layer, nodes, context, sources[i] if sources else None, caches[i] if caches else None
        )
    if stack.final_norm is not None:
        nodes = drop(stack.final_norm(nodes), context.dropout.final)
    return nodes
