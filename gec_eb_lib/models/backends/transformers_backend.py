"""Models from transformers: loading any, and making a T5 or a BART from scratch."""

import logging
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers

from gec_eb_lib.errors import GecError, naming
from gec_eb_lib.models.backends.adapters import Adapters, base_of, is_adapter, new_adapters, stored_adapters
from gec_eb_lib.models.backends.causal import LanguageModel
from gec_eb_lib.models.backends.fast_families import FAMILIES
from gec_eb_lib.models.backends.hub_vocabulary import HubVocabulary, LanguageVocabulary, train_tokenizer
from gec_eb_lib.models.backends.locating import auto_class, cached_config, require_download
from gec_eb_lib.models.backends.plain import PlainModel
from gec_eb_lib.models.backends.sizes import SHAPES
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.prompt import Prompt, own_prompt
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings

# Flan-T5 has an output table of its own, which transformers rightly keeps, but warns of at every load.
logging.getLogger("transformers.modeling_utils").addFilter(
    lambda record: "so we will NOT tie them" not in record.getMessage()
)


def load(name: str, hardware: Hardware, prompt: Prompt, lora_rank: int = 0) -> Model:
    """With a `lora_rank`, new adapters are all that it trains."""
    transformers.logging.disable_progress_bar()
    name = str(Path(name).expanduser()) if Path(name).expanduser().is_dir() else name
    adapters: Adapters | None
    try:
        if is_adapter(name):
            # Frozen weights take no small steps, so they need only the precision that they are multiplied in.
            module, tokenizer = _fetch(base := base_of(name), hardware.dtype)
            if Path(name, "tokenizer_config.json").is_file():
                tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            adapters, prompt = stored_adapters(module, name), prompt.over(own_prompt(base))
        else:
            module, tokenizer = _fetch(name, torch.float32)
            adapters = new_adapters(module, name, lora_rank) if lora_rank else None
        with naming(name):
            return _model(module, tokenizer, hardware, prompt, adapters)
    except GecError:
        raise
    except Exception as error:  # each of the parsers behind transformers has classes of its own
        raise GecError(f"cannot load the model {name}: {' '.join(str(error).split())[:300]}") from error


def _fetch(name: str, dtype: torch.dtype) -> tuple[Any, Any]:
    """What is on this machine is loaded without asking the hub, which may take long to answer."""
    if cached_config(name):
        try:
            return _read(name, dtype, is_local=True)
        except Exception as error:
            # Checking a model fetches its config.json alone, and a download may have been cut short.
            # Each kind of tokenizer has its own way to fail without its files.
            if isinstance(error, GecError) or Path(name).is_dir():
                raise
    require_download(name)
    return _read(name, dtype, is_local=False)


def _read(name: str, dtype: torch.dtype, is_local: bool) -> tuple[Any, Any]:
    where: dict[str, Any] = {"local_files_only": is_local, "trust_remote_code": False}
    config = transformers.AutoConfig.from_pretrained(name, **where)
    loader = getattr(transformers, auto_class(name, config.to_dict()))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
    if tokenizer.vocab_size <= len(tokenizer.all_special_ids) + 2:  # transformers makes up an empty one
        raise OSError("its tokenizer's files are missing")
    if tokenizer.vocab_size > (
        n_rows := getattr(config.get_text_config(decoder=True), "vocab_size", math.inf)
    ):
        raise GecError(
            f"{name} has {n_rows} embedding rows, but its tokenizer {tokenizer.vocab_size} symbols"
        )
    where["adapter_kwargs"] = {"local_files_only": is_local}  # with peft installed, it looks for one too
    module, report = loader.from_pretrained(name, dtype=dtype, output_loading_info=True, **where)
    if missing := sorted(report["missing_keys"]):
        raise GecError(f"{name} is not a whole model: it lacks {len(missing)} weights, such as {missing[0]}")
    return module, tokenizer


def _model(
    module: Any, tokenizer: Any, hardware: Hardware, prompt: Prompt, adapters: Adapters | None
) -> Model:
    is_causal = not module.config.is_encoder_decoder
    vocabulary = LanguageVocabulary(tokenizer) if is_causal else _vocabulary(module, tokenizer)
    vocabulary.set_prompt(prompt)
    exact = hardware if adapters else replace(hardware, dtype=torch.float32)  # for the trials
    model: Model
    if is_causal:
        model = LanguageModel(module, vocabulary, exact, adapters)
        model.choose_path()
    else:
        model = _fastest(PlainModel(module, vocabulary, exact, adapters))
    model.hardware = hardware
    return model


def _fastest(plain: PlainModel) -> PlainModel:
    """The fast path, unless the configuration has something that makes it give other logits."""
    if (family := FAMILIES.get(plain.module.config.model_type)) and not plain.adapters:
        with suppress(AttributeError, IndexError, RuntimeError):  # layers that it cannot list or run
            fast = family(plain.module, plain.vocabulary, plain.hardware)
            if plain.agrees(fast.trial_logits(), plain.trial_logits()):
                return fast
    plain.choose_path()
    return plain


def _vocabulary(module: Any, tokenizer: Any) -> HubVocabulary:
    pad, start, end = (
        getattr(module.config, f"{name}_token_id", None) for name in ("pad", "decoder_start", "eos")
    )
    end = tokenizer.eos_token_id if isinstance(end, list) and tokenizer.eos_token_id in end else end
    if start is None:
        with suppress(AttributeError, TypeError, ValueError):  # mBART starts with its labels' last symbol
            labels = torch.tensor([tokenizer("a").input_ids])
            start = int(module.prepare_decoder_input_ids_from_labels(labels)[0, 0])
    for name, symbol in {"pad": pad, "eos": end, "decoder_start": start}.items():
        if not isinstance(symbol, int):
            raise GecError(f"its config.json must give one number as {name}_token_id")
    if tokenizer.eos_token_id not in (None, end):
        raise GecError("its tokenizer does not end a sentence with the model's eos_token_id")
    return HubVocabulary(tokenizer, pad=pad, start=start, end=end)  # type: ignore[arg-type]


def create(settings: ModelSettings, sentences: Iterable[str], hardware: Hardware) -> Model:
    """Random weights, and a BPE vocabulary trained on `sentences`."""
    transformers.logging.disable_progress_bar()
    tokenizer = train_tokenizer(sentences, settings.vocabulary_size)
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
    return FAMILIES[settings.family](module, _vocabulary(module, tokenizer), hardware)
