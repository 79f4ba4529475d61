"""Any encoder and decoder of transformers, through its own forward pass and cache.

B sentences, K decoder inputs for each, T tokens, R beams, S source tokens, D features, V symbols.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from gec_eb_lib.models.backends.adapters import Adapters
from gec_eb_lib.models.model import Memory, Model
from gec_eb_lib.models.packing import Packed, to_grid
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.runtime.hardware import Hardware

POSITION_KEYS = ("max_position_embeddings", "max_decoder_position_embeddings", "max_seq_len")
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 5e-2}  # of the logits' relative error


@dataclass(frozen=True)
class Encoded(Memory):
    """Its (B, S) mask is True at tokens."""

    states: Tensor  # (B, S, D)
    kind: type  # of the encoder's output, which some models take back in no other

    def rows(self, sentences: Tensor) -> dict[str, Any]:
        return {
            "encoder_outputs": self.kind(last_hidden_state=self.states[sentences]),
            "attention_mask": self.mask[sentences].long(),
        }


class CachedBeams:
    """What a beam search steps through. It holds the last step's cache alone."""

    def __init__(self, model: "PlainModel", sources: Sequence[Ids], max_steps: int) -> None:
        with model.dropping(0.0):
            self.model, self.encoded = model, model.encode(sources)
        self.cache: Any = None

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        assert isinstance(self.encoded, Encoded)
        if self.cache is not None:
            self.cache.reorder_cache(parents)
        step = {"decoder_input_ids": tokens[:, None], "past_key_values": self.cache, "use_cache": True}
        result = self.model.module(**self.encoded.rows(sentences), **step)
        self.cache, slots = result.past_key_values, torch.arange(len(tokens), device=tokens.device)
        return result.logits[:, -1].log_softmax(-1, dtype=torch.float32), slots


class HubModel(Model):
    """What encoder-decoder models and language models share."""

    module: Any

    def __init__(
        self, module: Any, vocabulary: Vocabulary, hardware: Hardware, adapters: Adapters | None = None
    ) -> None:
        super().__init__(module, vocabulary, hardware)
        self.adapters = adapters
        limits = (getattr(module.config.get_text_config(), key, None) for key in POSITION_KEYS)
        # T5's positions are relative, but it was trained on no more than 512.
        self.n_positions = next((limit for limit in limits if limit and limit > 0), 512)

    @property
    def n_symbols(self) -> int:
        return self.module.get_output_embeddings().weight.shape[0]

    def merge_adapters(self) -> None:
        if self.adapters:
            self.adapters.merge()
            self.adapters = None

    def save(self, folder: Path) -> None:
        # A hub model's own generation settings, such as a ban on repeated trigrams, would forbid copying.
        start = (
            {"decoder_start_token_id": self.vocabulary.start} if self.module.config.is_encoder_decoder else {}
        )
        self.module.generation_config = transformers.GenerationConfig(
            pad_token_id=self.vocabulary.pad,
            eos_token_id=self.vocabulary.end,
            suppress_tokens=[self.vocabulary.pad],
            max_length=self.n_positions,  # by default, generate() stops after 20 tokens
            **start,
        )
        (self.adapters.save if self.adapters else self.module.save_pretrained)(folder)
        self.vocabulary.save(folder)
        self.vocabulary.prompt.save(folder)

    def trial_pairs(self) -> tuple[list[Ids], list[Ids]]:
        """Sources and targets on which a faster path is held against the plain one, at loading."""
        symbols = [
            i for i in range(self.n_symbols)[-20:] if i not in (self.vocabulary.pad, self.vocabulary.end)
        ]
        return [tuple(symbols[:4]), (*symbols[:2], *symbols[4:14])], [
            tuple(symbols[-3:]),
            tuple(symbols[3:6]),
        ]

    @torch.no_grad()
    def trial_logits(self) -> Tensor:
        sources, targets = self.trial_pairs()
        return self.decode(self.encode(sources), self.decoder_inputs([[target] for target in targets]))

    def agrees(self, logits: Tensor, expected: Tensor) -> bool:
        """Up to rounding, and to a constant in each row."""
        ours, theirs = (each.float() - each.float().mean(-1, keepdim=True) for each in (logits, expected))
        return bool((ours - theirs).norm() <= TOLERANCES[self.hardware.dtype] * theirs.norm())

    def _with_dropout(self) -> Any:
        """At the stage's rate, and with no layer ever skipped."""
        for part in self.module.modules() if self.dropout_rate else ():
            if isinstance(part, torch.nn.Dropout):
                part.p = self.dropout_rate
            elif isinstance(getattr(part, "dropout", None), float) and part.dropout:
                part.dropout = self.dropout_rate
            elif isinstance(getattr(part, "attention_dropout", None), int | float):  # Llama has no other
                part.attention_dropout = self.dropout_rate
            if hasattr(part, "layerdrop"):
                part.layerdrop = 0.0
        is_dropping = self.dropout_rate > 0
        return self.module if self.module.training == is_dropping else self.module.train(is_dropping)


class PlainModel(HubModel):
    beams: type | None = CachedBeams

    @property
    def embeddings(self) -> Tensor:
        return self.module.get_decoder().get_input_embeddings().weight

    def encode(self, sources: Sequence[Ids]) -> Memory:
        grid = self.hardware.put(to_grid(sources))
        read = {"input_ids": grid.where(grid >= 0, self.vocabulary.pad), "attention_mask": (grid >= 0).long()}
        with self.hardware.autocast():
            output = self._with_dropout().get_encoder()(**read)
        return Encoded(grid >= 0, output[0], type(output))

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        """Every input is decoded whole. A masked pad is hidden from attention, but keeps its position."""
        assert isinstance(memory, Encoded)
        grid = inputs.tokens[inputs.layout.node_at]  # (B, K, T)
        sentences = torch.arange(len(grid), device=grid.device).repeat_interleave(grid.shape[1])
        read = {"decoder_input_ids": grid.flatten(0, 1), "decoder_attention_mask": inputs.is_key.long()}
        with self.hardware.autocast():
            logits = self._with_dropout()(**memory.rows(sentences), **read, use_cache=False).logits
        return inputs.layout.gather(logits.flatten(0, 1))
