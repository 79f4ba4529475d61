"""What the terminal shows while notebooks run: one line redrawn in place, or plain lines in a log."""

import os
import sys
import time
import warnings
from collections.abc import Sequence
from typing import Any

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.runner.estimate import Timing, seconds_left
from gec_eb_lib.runtime.progress import SECONDS_BETWEEN_LINES, duration

STDERR = 2


class Display:
    def __init__(self, labels: Sequence[str], costs: Sequence[float]) -> None:
        self.labels, self.costs = labels, costs
        self.done: list[Timing] = []
        self.warned: set[str] = set()
        self.redraws = sys.stderr.isatty()

    def start_step(self) -> None:
        self.current = Timing(self.costs[len(self.done)])
        self.open_bars: dict[str, dict[str, Any]] = {}
        self.started_at = time.monotonic()
        self._show()

    def take(self, event: dict[str, Any]) -> None:
        """An event is a warning, or the state of one of the notebook's progress bars."""
        if "warning" in event:
            if event["warning"] not in self.warned:
                self.warned.add(event["warning"])
                self.clear()
                warnings.warn(event["warning"], GecWarning, stacklevel=1)
            return
        before = self.open_bars.get(event["bar"], {"elapsed": 0.0})
        self.open_bars[event["bar"]] = event
        if event["bar"] == next(iter(self.open_bars)):  # the outermost, or nested time would count twice
            self.current.seconds_working += event["elapsed"] - before["elapsed"]
        if event["closed"]:
            del self.open_bars[event["bar"]]
        self.current.seconds_expected = max((bar["left"] for bar in self.open_bars.values()), default=0.0)

    def refresh(self) -> None:
        self.current.seconds = time.monotonic() - self.started_at
        if self.redraws or time.monotonic() - self.shown_at >= SECONDS_BETWEEN_LINES:
            self._show()

    def finish_step(self) -> None:
        self.current.seconds = time.monotonic() - self.started_at
        self.clear()
        print(f"{self._step()}: done in {duration(self.current.seconds)}", file=sys.stderr)
        self.done.append(self.current)

    def clear(self) -> None:
        if self.redraws:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def _step(self) -> str:
        return f"[{len(self.done) + 1}/{len(self.labels)}] {self.labels[len(self.done)]}"

    def _show(self) -> None:
        self.shown_at = time.monotonic()
        parts = [self._step()]
        left = seconds_left(self.done, self.current, self.costs[len(self.done) + 1 :])
        if left is not None:
            parts.append(f"about {duration(left)} left in all")
        if self.open_bars:
            parts.append(list(self.open_bars.values())[-1]["words"])
        line = " | ".join(parts)
        if self.redraws:
            width = os.get_terminal_size(STDERR).columns or 80  # a container's terminal may say 0
            print(f"\r{line[: width - 1]}\x1b[K", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)
