"""Models from transformers, and the fast path for T5 and BART."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import Tensor
from torch.nn import functional

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.locating import cached_config, check_architecture, require_download
from gec_eb_lib.models.backends.plain import PlainModel
from gec_eb_lib.models.backends.sizes import SHAPES
from gec_eb_lib.models.layers import Attention, Dropout, FeedForward, Layer, Stack, fairseq_style_layer
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.stacked import StackedModel
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings


class HubVocabulary(Vocabulary):
    def __init__(self, tokenizer: Any, config: Any) -> None:
        opening = tuple(tokenizer("").input_ids[:-1])
        super().__init__(
            pad=config.pad_token_id,
            start=config.decoder_start_token_id,
            end=config.eos_token_id,
            opening=opening,
        )
        self.tokenizer = tokenizer

    def spell(self, word: str, is_first: bool) -> Ids:
        # A writer's "</s>" is text, not the end symbol.
        text = word if is_first else " " + word
        ids = self.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        ).input_ids
        return tuple(self.tokenizer.unk_token_id if i in (self.pad, self.end) else i for i in ids)

    def join(self, ids: Sequence[int]) -> str:
        # Cleaning up would join "do n't" and glue punctuation to words.
        return self.tokenizer.decode(list(ids), clean_up_tokenization_spaces=False)

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(list(ids))

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)


class T5(StackedModel, PlainModel):
    beams = None

    def __init__(self, module: Any, vocabulary: Vocabulary, hardware: Hardware) -> None:
        super().__init__(module, vocabulary, hardware)
        self.encoder, self.decoder = self._stack(module.encoder), self._stack(module.decoder)

    def project(self, states: Tensor) -> Tensor:
        config = self.module.config
        is_scaled = getattr(config, "scale_decoder_outputs", False)  # mT5 never scales
        return self.module.lm_head(states * config.d_model**-0.5 if is_scaled else states)

    def dropout_at(self, rate: float) -> Dropout:
        return Dropout(rate, inner=rate, final=rate)

    @staticmethod
    def _stack(stack: Any) -> Stack:
        def attention(norm: Any, block: Any) -> Attention:
            return Attention(norm, block.q, block.k, block.v, block.o, block.n_heads, scale=1.0)

        def layer(parts: Any) -> Layer:
            dense, norm = parts[-1].DenseReluDense, parts[-1].layer_norm
            expand, gate = (dense.wi, None) if hasattr(dense, "wi") else (dense.wi_0, dense.wi_1)
            return Layer(
                attention(parts[0].layer_norm, parts[0].SelfAttention),
                attention(parts[1].layer_norm, parts[1].EncDecAttention) if len(parts) == 3 else None,
                FeedForward(norm, expand, dense.act, dense.wo, gate),
                pre_norm=True,
            )

        first = stack.block[0].layer[0].SelfAttention
        return Stack(
            embed=lambda tokens, positions: stack.embed_tokens(tokens),
            layers=[layer(block.layer) for block in stack.block],
            final_norm=stack.final_layer_norm,
            position_bias=lambda length: first.compute_bias(length, length)[0],
        )


class Bart(StackedModel, PlainModel):
    beams = None

    def __init__(self, module: Any, vocabulary: Vocabulary, hardware: Hardware) -> None:
        super().__init__(module, vocabulary, hardware)
        self.encoder, self.decoder = self._stack(module.model.encoder), self._stack(module.model.decoder)

    def project(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.module.lm_head.weight, self.module.final_logits_bias[0])

    def dropout_at(self, rate: float) -> Dropout:
        return Dropout(rate, inner=rate if self.module.config.attention_dropout else 0.0)

    @staticmethod
    def _stack(stack: Any) -> Stack:
        def embed(tokens: Tensor, positions: Tensor) -> Tensor:
            table = stack.embed_positions
            placed = functional.embedding(positions + table.offset, table.weight)
            return stack.layernorm_embedding(stack.embed_tokens(tokens) + placed)

        return Stack(embed, [fairseq_style_layer(layer, pre_norm=False) for layer in stack.layers])


FAMILIES = {"t5": T5, "mt5": T5, "bart": Bart}

# Flan-T5 has an output table of its own, which transformers rightly keeps, but warns of at every load.
logging.getLogger("transformers.modeling_utils").addFilter(
    lambda record: "so we will NOT tie them" not in record.getMessage()
)


def load(name: str, hardware: Hardware) -> Model:
    """What is on this machine is loaded without asking the hub, which may take long to answer."""
    transformers.logging.disable_progress_bar()
    is_folder = Path(name).expanduser().is_dir()
    try:
        if cached_config(name):
            with suppress(*() if is_folder else (OSError,)):  # a download may have been cut short
                return _load(str(Path(name).expanduser()) if is_folder else name, hardware, is_local=True)
        require_download(name)
        return _load(name, hardware, is_local=False)
    except GecError:
        raise
    except Exception as error:  # each of the parsers behind transformers has classes of its own
        raise GecError(f"cannot load the model {name}: {' '.join(str(error).split())[:300]}") from error


def _load(name: str, hardware: Hardware, is_local: bool) -> Model:
    where = {"local_files_only": is_local, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **where)
    check_architecture(name, config.to_dict())
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 2:  # transformers makes up an empty one
        raise OSError("its tokenizer's files are missing")
    _check_symbols(name, tokenizer, config)
    module, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
        name, dtype="float32", output_loading_info=True, **where
    )
    if missing := sorted(report["missing_keys"]):
        raise GecError(f"{name} is not a whole model: it lacks {len(missing)} weights, such as {missing[0]}")
    return FAMILIES.get(config.model_type, PlainModel)(module, HubVocabulary(tokenizer, config), hardware)


def _check_symbols(name: str, tokenizer: Any, config: Any) -> None:
    for key in ("pad_token_id", "eos_token_id", "decoder_start_token_id"):
        if not isinstance(getattr(config, key, None), int):
            raise GecError(f"{name}: its config.json must give one number as {key}")
    if tokenizer.vocab_size > config.vocab_size:
        raise GecError(
            f"{name} has {config.vocab_size} embedding rows, but its tokenizer {tokenizer.vocab_size} symbols"
        )
    if tokenizer("").input_ids[-1:] != [config.eos_token_id]:
        raise GecError(f"{name}: its tokenizer does not end a sentence with the model's eos_token_id")


def create(settings: ModelSettings, sentences: Iterable[str], hardware: Hardware) -> Model:
    """Random weights, and a BPE vocabulary trained on `sentences`."""
    transformers.logging.disable_progress_bar()
    tokenizer = _train_tokenizer(sentences, settings.vocabulary_size)
    shape = SHAPES[settings.size]
    shared = {"vocab_size": len(tokenizer), "d_model": shape.width, "pad_token_id": 0, "eos_token_id": 1}
    if settings.family == "t5":
        config = transformers.T5Config(
            num_layers=shape.n_layers,
            num_heads=shape.n_heads,
            d_kv=shape.width // shape.n_heads,
            d_ff=shape.hidden_width,
            decoder_start_token_id=0,
            **shared,
        )
    else:
        sides = {"layers": shape.n_layers, "attention_heads": shape.n_heads, "ffn_dim": shape.hidden_width}
        config = transformers.BartConfig(
            **{f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sides.items()},
            activation_function="relu",
            decoder_start_token_id=1,
            bos_token_id=None,
            forced_eos_token_id=None,
            **shared,
        )
    module = transformers.AutoModelForSeq2SeqLM.from_config(config)
    return FAMILIES[settings.family](module, HubVocabulary(tokenizer, config), hardware)


def _train_tokenizer(sentences: Iterable[str], size: int) -> Any:
    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    trainer = trainers.BpeTrainer(
        vocab_size=size, special_tokens=["<pad>", "</s>", "<unk>"], show_progress=False
    )
    tokenizer.train_from_iterator(sentences, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="$A </s>", special_tokens=[("</s>", 1)])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", eos_token="</s>", unk_token="<unk>"
    )
