"""Any decoder-only language model of transformers, through its own forward pass and cache.

The prompt and the source are a prefix with no loss. `encode` reads it once, and its keys and values then
stand where an encoder's states would. B sentences, K decoder inputs for each, T tokens, S prefix tokens,
R beams, H heads, D features of a head, N nodes, V symbols.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from os.path import commonprefix
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.models.backends.plain import HubModel
from gec_eb_lib.models.model import Memory
from gec_eb_lib.models.packing import Packed, to_grid
from gec_eb_lib.models.vocabulary import Ids


class KeysAndValues(transformers.DynamicCache):
    def update(self, keys: Tensor, values: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        # Under autocast, rotated keys are float32, and the cache would hold and copy both so.
        return super().update(keys.to(values.dtype), values, *args, **kwargs)


@dataclass(frozen=True)
class Prefix(Memory):
    """Padded on the left, so that each target follows at once. Its (B, S) mask is True at tokens."""

    tokens: Tensor  # (B, S)
    layers: Sequence[tuple[Tensor, Tensor]] = ()  # (B, H, S, D) keys and values, if they can be shared

    def cache(self, sentences: Tensor) -> KeysAndValues:
        cache = KeysAndValues()
        for number, (keys, values) in enumerate(self.layers):
            cache.update(keys.index_select(0, sentences), values.index_select(0, sentences), number)
        return cache


class LanguageBeams:
    """What a beam search steps through. A model that returns no cache reads each beam whole at each step."""

    def __init__(self, model: "LanguageModel", sources: Sequence[Ids], max_steps: int) -> None:
        with model.dropping(0.0):
            self.model, prefix = model, model.encode(sources)
        self.tokens, self.mask = prefix.tokens, prefix.mask  # (R, S + steps)
        everyone = torch.arange(len(sources), device=prefix.mask.device)
        self.cache = {"past_key_values": prefix.cache(everyone)} if prefix.layers else {}
        self.is_first = True

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        rows, self.is_first = sentences if self.is_first else parents, False
        self.tokens = torch.cat([self.tokens[rows], tokens[:, None]], dim=1)
        self.mask = functional.pad(self.mask[rows], (0, 1), value=True)
        for cache in self.cache.values():
            cache.reorder_cache(rows)
        with self.model.dropping(0.0):
            logits, self.cache = self.model.next_logits(self.tokens, self.mask, self.cache)
        return logits.log_softmax(-1, dtype=torch.float32), torch.arange(len(tokens), device=tokens.device)


class LanguageModel(HubModel):
    beams: type | None = LanguageBeams
    batch_scale = 2  # since a batch is measured with its prompts
    shares_prefix = False  # whether all the inputs of a sentence read one copy of its keys and values

    @property
    def max_length(self) -> int:
        """Source and output have the positions between them."""
        return super().max_length // 2

    @property
    def embeddings(self) -> Tensor:
        return self.module.get_input_embeddings().weight

    def encode(self, sources: Sequence[Ids]) -> Prefix:
        grid = self.hardware.put(to_grid(sources))
        mask, tokens = grid >= 0, grid.where(grid >= 0, self.vocabulary.pad)
        order = mask.byte().argsort(dim=1, stable=True)  # (B, S): it moves the pads to the left
        prefix = Prefix(mask.gather(1, order), tokens.gather(1, order))
        if not self.shares_prefix:
            return prefix
        # All the sentences open on the same prompt, which is read once.
        n_shared = min(len(commonprefix(list(sources))), min(map(len, sources)) - 1)  # type: ignore[type-var]
        cache, first = KeysAndValues(), grid.new_zeros(1)
        with self.hardware.autocast():
            if n_shared:
                self._forward(tokens[:1, :n_shared], mask[:1, :n_shared], first, past_key_values=cache)
                cache.batch_repeat_interleave(len(sources))
            self._forward(tokens[:, n_shared:], mask, first, past_key_values=cache)

        def moved(states: Tensor) -> Tensor:
            return states.gather(2, order[:, None, :, None].expand_as(states))

        layers = [(moved(layer.keys), moved(layer.values)) for layer in cache.layers]
        return Prefix(prefix.mask, prefix.tokens, layers)

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        """A masked pad is hidden from attention, and takes up no position."""
        assert isinstance(memory, Prefix)
        grid, cells = inputs.tokens[inputs.layout.node_at], inputs.layout.cell_of  # (B, K, T), (N,)
        sentences = torch.arange(len(grid), device=grid.device).repeat_interleave(grid.shape[1])
        grid, mask = grid.flatten(0, 1), torch.cat([memory.mask[sentences], inputs.is_key], dim=1)
        with self.hardware.autocast():
            if memory.layers:
                return self._forward(grid, mask, cells, past_key_values=memory.cache(sentences))[0]
            row, column = cells // grid.shape[1], memory.mask.shape[1] + cells % grid.shape[1]
            return self._whole(torch.cat([memory.tokens[sentences], grid], dim=1), mask, row, column)

    def next_logits(
        self, tokens: Tensor, mask: Tensor, cache: dict[str, Any]
    ) -> tuple[Tensor, dict[str, Any]]:
        """(R, V) after left-padded rows, and the cache under its keyword. `cache` lacks their last tokens."""
        rows = torch.arange(len(tokens), device=tokens.device)
        if not self.steps_by_cache:
            return self._whole(tokens, mask, rows, torch.full_like(rows, tokens.shape[1] - 1)), {}
        read = tokens[:, -1:] if cache else tokens
        logits, result = self._forward(read, mask, (rows + 1) * read.shape[1] - 1, use_cache=True, **cache)
        return logits, {
            name: value for name, value in result.items() if isinstance(value, transformers.Cache)
        }

    def choose_path(self) -> None:
        """Recurrent and convolutional layers have a state that beams can follow, but inputs cannot share."""
        super().choose_path()
        if self.steps_by_cache:
            expected, self.shares_prefix = self.trial_logits(), True
            self.shares_prefix = self.passes_trial(expected)

    def _whole(self, tokens: Tensor, mask: Tensor, row: Tensor, column: Tensor) -> Tensor:
        """The logits at these cells, with no cache. Pads on the left go to the right, where none is read."""
        n_pads, width = mask.byte().argmax(1), mask.shape[1]
        order = (torch.arange(width, device=mask.device) + n_pads[:, None]) % width
        cells = row * width + column - n_pads[row]
        return self._forward(tokens.gather(1, order), mask.gather(1, order), cells, use_cache=False)[0]

    def _forward(self, tokens: Tensor, mask: Tensor, cells: Tensor, **more: Any) -> tuple[Tensor, Any]:
        """The logits at these cells of the flattened `tokens`, and the model's whole result.

        `mask` also covers what the cache holds. The output table multiplies those cells alone.
        """
        if self._takes_positions:
            more["position_ids"] = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
        self._choose_attention()
        was_cut = []

        def cut(_: Any, read: tuple[Tensor, ...]) -> Tensor:
            was_cut.append(True)
            return read[0].flatten(0, 1).index_select(0, cells)[None]

        with self.module.get_output_embeddings().register_forward_pre_hook(cut):
            read = {"input_ids": tokens, "attention_mask": mask.long(), "use_cache": True}
            result = self._with_dropout()(**read | more)
        return result.logits[0] if was_cut else result.logits.flatten(0, 1)[cells], result

    def _choose_attention(self) -> None:
        """On a CPU, the fused kernel's backward pass is slower than plain products are."""
        if self._is_fused_on_cpu:
            self.module.config._attn_implementation = "eager" if torch.is_grad_enabled() else "sdpa"

    @cached_property
    def _is_fused_on_cpu(self) -> bool:
        can_switch = self.module._supports_attention_backend  # older models choose when they are built
        return (
            self.hardware.device.type == "cpu"
            and can_switch
            and self.module.config._attn_implementation == "sdpa"
        )

    @cached_property
    def _takes_positions(self) -> bool:
        return "position_ids" in signature(self.module.forward).parameters
