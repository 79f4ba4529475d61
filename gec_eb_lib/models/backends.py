"""Finds a back end, and imports it only then: fairseq may well be absent."""

import importlib
import logging
from collections.abc import Iterable
from types import ModuleType

import torch

from gec_eb_lib.hardware import Hardware
from gec_eb_lib.models.model import Model
from gec_eb_lib.settings import ModelSettings


def _backend(name: str) -> ModuleType:
    # Importing fairseq calls logging.basicConfig, which would make every package chatter.
    # That call does nothing while the root logger has a handler.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        return importlib.import_module(f"gec_eb_lib.models.{name}_backend")
    finally:
        logging.root.removeHandler(placeholder)


def load_model(backend: str, name: str, hardware: Hardware) -> Model:
    """`name` is a folder or, for transformers, a hub name."""
    return _backend(backend).load(name, hardware)


def create_model(
    settings: ModelSettings, sentences: Iterable[str], hardware: Hardware, seed: int = 0
) -> Model:
    torch.manual_seed(seed)
    return _backend(settings.backend).create(settings, sentences, hardware)
