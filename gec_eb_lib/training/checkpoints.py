"""What an interrupted run goes on from. Random state follows from the seed and the update's number."""

import pickle
import warnings
from pathlib import Path
from typing import Any

import torch

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.files import replacing

FORMAT = 1


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    # Through a Python stream, a full disk is an OSError that says so.
    with replacing(path) as scratch, scratch.open("wb") as stream:
        torch.save({"format": FORMAT, **state}, stream)


def load_checkpoint(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["format"] == FORMAT:
            return state
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, OSError):
        pass
    warnings.warn(f"{path} is damaged, so this stage starts again", GecWarning, stacklevel=2)
    return None
