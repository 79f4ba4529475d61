"""What a model's name stands for: a fairseq checkpoint, a transformers folder or a hub model. No torch."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.adapters import base_of, is_adapter, require_peft

FAST_FAMILIES = ("t5", "mt5", "bart")
CHECKPOINT = "checkpoint.pt"
PREFERRED_CHECKPOINTS = (CHECKPOINT, "model.pt", "checkpoint_best.pt", "checkpoint_last.pt")


@dataclass(frozen=True)
class FairseqFiles:
    checkpoint: Path
    dictionaries: tuple[Path, ...]
    bpe: Path | None


def backend_of(name: str | Path) -> str:
    path = Path(name).expanduser()
    if path.is_dir():
        return "fairseq" if any(path.glob("*.pt")) and not any(path.glob("*config.json")) else "transformers"
    if path.suffix == ".pt":
        return "fairseq"
    if path.exists():
        raise GecError(f"{path} is no model: name a transformers model's folder, or a fairseq .pt file")
    return "transformers"


def model_files(name: str) -> list[Path]:
    """The files whose content is the model; none for a hub name."""
    if backend_of(name) == "transformers":
        own = [path for path in sorted(Path(name).expanduser().glob("[!.]*")) if path.is_file()]
        return own + (model_files(base_of(name)) if is_adapter(name) else [])
    files = fairseq_files(name)
    return [files.checkpoint, *files.dictionaries, *filter(None, [files.bpe])]


def fairseq_files(name: str | Path) -> FairseqFiles:
    """A checkpoint, or a folder's best one, with the dictionaries and the BPE that lie beside it."""
    path = Path(name).expanduser()
    if not path.exists():
        raise GecError(f"{path}: no such file or folder")
    checkpoint = _checkpoint_in(path) if path.is_dir() else path
    folder = checkpoint.parent
    bpes = [file for file in sorted(folder.glob("[!.]*")) if file.is_file() and _is_bpe(file)]
    dictionaries = tuple(file for file in sorted(folder.glob("dict.*txt")) if file not in bpes)
    if not dictionaries:
        raise GecError(
            f"{checkpoint} has no dictionary beside it: "
            "copy the dict.*.txt files there from the folder that fairseq-preprocess wrote"
        )
    if len(bpes) > 1:
        raise GecError(f"{folder} holds several BPE files, {_listed(bpes)}: keep only the model's own there")
    return FairseqFiles(checkpoint, dictionaries, bpes[0] if bpes else None)


def cached_config(name: str) -> Path | None:
    """A transformers model's config.json, if it is on this machine."""
    from huggingface_hub import try_to_load_from_cache

    if (folder := Path(name).expanduser()).is_dir():
        return folder / "config.json" if (folder / "config.json").is_file() else None
    try:
        found = try_to_load_from_cache(name, "config.json")
    except ValueError:  # no hub name
        return None
    return Path(found) if isinstance(found, str) else None


def require_model(name: str) -> None:
    if is_adapter(name):
        require_peft()
        return require_model(base_of(name))
    if backend_of(name) == "fairseq":
        fairseq_files(name)
    elif not cached_config(name):
        require_download(name)
    require_supported(name)


def require_supported(name: str) -> None:
    """By a transformers model's settings alone, where they can be had. Its weights are not fetched."""
    from huggingface_hub import hf_hub_download

    config = None
    with suppress(Exception):  # whatever keeps them from being read is reported when the model is needed
        if name and backend_of(name) == "transformers":
            if not cached_config(name):
                require_download(name)
            config = json.loads(
                Path(cached_config(name) or hf_hub_download(name, "config.json")).read_bytes()
            )
    if isinstance(config, dict):
        auto_class(name, config)


def auto_class(name: str, config: dict[str, Any]) -> str:
    """The name of transformers' class that loads it."""
    kind, has_encoder = config.get("model_type"), config.get("is_encoder_decoder")
    if kind in FAST_FAMILIES and has_encoder is not False:  # without the seconds that the import takes
        return "AutoModelForSeq2SeqLM"
    from transformers.models.auto import modeling_auto as known

    if kind in known.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES and has_encoder is not False:
        return "AutoModelForSeq2SeqLM"
    is_encoder = kind in known.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.get("is_decoder")
    if kind in known.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and not (has_encoder or is_encoder):
        return "AutoModelForCausalLM"
    raise GecError(
        f"{name} is a {kind} model, which is not supported. Name one that writes text and needs no remote "
        "code: a sequence-to-sequence model such as T5, or a language model such as Llama"
    )


def require_download(name: str) -> None:
    """One question to the hub. Left to itself, transformers would try again and again, file by file."""
    from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url

    if Path(name).expanduser().is_dir():
        raise GecError(f"cannot load the model {name}: the folder has neither config.json nor a .pt file")
    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except errors.HFValidationError as error:
        raise GecError(f"cannot load the model {name}: there is no such folder") from error
    except errors.HfHubHTTPError as error:
        raise GecError(
            f"cannot load the model {name}: there is no such folder, and the hub answers "
            f"{error.response.status_code}. Check the name; a private model needs `hf auth login`"
        ) from error
    except Exception as error:  # the classes are those of whichever HTTP client the hub's library uses
        cause = (
            "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else f"{constants.ENDPOINT} is not reachable"
        )
        raise GecError(
            f"cannot load the model {name}: it is not on this machine, and {cause}. "
            "Run once with a connection, or name a folder that holds the model"
        ) from error


def _checkpoint_in(folder: Path) -> Path:
    found = sorted(folder.glob("[!.]*.pt"))
    preferred = [folder / name for name in PREFERRED_CHECKPOINTS if folder / name in found]
    if not preferred and len(found) != 1:
        raise GecError(f"{folder} holds {_listed(found) or 'no .pt file'}: name one fairseq checkpoint")
    return (preferred or found)[0]


def _is_bpe(path: Path) -> bool:
    if path.suffix in (".model", ".codes", ".code") or path.name in ("code", "codes", "bpecodes"):
        return True
    with path.open("rb") as stream:
        return b"#version:" in stream.read(12)  # how subword-nmt's codes start


def _listed(paths: list[Path]) -> str:
    return ", ".join(path.name for path in paths)
