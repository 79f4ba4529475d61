"""Reads what fairseq-train wrote, and refuses what would load but give wrong outputs."""

import argparse
import pickle
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from fairseq.models import ARCH_MODEL_REGISTRY
from fairseq.models.transformer import TransformerModel
from torch import Tensor

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.models.backends.bpe import read_bpe
from gec_eb_lib.models.backends.fairseq_vocabulary import FairseqVocabulary, read_dictionary, symbols_digest
from gec_eb_lib.models.backends.locating import FairseqFiles

SYMBOLS_KEY = "symbols_sha256"  # in the checkpoints that we write
SIDES = ("encoder", "decoder")
OF_A_SIDE = ("layers", "embed_dim", "ffn_embed_dim", "attention_heads", "normalize_before", "learned_pos")
# The options that shape the function computed. The others concern training, or name files that may be gone.
KEPT = (
    *(f"{side}_{option}" for side in SIDES for option in OF_A_SIDE),
    *("activation_fn", "layernorm_embedding", "no_scale_embedding", "no_decoder_final_norm"),
    *("share_all_embeddings", "share_decoder_input_output_embed"),
    *("max_source_positions", "max_target_positions"),
)
UNSUPPORTED = (
    *("adaptive_input", "adaptive_softmax_cutoff", "no_token_positional_embeddings", "merge_src_tgt_embed"),
    *("cross_self_attention", "no_cross_attention", "base_layers"),
    *("scale_attn", "scale_fc", "scale_heads", "scale_resids"),
)
MAX_FOREIGN_SHARE = 0.1  # of a dictionary's symbols that its BPE cannot give: tags, and fairseq's fillers
# Up to version 0.9, fairseq-train also stored its progress meters.
UNUSED_CLASSES = tuple(f"fairseq.meters.{kind}Meter" for kind in ("Average", "Time", "Stopwatch"))


class _Inert:
    """Takes the place of an object that is never read, so that none of its code runs."""

    def __setstate__(self, state: object) -> None:
        pass


@dataclass(frozen=True)
class Checkpoint:
    options: dict[str, Any]
    weights: dict[str, Tensor]
    vocabulary: FairseqVocabulary


def read_checkpoint(files: FairseqFiles) -> Checkpoint:
    stored = _unpickle(files.checkpoint)
    # Before fairseq 0.11, all options were in `args`.
    sections = stored.get("cfg") or {"model": stored.get("args"), "task": stored.get("args")}
    options, task = _flat(sections.get("model")), _flat(sections.get("task"))
    _check_architecture(files.checkpoint, options, stored["model"])
    dictionaries = []
    for side, language in zip(SIDES, ("source_lang", "target_lang"), strict=True):
        path = _dictionary_path(files, task.get(language))
        dictionaries.append(dictionary := read_dictionary(path))
        if (n_rows := len(stored["model"][f"{side}.embed_tokens.weight"])) != len(dictionary):
            raise GecError(
                f"{files.checkpoint} has {n_rows} embedding rows, but {path} makes {len(dictionary)} symbols"
            )
        if evidence := _against_order(dictionary, path, stored.get(SYMBOLS_KEY), task.get("data")):
            raise GecError(f"{path} is not in the order that {files.checkpoint} was trained with: {evidence}")
    source, target = dictionaries
    if source.symbols != target.symbols:
        if options.get("share_all_embeddings"):
            raise GecError(
                f"{files.checkpoint} has one embedding for both sides, but its dictionaries differ"
            )
        _join(stored["model"], source, target)
        message = (
            f"{files.checkpoint} has two dictionaries, which are joined into one of {len(target)} symbols"
        )
        warnings.warn(message, GecWarning, stacklevel=2)
    kept = {name: options[name] for name in KEPT if options.get(name) is not None}
    return Checkpoint(kept, stored["model"], _vocabulary(files, target))


