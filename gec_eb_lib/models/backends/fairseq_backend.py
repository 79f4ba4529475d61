"""fairseq's Transformer with a shared BPE vocabulary, in a folder that stock fairseq also reads."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from fairseq.models import ARCH_CONFIG_REGISTRY
from fairseq.models.transformer import TransformerModel
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.fairseq_checkpoint import SYMBOLS_KEY, read_checkpoint
from gec_eb_lib.models.backends.fairseq_vocabulary import FairseqVocabulary, symbols_digest, train_vocabulary
from gec_eb_lib.models.backends.locating import CHECKPOINT, fairseq_files
from gec_eb_lib.models.backends.sizes import SHAPES
from gec_eb_lib.models.layers import Dropout, Stack, fairseq_style_layer
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.prompt import Prompt
from gec_eb_lib.models.stacked import StackedModel
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings

MAX_POSITIONS = 1024


class FairseqTransformer(StackedModel):
    module: Any
    vocabulary: FairseqVocabulary
    keeps_best_finished = False

    def __init__(
        self,
        options: dict[str, Any],
        vocabulary: FairseqVocabulary,
        hardware: Hardware,
        weights: dict[str, Tensor] | None = None,
    ) -> None:
        arguments = argparse.Namespace(**options)
        ARCH_CONFIG_REGISTRY["transformer"](arguments)
        task = SimpleNamespace(
            source_dictionary=vocabulary.dictionary, target_dictionary=vocabulary.dictionary
        )
        module = TransformerModel.build_model(arguments, task)
        if weights:  # before the stacks are listed, since loading an old checkpoint drops a norm
            module.load_state_dict(weights)
        super().__init__(module, vocabulary, hardware)
        self.options, self.dictionary = options, vocabulary.dictionary
        self.encoder, self.decoder = self._stack(self.module.encoder), self._stack(self.module.decoder)
        self.n_positions = min(*self.module.max_positions(), MAX_POSITIONS)

    def project(self, states: Tensor) -> Tensor:
        return self.module.decoder.output_projection(states)

    def dropout_at(self, rate: float) -> Dropout:
        return Dropout(rate)

    def save(self, folder: Path) -> None:
        """Plain values and tensors alone, so that it loads without unrestricted pickle."""
        folder.mkdir(parents=True, exist_ok=True)
        task = {"_name": "translation", "data": ".", "source_lang": "source", "target_lang": "target"}
        history = {"criterion_name": "", "optimizer_name": "", "lr_scheduler_state": {}, "num_updates": 0}
        for name, buffer in self.module.named_buffers():
            if name.endswith("_float_tensor"):  # fairseq leaves it unset, so equal models would differ
                buffer.zero_()
        checkpoint = {
            "model": self.module.state_dict(),
            "cfg": {"model": {**self.options, "_name": "transformer"}, "task": task},
            "optimizer_history": [history],
            "extra_state": {"train_iterator": None},
            SYMBOLS_KEY: symbols_digest(self.dictionary),
        }
        with (folder / CHECKPOINT).open("wb") as stream:  # so that a full disk is reported as one
            torch.save(checkpoint, stream)
        self.vocabulary.save(folder)
        self.vocabulary.prompt.save(folder)

    def _stack(self, stack: Any) -> Stack:
        table = stack.embed_positions
        sinusoids = table.weights.to(self.hardware.device) if hasattr(table, "weights") else None

        def embed(tokens: Tensor, positions: Tensor) -> Tensor:
            # Positions count from the row after the pad's, so a masked pad's -1 finds a row of zeros.
            rows = table.weight if sinusoids is None else sinusoids
            placed = functional.embedding(positions + table.padding_idx + 1, rows, table.padding_idx)
            embedded = stack.embed_scale * stack.embed_tokens(tokens) + placed
            return stack.layernorm_embedding(embedded) if stack.layernorm_embedding else embedded

        layers = [fairseq_style_layer(layer, layer.normalize_before) for layer in stack.layers]
        return Stack(embed, layers, stack.layer_norm)


def load(name: str, hardware: Hardware, prompt: Prompt) -> Model:
    files = fairseq_files(name)
    checkpoint = read_checkpoint(files)
    checkpoint.vocabulary.set_prompt(prompt)
    try:
        return FairseqTransformer(checkpoint.options, checkpoint.vocabulary, hardware, checkpoint.weights)
    except RuntimeError as error:
        if "state_dict" not in str(error):
            raise
        cause = str(error).splitlines()[1].strip()[:200]
        raise GecError(f"{files.checkpoint} is not fairseq's plain Transformer. {cause}") from error


def create(settings: ModelSettings, sentences: Iterable[str], hardware: Hardware) -> Model:
    """Random weights, untied as in the authors' release, and a BPE vocabulary trained on `sentences`."""
    shape = SHAPES[settings.size]
    sides = {
        "layers": shape.n_layers,
        "embed_dim": shape.width,
        "attention_heads": shape.n_heads,
        "ffn_embed_dim": shape.hidden_width,
    }
    options = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sides.items()}
    options.update(max_source_positions=MAX_POSITIONS, max_target_positions=MAX_POSITIONS)
    return FairseqTransformer(options, train_vocabulary(sentences, settings.vocabulary_size), hardware)
