"""Finds a back end, and imports it only then: fairseq may well be absent."""

import importlib.util
import logging
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

import torch

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.locating import backend_of
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.prompt import Prompt, own_prompt
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings

NO_PROMPT = Prompt()


def import_fairseq(module: str) -> ModuleType:
    """One of fairseq's modules, or one that imports them."""
    if not importlib.util.find_spec("fairseq"):
        raise GecError("this model needs fairseq, which `./run` installs where it finds conda")
    # Importing fairseq calls logging.basicConfig, which would make every package chatter.
    # That call does nothing while the root logger has a handler.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        return importlib.import_module(module)
    finally:
        logging.root.removeHandler(placeholder)


def _backend(name: str) -> ModuleType:
    load = import_fairseq if name == "fairseq" else importlib.import_module
    return load(f"gec_eb_lib.models.backends.{name}_backend")


def open_any(name_or_folder: str | Path, hardware: Hardware, prompt: Prompt = NO_PROMPT) -> Model:
    """A hub name, a folder of either back end or of adapters, or a fairseq checkpoint.

    What `prompt` leaves open is as the model's own has it.
    """
    name = str(name_or_folder)
    return _backend(backend_of(name)).load(name, hardware, prompt.over(own_prompt(name)))


def open_with_new_adapters(folder: Path, rank: int, seed: int) -> Model:
    torch.manual_seed(seed)
    return _backend("transformers").load(str(folder), Hardware(), own_prompt(folder), rank)


def create_model(
    settings: ModelSettings, sentences: Iterable[str], hardware: Hardware, seed: int = 0
) -> Model:
    torch.manual_seed(seed)
    model = _backend(settings.backend).create(settings, sentences, hardware)
    model.vocabulary.set_prompt(Prompt(settings.prefix, settings.template))
    return model
