"""The one interface that methods, training and search see: encode, decode, logits, save.

B sentences, K decoder inputs for each, T tokens, S source tokens, N nodes, V symbols.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gec_eb_lib.models.layers import Context, Dropout, KeysAndValues, Stack, keys_and_values, run_stack
from gec_eb_lib.models.packing import Packed, pack, to_grid
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.runtime.hardware import Hardware


@dataclass(frozen=True)
class Memory:
    """The encoded sources, already projected for each decoder layer."""

    layers: Sequence[KeysAndValues]
    mask: Tensor  # (B, 1, 1, S), additive


class Model(ABC):
    encoder: Stack
    decoder: Stack
    max_length: int  # of a source or an output, in subwords
    # When more hypotheses end in one step than the beam has room for, transformers keeps the best of
    # all, and fairseq those that ended first.
    keeps_best_finished: bool
    # For a model that is no Transformer: what a search steps through it with, and how many times as
    # many sentences it can decode at once.
    own_tree: type | None = None
    batch_scale = 1

    def __init__(self, module: nn.Module, vocabulary: Vocabulary, hardware: Hardware) -> None:
        self.module = module.to(hardware.device, torch.float32).eval()
        self.vocabulary, self.hardware = vocabulary, hardware
        self.dropout = Dropout()
        # A dense gradient for the few rows that a batch uses costs a CPU as much as a layer does.
        for table in module.modules():
            if isinstance(table, nn.Embedding):
                table.sparse = hardware.device.type == "cpu"

    @abstractmethod
    def project(self, states: Tensor) -> Tensor:
        """(N, D) -> (N, V)"""

    @abstractmethod
    def dropout_at(self, rate: float) -> Dropout:
        """Where this family applies dropout."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Writes the back end's own format, with the vocabulary."""

    @property
    def n_symbols(self) -> int:
        width = self.decoder.layers[-1].feed_forward.contract.out_features
        return self.project(torch.zeros(0, width, device=self.hardware.device)).shape[-1]

    @contextmanager
    def dropping(self, rate: float) -> Iterator[None]:
        before, self.dropout = self.dropout, self.dropout_at(rate)
        try:
            yield
        finally:
            self.dropout = before

    def encode(self, sources: Sequence[Ids]) -> Memory:
        packed = pack(to_grid(sources)[:, None], self.hardware)
        mask = self.additive(packed.is_key[:, None, None])
        with self.hardware.autocast():
            context = Context(packed.layout, _with_position_bias(mask, self.encoder, packed), self.dropout)
            states = run_stack(self.encoder, packed.tokens, packed.positions, context).to(mask.dtype)
            attentions = [layer.cross_attention for layer in self.decoder.layers if layer.cross_attention]
            return Memory([keys_and_values(a, states, packed.layout, len(sources)) for a in attentions], mask)

    def decoder_inputs(self, sequences: Sequence[Sequence[Ids]], mask_pads: bool = True) -> Packed:
        """Shifts right and packs B lists of K sequences; those of one sentence are equally long."""
        grid = to_grid([sequence for row in sequences for sequence in row])
        shifted = np.where(grid >= 0, np.roll(grid, 1, axis=-1), -1)
        shifted[:, 0] = self.vocabulary.start
        masked_pad = self.vocabulary.pad if mask_pads else None
        return pack(shifted.reshape(len(sequences), -1, grid.shape[-1]), self.hardware, masked_pad)

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        """The (N, V) logits of the token after each node."""
        n_tokens = inputs.is_key.shape[-1]
        is_earlier = inputs.is_key.new_ones(n_tokens, n_tokens).tril()
        mask = self.additive(inputs.is_key[:, None, None] & is_earlier)  # (B * K, 1, T, T)
        with self.hardware.autocast():
            mask = _with_position_bias(mask, self.decoder, inputs)
            context = Context(inputs.layout, mask, self.dropout, memory.mask)
            return self.project(
                run_stack(self.decoder, inputs.tokens, inputs.positions, context, memory.layers)
            )

    def additive(self, is_visible: Tensor) -> Tensor:
        return torch.zeros_like(is_visible, dtype=self.hardware.dtype).masked_fill_(~is_visible, -torch.inf)


def _with_position_bias(mask: Tensor, stack: Stack, packed: Packed) -> Tensor:
    if stack.position_bias is None:
        return mask
    positions, n_tokens = packed.grid_positions, packed.grid_positions.shape[-1]
    table = stack.position_bias(n_tokens).flatten(1)  # (H, T * T)
    pairs = positions[:, :, None] * n_tokens + positions[:, None, :]  # (B * K, T, T)
    bias = table.index_select(1, pairs.flatten()).unflatten(1, pairs.shape).transpose(0, 1)
    return (mask + bias.to(mask.dtype)).contiguous()
