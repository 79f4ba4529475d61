"""LoRA (Hu et al., 2022) through peft: small trained matrices beside the frozen ones of a base model."""

import importlib.util
import json
import os
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


def is_adapter(name: str | Path) -> bool:
    return (Path(name).expanduser() / CONFIG).is_file()


def base_of(name: str | Path) -> str:
    """The model under an adapter folder. Ours give it as a path from themselves, so a run folder can move."""
    folder = Path(name).expanduser()
    base = json.loads((folder / CONFIG).read_bytes()).get("base_model_name_or_path")
    if not base or (folder / base).resolve() == folder.resolve():
        raise GecError(f"{folder / CONFIG} must name the adapted model in base_model_name_or_path")
    return str((folder / base).resolve()) if (folder / base).is_dir() else base


def require_peft() -> None:
    if not importlib.util.find_spec("peft"):
        raise GecError('LoRA needs peft. To add it, run `pip install ".[lora]"` in a clone')


@dataclass(frozen=True)
class Adapters:
    """They sit inside the module, which is called as before."""

    wrapper: Any  # peft's
    base: str

    def save(self, folder: Path) -> None:
        import peft
        from safetensors.torch import save_file

        config = self.wrapper.active_peft_config
        base = os.path.relpath(self.base, folder.resolve()) if Path(self.base).is_dir() else self.base
        config = replace(config, base_model_name_or_path=base)
        if isinstance(config.target_modules, set):  # equal models are saved as equal bytes
            config.target_modules = sorted(config.target_modules)
        config.save_pretrained(str(folder))
        weights = peft.get_peft_model_state_dict(self.wrapper, save_embedding_layers=False)
        save_file(weights, folder / WEIGHTS, metadata={"format": "pt"})

    def merge(self) -> None:
        """In float32, where a small change survives the sum, and so on the CPU, which has the room."""
        self.wrapper.cpu().float().merge_and_unload().requires_grad_(True)


def new_adapters(module: Any, base: str, rank: int) -> Adapters:
    """On every linear layer but the output table. They start as no change."""
    require_peft()
    import peft

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "fan_in_fan_out")  # peft sets it by itself for GPT-2's layers
        config = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear")
        return Adapters(peft.get_peft_model(module, config), str(Path(base).resolve()))


def stored_adapters(module: Any, folder: str) -> Adapters:
    require_peft()
    import peft

    config = peft.PeftConfig.from_pretrained(folder)
    if config.peft_type != peft.PeftType.LORA:
        raise GecError(f"{folder} is an adapter of the kind {config.peft_type.value}; only LoRA is supported")
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Found missing adapter keys")  # it would run half trained
        wrapper = peft.PeftModel.from_pretrained(module, folder, is_trainable=True, torch_device="cpu")
    return Adapters(wrapper, base_of(folder))
