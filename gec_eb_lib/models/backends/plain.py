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

from gec_eb_lib.models.model import Memory, Model
from gec_eb_lib.models.packing import Packed, to_grid
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.runtime.hardware import Hardware


@dataclass(frozen=True)
class Encoded(Memory):
    """Its (B, S) mask is True at tokens."""

    states: Tensor  # (B, S, D)

    def rows(self, sentences: Tensor) -> dict[str, Any]:
        return {"encoder_outputs": (self.states[sentences],), "attention_mask": self.mask[sentences]}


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
        result = self.model.module.eval()(**self.encoded.rows(sentences), **step)
        self.cache, slots = result.past_key_values, torch.arange(len(tokens), device=tokens.device)
        return result.logits[:, -1].log_softmax(-1, dtype=torch.float32), slots


class PlainModel(Model):
    module: Any
    beams: type | None = CachedBeams

    def __init__(self, module: Any, vocabulary: Vocabulary, hardware: Hardware) -> None:
        super().__init__(module, vocabulary, hardware)
        # T5's positions are relative, but it was trained on no more than this.
        self.max_length = getattr(module.config, "max_position_embeddings", 512)

    @property
    def n_symbols(self) -> int:
        return self.module.get_output_embeddings().weight.shape[0]

    def encode(self, sources: Sequence[Ids]) -> Memory:
        grid = self.hardware.put(to_grid(sources))
        with self.hardware.autocast():
            encoder = self._with_dropout().get_encoder()
            states = encoder(input_ids=grid.where(grid >= 0, self.vocabulary.pad), attention_mask=grid >= 0)[
                0
            ]
        return Encoded(grid >= 0, states)

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        """Every input is decoded whole. A masked pad is hidden from attention, but keeps its position."""
        assert isinstance(memory, Encoded)
        grid = inputs.tokens[inputs.layout.node_at]  # (B, K, T)
        sentences = torch.arange(len(grid), device=grid.device).repeat_interleave(grid.shape[1])
        read = {"decoder_input_ids": grid.flatten(0, 1), "decoder_attention_mask": inputs.is_key}
        with self.hardware.autocast():
            logits = self._with_dropout()(**memory.rows(sentences), **read, use_cache=False).logits
        return inputs.layout.gather(logits.flatten(0, 1))

    def save(self, folder: Path) -> None:
        # A hub model's own generation settings, such as a ban on repeated trigrams, would forbid copying.
        self.module.generation_config = transformers.GenerationConfig(
            pad_token_id=self.vocabulary.pad,
            eos_token_id=self.vocabulary.end,
            decoder_start_token_id=self.vocabulary.start,
            suppress_tokens=[self.vocabulary.pad],
            max_length=self.max_length,  # by default, generate() stops after 20 tokens
        )
        self.module.save_pretrained(folder)
        self.vocabulary.save(folder)

    def _with_dropout(self) -> Any:
        """At the stage's rate, and with no layer ever skipped."""
        for part in self.module.modules() if self.dropout_rate else ():
            if isinstance(part, torch.nn.Dropout):
                part.p = self.dropout_rate
            elif isinstance(getattr(part, "dropout", None), float) and part.dropout:
                part.dropout = self.dropout_rate
            if hasattr(part, "layerdrop"):
                part.layerdrop = 0.0
        return self.module.train(self.dropout_rate > 0)
