"""Exact alignment of a long output with an unrelated source can take hours. Such a sentence is refused."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gec_eb_lib.errors import GecError

# Of the processor's time, so that a busy machine refuses no more than an idle one.
SECONDS_A_SENTENCE = 5.0
_deadline = ContextVar("deadline", default=math.inf)


@contextmanager
def time_limit() -> Iterator[None]:
    """For one sentence. The slow loops within call `check_time`."""
    before = _deadline.set(time.thread_time() + SECONDS_A_SENTENCE)
    try:
        yield
    finally:
        _deadline.reset(before)


def check_time() -> None:
    if time.thread_time() > _deadline.get():
        raise GecError(
            f"it has too little in common with its source to be aligned in {SECONDS_A_SENTENCE:g} seconds. "
            "See whether the output loops or belongs to another line, or split the sentence"
        )
