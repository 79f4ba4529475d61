"""The fast path: a Transformer whose back end lists its layers, which then run without padding or repeats.

B sentences, K decoder inputs for each, T tokens, N nodes, D features, H heads, V symbols.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from gec_eb_lib.models.layers import Context, Dropout, KeysAndValues, Stack, keys_and_values, run_stack
from gec_eb_lib.models.model import Memory, Model
from gec_eb_lib.models.packing import Packed, pack, to_grid
from gec_eb_lib.models.vocabulary import Ids


@dataclass(frozen=True)
class Projected(Memory):
    """Its mask is additive."""

    layers: Sequence[KeysAndValues]  # for each decoder layer


class StackedModel(Model):
    encoder: Stack
    decoder: Stack

    @abstractmethod
    def project(self, states: Tensor) -> Tensor:
        """(N, D) -> (N, V)"""

    @abstractmethod
    def dropout_at(self, rate: float) -> Dropout:
        """Where this family applies dropout."""

    @property
    def n_symbols(self) -> int:
        width = self.decoder.layers[-1].feed_forward.contract.out_features
        return self.project(torch.zeros(0, width, device=self.hardware.device)).shape[-1]

    def encode(self, sources: Sequence[Ids]) -> Projected:
        packed = pack(to_grid(sources)[:, None], self.hardware)
        mask = self.additive(packed.is_key[:, None, None])
        with self.hardware.autocast():
            context = Context(
                packed.layout,
                _with_position_bias(mask, self.encoder, packed),
                self.dropout_at(self.dropout_rate),
            )
            states = run_stack(self.encoder, packed.tokens, packed.positions, context).to(mask.dtype)
            attentions = [layer.cross_attention for layer in self.decoder.layers if layer.cross_attention]
            return Projected(
                mask, [keys_and_values(a, states, packed.layout, len(sources)) for a in attentions]
            )

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        assert isinstance(memory, Projected)
        n_tokens = inputs.is_key.shape[-1]
        is_earlier = inputs.is_key.new_ones(n_tokens, n_tokens).tril()
        mask = self.additive(inputs.is_key[:, None, None] & is_earlier)  # (B * K, 1, T, T)
        with self.hardware.autocast():
            mask = _with_position_bias(mask, self.decoder, inputs)
            context = Context(inputs.layout, mask, self.dropout_at(self.dropout_rate), memory.mask)
            return self.project(
                run_stack(self.decoder, inputs.tokens, inputs.positions, context, memory.layers)
            )


def _with_position_bias(mask: Tensor, stack: Stack, packed: Packed) -> Tensor:
    if stack.position_bias is None:
        return mask
    positions, n_tokens = packed.grid_positions, packed.grid_positions.shape[-1]
    table = stack.position_bias(n_tokens).flatten(1)  # (H, T * T)
    pairs = positions[:, :, None] * n_tokens + positions[:, None, :]  # (B * K, T, T)
    bias = table.index_select(1, pairs.flatten()).unflatten(1, pairs.shape).transpose(0, 1)
    return (mask + bias.to(mask.dtype)).contiguous()