def _unpickle(path: Path) -> dict[str, Any]:
    stand_ins: list[Any] = [(_Inert, name) for name in UNUSED_CLASSES]
    try:
        # fairseq-train stores its options in a Namespace.
        with torch.serialization.safe_globals([argparse.Namespace, *stand_ins]):
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # damage can raise anything
        found = isinstance(error, pickle.UnpicklingError) and re.search(r"GLOBAL (\S+)", str(error))
        cause = (
            f"it holds a {found[1]}, and loading such objects could run code" if found else "it is damaged"
        )
        raise GecError(f"{path} was not loaded: {cause}") from error
    if not isinstance(stored, dict) or "model" not in stored or not (stored.get("cfg") or stored.get("args")):
        raise GecError(f"{path} is no fairseq checkpoint: it lacks the weights or their options")
    return stored


def _flat(section: Any) -> dict[str, Any]:
    """fairseq-hydra-train nests each side's options."""
    options = dict(vars(section) if isinstance(section, argparse.Namespace) else section or {})
    for side in SIDES:
        if isinstance(options.get(side), dict):
            options |= {f"{side}_{name}": value for name, value in options[side].items()}
    return options


def _check_architecture(path: Path, options: dict[str, Any], weights: dict[str, Tensor]) -> None:
    name = options.get("arch") or options.get("_name")
    is_whole = all(f"{side}.embed_tokens.weight" in weights for side in SIDES)
    if ARCH_MODEL_REGISTRY.get(name) is not TransformerModel or not is_whole:
        raise GecError(f"{path} is a {name} model, but of fairseq's only the Transformer is supported")
    for option in UNSUPPORTED:
        if options.get(option):
            raise GecError(f"{path} was trained with --{option.replace('_', '-')}, which is not supported")


def _dictionary_path(files: FairseqFiles, language: str | None) -> Path:
    named = files.checkpoint.with_name(f"dict.{language}.txt")
    if named in files.dictionaries:
        return named
    if len({path.read_bytes() for path in files.dictionaries}) > 1:
        raise GecError(f"{named} is missing, and the other dictionaries there differ from each other")
    return files.dictionaries[0]


def _against_order(dictionary: Any, path: Path, digest: str | None, data: object) -> str:
    """fairseq's own checkpoints hold no symbols, so for those this goes by the best evidence left."""
    if digest:
        return "" if digest == symbols_digest(dictionary) else "the checkpoint records other symbols"
    original = Path(str(data), path.name)
    if original.is_absolute() and original.is_file() and not original.samefile(path):
        return (
            "" if read_dictionary(original).symbols == dictionary.symbols else f"it differs from {original}"
        )
    counts = [count for count in dictionary.count[dictionary.nspecial :] if count]
    if counts != sorted(counts, reverse=True):
        return "fairseq lists symbols by falling count. If the order is right nevertheless, make all counts 1"
    return ""


def _join(weights: dict[str, Tensor], source: Any, target: Any) -> None:
    """Adds the source's symbols to `target`, and moves the rows so that the old symbols keep their logits.

    A new symbol starts as unlikely as <s>, which is never a label.
    """
    n_old = len(target)
    for symbol in source.symbols:
        if symbol not in target:
            target.add_symbol(symbol, 0)
    rows = [i if i < source.nspecial else source.index(symbol) for i, symbol in enumerate(target.symbols)]
    weights["encoder.embed_tokens.weight"] = weights["encoder.embed_tokens.weight"][rows]
    rows = [*range(n_old), *[target.bos()] * (len(target) - n_old)]
    for name in {"decoder.embed_tokens.weight", "decoder.output_projection.weight", "decoder.embed_out"}:
        if name in weights:
            weights[name] = weights[name][rows]


def _vocabulary(files: FairseqFiles, dictionary: Any) -> FairseqVocabulary:
    bpe = read_bpe(files.bpe)
    symbols = [s for s in dictionary.symbols[dictionary.nspecial :] if not s.startswith("madeupword")]
    if len(foreign := bpe.foreign(symbols)) > MAX_FOREIGN_SHARE * len(symbols):
        if files.bpe:
            raise GecError(
                f"{files.bpe} is not the BPE of {files.checkpoint}: it cannot give {len(foreign)} of the "
                f"dictionary's {len(symbols)} symbols, such as {foreign[0]!r}"
            )
        raise GecError(
            f"{files.checkpoint} reads subwords such as {foreign[0]!r}, but no BPE lies beside it: "
            "copy its sentencepiece .model file there, or its subword-nmt codes as `bpecodes`"
        )
    return FairseqVocabulary(bpe, dictionary)
