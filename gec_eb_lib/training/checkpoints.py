"""What an interrupted run goes on from. Random state follows from the seed and the update's number."""

import hashlib
import os
import pickle
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import torch

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.runtime.files import replacing

FORMAT = 1
# torch.load takes flipped bytes for weights, so a file ends with the hex SHA-256 of all before it.
DIGEST_BYTES = 64


def save_checkpoint(path: Path, state: dict[str, Any]) -> None:
    # Through a Python stream, a full disk is an OSError that says so.
    with replacing(path) as scratch, scratch.open("wb+") as stream:
        torch.save({"format": FORMAT, **state}, stream)
        stream.write(_digest_of_first(stream.tell(), stream))


def load_checkpoint(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    with suppress(pickle.UnpicklingError, OSError), path.open("rb") as stream:
        if _digest_of_first(stream.seek(-DIGEST_BYTES, os.SEEK_END), stream) == stream.read():
            state = torch.load(path, map_location="cpu", weights_only=True)
            if state["format"] == FORMAT:
                return state
    warnings.warn(f"{path} is damaged, so this stage starts again", GecWarning, stacklevel=2)
    return None


def _digest_of_first(n_bytes: int, stream: BinaryIO) -> bytes:
    digest = hashlib.sha256()
    stream.seek(0)
    while block := stream.read(min(1 << 20, n_bytes - stream.tell())):
        digest.update(block)
    return digest.hexdigest().encode()
