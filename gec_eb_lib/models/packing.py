"""Batches without padding, and decoder inputs without repeated prefixes.

B sentences, K sequences for each, T tokens, N nodes, D features. Every matrix product runs on the
N distinct tokens (the nodes) alone. Only attention needs the padded grid, so it spreads the nodes
over the grid and gathers them back.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gec_eb_lib.runtime.hardware import Hardware


class Move(torch.autograd.Function):
    """rows[index], where each row's gradient is known to come from the one place `back`, or none.

    index_select's own backward pass clears its result and then adds to it, on a GPU atomically.
    """

    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor, back: Tensor, is_used: Tensor | None) -> Tensor:
        ctx.save_for_backward(back, is_used)
        return rows.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:  # type: ignore[override]
        back, is_used = ctx.saved_tensors
        moved = gradient.index_select(0, back)
        return moved if is_used is None else moved * is_used[:, None], None, None, None


@dataclass(frozen=True)
class Layout:
    node_at: Tensor  # (B, K, T): the node in each cell; cells past a sequence's end hold any node
    cell_of: Tensor  # (N,): each node's first cell in the flattened grid
    is_first: Tensor | None = None  # (B * K * T,): True in those cells; only gradients need it

    def spread(self, nodes: Tensor, as_keys: bool = False) -> Tensor:
        """(N, D) -> (B, K, T, D). A query counts in its first cell alone, a key in all K sequences."""
        cells = self.node_at.flatten()
        if self.is_first is None or (as_keys and self.node_at.shape[1] > 1):
            return nodes.index_select(0, cells).unflatten(0, self.node_at.shape)
        return Move.apply(nodes, cells, self.cell_of, None).unflatten(0, self.node_at.shape)

    def gather(self, grid: Tensor) -> Tensor:
        """(B * K * T, D) -> (N, D)"""
        if self.is_first is None:
            return grid.index_select(0, self.cell_of)
        return Move.apply(grid, self.cell_of, self.node_at.flatten(), self.is_first)


@dataclass(frozen=True)
class Packed:
    layout: Layout
    tokens: Tensor  # (N,)
    positions: Tensor  # (N,); -1 for a masked pad
    grid_positions: Tensor  # (B * K, T); a masked pad repeats the position before it
    is_key: Tensor  # (B * K, T): True where attention may look
    is_token: Tensor  # (B, K, T): False past the end


def to_grid(sequences: Sequence[Sequence[int]]) -> np.ndarray:
    """(len(sequences), T), with -1 past each sequence's end."""
    lengths = np.array([len(sequence) for sequence in sequences])
    grid = np.full((len(sequences), lengths.max()), -1)
    grid[np.arange(lengths.max()) < lengths[:, None]] = np.fromiter(chain.from_iterable(sequences), np.int64)
    return grid


def pack(grid: np.ndarray, hardware: Hardware, masked_pad: int | None = None) -> Packed:
    """Makes one node of all the cells of a sentence that end the same prefix. `grid` is (B, K, T).

    A causal decoder gives such cells the same state, so this is a prefix tree. `masked_pad` is hidden
    from attention and takes up no position; not so in the first cell, since T5 starts with its pad.
    """
    n_sequences, n_tokens = grid.shape[1:]
    is_token = grid >= 0
    same_prefix = np.logical_and.accumulate(grid[:, :, None] == grid[:, None], axis=-1)  # (B, K, K, T)
    owner = same_prefix.argmax(axis=2)  # (B, K, T): the first sequence with this prefix
    is_node = is_token & (owner == np.arange(n_sequences)[:, None])
    node_at = np.take_along_axis(is_node.cumsum().reshape(grid.shape) - 1, owner, axis=1)

    is_key = is_token.copy()
    is_key[..., 1:] &= grid[..., 1:] != masked_pad
    positions = is_key.cumsum(axis=-1) - 1
    put = hardware.put
    return Packed(
        Layout(put(node_at), put(np.flatnonzero(is_node)), put(is_node.flatten())),
        tokens=put(grid[is_node]),
        positions=put(np.where(is_key, positions, -1)[is_node]),
        grid_positions=put(positions.reshape(-1, n_tokens)),
        is_key=put(is_key.reshape(-1, n_tokens)),
        is_token=put(is_token),
    )
