"""fairseq's Transformer with a shared BPE vocabulary, in a folder that stock fairseq also reads."""

import argparse
import io
import pickle
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import sentencepiece
import torch
from fairseq.data import Dictionary
from fairseq.models import ARCH_CONFIG_REGISTRY
from fairseq.models.transformer import TransformerModel
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.errors import GecError
from gec_eb_lib.hardware import Hardware
from gec_eb_lib.models.layers import Dropout, Stack, fairseq_style_layer
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.sizes import SHAPES
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.settings import ModelSettings

CHECKPOINT, BPE = "checkpoint.pt", "sentencepiece.model"
DICTIONARIES = ("dict.source.txt", "dict.target.txt")
MAX_POSITIONS = 1024


class FairseqVocabulary(Vocabulary):
    def __init__(self, bpe: bytes, dictionary: Any) -> None:
        super().__init__(pad=dictionary.pad(), start=dictionary.eos(), end=dictionary.eos())
        self.bpe = sentencepiece.SentencePieceProcessor(model_proto=bpe)
        self.dictionary = dictionary

    def spell(self, word: str, is_first: bool) -> Ids:
        return tuple(self.dictionary.index(piece) for piece in self.bpe.encode(word, out_type=str))

    def join(self, ids: Sequence[int]) -> str:
        return "".join(self.pieces(ids)).replace("\u2581", " ")

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self.dictionary[i] for i in ids]

    def save(self, folder: Path) -> None:
        (folder / BPE).write_bytes(self.bpe.serialized_model_proto())
        for name in DICTIONARIES:
            self.dictionary.save(str(folder / name))


class FairseqTransformer(Model):
    module: Any
    keeps_best_finished = False

    def __init__(self, options: dict[str, Any], vocabulary: FairseqVocabulary, hardware: Hardware) -> None:
        arguments = argparse.Namespace(**options)
        ARCH_CONFIG_REGISTRY["transformer"](arguments)
        task = SimpleNamespace(
            source_dictionary=vocabulary.dictionary, target_dictionary=vocabulary.dictionary
        )
        super().__init__(TransformerModel.build_model(arguments, task), vocabulary, hardware)
        self.options = options
        self.encoder, self.decoder = self._stack(self.module.encoder), self._stack(self.module.decoder)
        self.max_length = min(*self.module.max_positions(), MAX_POSITIONS)

    def project(self, states: Tensor) -> Tensor:
        return self.module.decoder.output_projection(states)

    def dropout_at(self, rate: float) -> Dropout:
        return Dropout(rate)

    def save(self, folder: Path) -> None:
        """Plain values and tensors alone, so that it loads without unrestricted pickle."""
        folder.mkdir(parents=True, exist_ok=True)
        task = {"_name": "translation", "data": ".", "source_lang": "source", "target_lang": "target"}
        history = {"criterion_name": "", "optimizer_name": "", "lr_scheduler_state": {}, "num_updates": 0}
        checkpoint = {
            "model": self.module.state_dict(),
            "cfg": {"model": {**self.options, "_name": "transformer"}, "task": task},
            "optimizer_history": [history],
            "extra_state": {"train_iterator": None},
        }
        torch.save(checkpoint, folder / CHECKPOINT)
        self.vocabulary.save(folder)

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


def load(name: str, hardware: Hardware) -> Model:
    folder = Path(name)
    for needed in (CHECKPOINT, DICTIONARIES[1], BPE):
        if not (folder / needed).is_file():
            raise GecError(f"{folder / needed} is missing: a fairseq model is a folder that holds it")
    try:
        with torch.serialization.safe_globals([argparse.Namespace]):  # fairseq-train stores its options so
            checkpoint = torch.load(folder / CHECKPOINT, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        cause = "it is damaged, or holds objects other than tensors and options, which could run code"
        raise GecError(f"{folder / CHECKPOINT} was not loaded: {cause}") from error
    dictionary = Dictionary.load(str(folder / DICTIONARIES[1]))
    n_rows = len(checkpoint["model"]["decoder.embed_tokens.weight"])
    if n_rows != len(dictionary):
        raise GecError(
            f"{folder / CHECKPOINT} has {n_rows} embedding rows, "
            f"but {folder / DICTIONARIES[1]} makes {len(dictionary)} symbols"
        )
    options = checkpoint["cfg"]["model"]
    options = vars(options) if isinstance(options, argparse.Namespace) else options
    model = FairseqTransformer(options, FairseqVocabulary((folder / BPE).read_bytes(), dictionary), hardware)
    model.module.load_state_dict(checkpoint["model"])
    return model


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
    return FairseqTransformer(options, _train_vocabulary(sentences, settings.vocabulary_size), hardware)


def _train_vocabulary(sentences: Iterable[str], size: int) -> FairseqVocabulary:
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=written,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=0.99999,
        normalization_rule_name="identity",  # a corrector must not change characters on its own
        bos_id=0,
        pad_id=1,
        eos_id=2,
        unk_id=3,
        minloglevel=2,
    )
    bpe, dictionary = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue()), Dictionary()
    for i in range(len(dictionary), bpe.get_piece_size()):
        dictionary.add_symbol(bpe.id_to_piece(i))
    return FairseqVocabulary(written.getvalue(), dictionary)
