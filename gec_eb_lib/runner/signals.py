"""Ctrl-C, `kill` and a closed terminal, for a command that must first end the processes that it started."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def noting_stop_requests() -> Iterator[list[float]]:
    """Notes when a signal came instead of raising, so that no second Ctrl-C can cut the clean-up short."""
    times: list[float] = []
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    earlier = {
        number: signal.signal(number, lambda *_: times.append(time.monotonic()))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield times
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
