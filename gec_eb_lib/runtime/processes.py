"""Several processes under torchrun. With one, every function here does the obvious thing."""

import os
from collections.abc import Sequence
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed

T = TypeVar("T")
# The others wait while the first process aligns or scores a corpus.
PATIENCE = timedelta(hours=12)


def join() -> None:
    """Joins the other processes if torchrun started this one."""
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized():
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo", timeout=PATIENCE)


def leave() -> None:
    if count() > 1:
        distributed.destroy_process_group()


def count() -> int:
    return distributed.get_world_size() if distributed.is_available() and distributed.is_initialized() else 1


def rank() -> int:
    return distributed.get_rank() if count() > 1 else 0


def is_first() -> bool:
    return rank() == 0


def own_share(items: Sequence[T]) -> Sequence[T]:
    return items[rank() :: count()]


def sum_over_all(tensor: Tensor) -> Tensor:
    """In place."""
    if count() > 1:
        distributed.all_reduce(tensor)
    return tensor


def from_all(value: T) -> list[T]:
    """Every process's value, in order of rank. No process goes on before all have called this."""
    values = [value] * count()
    if count() > 1:
        distributed.all_gather_object(values, value)
    return values
