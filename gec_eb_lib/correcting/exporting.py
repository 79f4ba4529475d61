"""A trained model as a folder that plain transformers or fairseq loads."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gec_eb_lib.correcting.locating import CARD, FORMAT, Located, locate
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import write_json, write_text

BEAM = 5


def export(model: str | Path, out: str | Path, method: str = "", seed: object = "") -> Located:
    """`out` must be new or empty. Returns which model that was."""
    found, *others = locate([model], method, seed)
    if others or found.indexed.system.kind in ("vote", "ensemble"):
        raise GecError("a folder holds one model: export each seed or voter to a folder of its own")
    folder = Path(out).expanduser().resolve()
    if folder.is_file() or any(folder.glob("*")):
        raise GecError(f"{out} is in use; name a new or empty folder")

    from gec_eb_lib.runtime.hardware import Hardware
    from gec_eb_lib.search.decoders import ModelDecoder

    if not isinstance(decoder := found.open(Hardware()), ModelDecoder):
        name = found.indexed.system.name
        raise GecError(
            f"{name} needs this package's own search, so it cannot be exported; `gec-eb correct` runs it"
        )
    (opened,) = decoder.models
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
        written = Path(scratch, "model")
        opened.merge_adapters()
        opened.save(written)
        if (written / "config.json").is_file():
            _ready_for_transformers(written, opened.module)
        else:
            _ready_for_fairseq(written / "checkpoint.pt")
        write_json(
            written / CARD,
            FORMAT,
            {"tokenisation": found.indexed.tokenisation, "language": found.indexed.language},
            indent=1,
        )
        folder.mkdir(exist_ok=True)
        for path in written.iterdir():
            path.rename(folder / path.name)
    return found


def _ready_for_transformers(folder: Path, module: Any) -> None:
    """So that versions 4 and 5 both load it, and write the same."""
    with _edited(folder / "generation_config.json") as search:
        search.update(num_beams=BEAM, early_stopping=True)  # left to its defaults, `generate` is greedy
    with _edited(folder / "config.json") as config:
        # Version 5 says that the output table is tied even where it has saved one of its own, as Flan-T5 has.
        # Version 4 believes it, and writes garbage.
        config["tie_word_embeddings"] = (
            module.get_output_embeddings().weight is module.get_input_embeddings().weight
        )
    with _edited(folder / "tokenizer_config.json") as tokenizer:
        if isinstance(tokenizer.get("extra_special_tokens"), list):
            tokenizer["additional_special_tokens"] = tokenizer.pop("extra_special_tokens")
        if tokenizer.get("tokenizer_class") == "TokenizersBackend":
            tokenizer["tokenizer_class"] = "PreTrainedTokenizerFast"
        tokenizer.setdefault("model_input_names", ["input_ids", "attention_mask"])
        tokenizer["clean_up_tokenization_spaces"] = False


@contextmanager
def _edited(path: Path) -> Iterator[dict[str, Any]]:
    content = json.loads(path.read_bytes())
    yield content
    write_text(path, json.dumps(content, indent=2) + "\n")


def _ready_for_fairseq(path: Path) -> None:
    """`from_pretrained` reads these parts of the settings, which fairseq's commands supply themselves."""
    import torch

    checkpoint = torch.load(path, weights_only=True)
    generation = {
        "beam": BEAM,
        "replace_unk": None,
        "print_alignment": None,
        "max_len_a": 1.5,
        "max_len_b": 12,
    }
    dataset = {"max_tokens": 4096, "batch_size": None}
    checkpoint["cfg"].update(generation=generation, dataset=dataset, tokenizer=None, bpe=None)
    with path.open("wb") as stream:  # so that a full disk is reported as one
        torch.save(checkpoint, stream)
