"""Any encoder and decoder of transformers, through its own forward pass and cache.

B sentences, K decoder inputs for each, T tokens, R beams, S source tokens, D features, V symbols.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from gec_eb_lib.errors import GecError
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

    tokens: Tensor  # (B, S); FSMT masks its decoder only if it is given them again
    states: Tensor  # (B, S, D)
    kind: type  # of the encoder's output, which some models take back in no other

    def rows(self, sentences: Tensor) -> dict[str, Any]:
        return {
            "input_ids": self.tokens[sentences],
            "encoder_outputs": self.kind(last_hidden_state=self.states[sentences]),
            "attention_mask": self.mask[sentences].long(),
        }


class CachedBeams:
    """What a beam search steps through. It holds the last step's cache alone."""

    def __init__(self, model: "PlainModel", sources: Sequence[Ids], max_steps: int) -> None:
        with model.dropping(0.0):
            self.model, self.encoded = model, model.encode(sources)
        self.cache: Any = None
        self.tokens: Tensor | None = None  # (R, steps)

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        assert isinstance(self.encoded, Encoded)
        read, uses_cache = tokens[:, None], self.model.steps_by_cache
        self.tokens = read if self.tokens is None else torch.cat([self.tokens[parents], read], dim=1)
        if self.cache is not None:
            self.cache.reorder_cache(parents)
        step = {"decoder_input_ids": read if uses_cache else self.tokens, "past_key_values": self.cache}
        result = self.model.module(**self.encoded.rows(sentences), **step, use_cache=uses_cache)
        self.cache = result.past_key_values if uses_cache else None
        slots = torch.arange(len(tokens), device=tokens.device)
        return result.logits[:, -1].log_softmax(-1, dtype=torch.float32), slots


class HubModel(Model):
    """What encoder-decoder models and language models share."""

    module: Any
    steps_by_cache = False  # else a search reads each beam whole at each step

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

    @torch.no_grad()
    def choose_path(self) -> None:
        """Uses the model's cache if that gives what reading each text whole does."""
        (sources, targets), expected = self.trial_pairs(), self.trial_logits()
        longer = self.decode(self.encode(sources), self.decoder_inputs([[target * 2] for target in targets]))
        is_exact = self.hardware.dtype == torch.float32  # rounding must not get a model refused
        if is_exact and not self.agrees(longer[: len(targets[0])], expected[: len(targets[0])]):
            raise GecError(f"this {self.module.config.model_type} model reads ahead, so it cannot write text")
        self.steps_by_cache = True
        self.steps_by_cache = self.passes_trial(expected)

    @torch.no_grad()
    def passes_trial(self, expected: Tensor) -> bool:
        """Whether it gives these `trial_logits`, at once and by beams that change places at each step."""
        assert self.beams
        sources, targets = self.trial_pairs()
        inputs = self.hardware.put(to_grid([(self.vocabulary.start, *target[:-1]) for target in targets]))
        order = torch.arange(len(sources), device=inputs.device)
        swap, last = order.flip(0), expected.unflatten(0, inputs.shape)[:, -1]
        with suppress(Exception), self.hardware.autocast():  # whatever a model raises for a cache not its own
            beams = self.beams(self, sources, inputs.shape[1])
            for step in range(inputs.shape[1]):
                order = order[swap] if step else order
                log_probs, _ = beams.extend(order, swap, inputs[order, step])
            return (
                bool(beams.cache)
                and self.agrees(log_probs, last[order])
                and self.agrees(self.trial_logits(), expected)
            )
        return False

    def trial_pairs(self) -> tuple[list[Ids], list[Ids]]:
        """Sources and targets on which a faster path is held against the plain one, at loading."""
        # From the middle of the table, whose last rows may never have been trained.
        middle = ((self.n_symbols // 3 + i) % self.n_symbols for i in range(20))
        ids = tuple(i for i in middle if i not in (self.vocabulary.pad, self.vocabulary.end))
        return [ids[:4], ids[:2] + ids[4:14]], [ids[-3:], ids[3:6]]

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
        return Encoded(grid >= 0, read["input_ids"], output[0], type(output))

    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        """Every input is decoded whole. A masked pad is hidden from attention, but keeps its position."""
        assert isinstance(memory, Encoded)
        grid = inputs.tokens[inputs.layout.node_at]  # (B, K, T)
        sentences = torch.arange(len(grid), device=grid.device).repeat_interleave(grid.shape[1])
        read = {"decoder_input_ids": grid.flatten(0, 1), "decoder_attention_mask": inputs.is_key.long()}
        with self.hardware.autocast():
            logits = self._with_dropout()(**memory.rows(sentences), **read, use_cache=False).logits
        return inputs.layout.gather(logits.flatten(0, 1))
