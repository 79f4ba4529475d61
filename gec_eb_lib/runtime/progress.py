"""One progress bar for the whole library, shown in whichever way suits the place where it runs."""

import html
import io
import json
import os
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from gec_eb_lib.runtime.live_curve import SECONDS_BETWEEN_DRAWINGS, LiveCurve

# The notebook runner names a file here, and shows the events that its kernels append to it.
EVENTS_VARIABLE = "GEC_EB_EVENTS"
SECONDS_BETWEEN_EVENTS = 0.5
SECONDS_BETWEEN_LINES = 30


def progress(
    iterable: Iterable[Any] | None = None, *, total: float | None = None, label: str, unit: str = "it"
) -> tqdm:
    """A tqdm bar: iterate over it, or use it as a context manager and call `update` and `set_postfix`."""
    common: dict[str, Any] = {"iterable": iterable, "total": total, "desc": label, "unit": unit}
    if os.environ.get(EVENTS_VARIABLE):
        return _RelayedBar(**common, file=io.StringIO())
    if _is_notebook():
        return _NotebookBar(**common, file=io.StringIO())
    if sys.stderr.isatty():
        return tqdm(**common, delay=1, leave=False, dynamic_ncols=True)
    return _LoggedBar(**common, file=io.StringIO())


def show_losses(bar: tqdm, rows: Sequence[Mapping[str, Any]]) -> None:
    """`rows` hold every update so far. Any bar names the last loss, and a notebook's also draws them all."""
    bar.set_postfix(loss=f"{rows[-1]['loss']:.3f}", refresh=False)
    if curve := getattr(bar, "curve", None):
        curve.show(rows, rows[-1]["update"] + bar.total - bar.n)


def relay(**event: Any) -> None:
    with Path(os.environ[EVENTS_VARIABLE]).open("a", encoding="utf-8") as events:
        events.write(json.dumps(event) + "\n")


def _is_notebook() -> bool:
    """Whether a kernel runs here. A script that only imports ipykernel has none."""
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    return getattr(shell, "kernel", None) is not None


class _UndrawnBar(tqdm):
    shown_at = 0.0

    def is_due(self, seconds: float) -> bool:
        """tqdm's own throttle does not hold for `set_postfix` and `refresh`."""
        elapsed = self.format_dict["elapsed"]
        if due := elapsed - self.shown_at >= seconds:
            self.shown_at = elapsed
        return due

    def words(self) -> str:
        counts = "{n_fmt}/{total_fmt} [{elapsed}<{remaining}" if self.total else "{n_fmt} [{elapsed}"
        layout = "{desc}: " + counts + ", {rate_fmt}{postfix}]"
        return self.format_meter(**{**self.format_dict, "bar_format": layout, "ncols": None})


class _LoggedBar(_UndrawnBar):
    """A plain line now and then, as a log file has no use for redrawing."""

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if self.is_due(SECONDS_BETWEEN_LINES):
            print(self.words(), file=sys.stderr, flush=True)


class _NotebookBar(_UndrawnBar):
    """Plain HTML, since a widget would be an error once the saved notebook is opened again."""

    def __init__(self, **options: Any) -> None:
        self.curve = LiveCurve(options["desc"])
        self.handle: Any = None
        super().__init__(**options)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        from IPython.display import display

        if self.disable or not self.is_due(SECONDS_BETWEEN_DRAWINGS):
            return
        share = f' value="{self.n}" max="{self.total}"' if self.total else ""
        picture = {"text/html": f"<progress{share}></progress> {html.escape(self.words())}"}
        if self.handle:
            self.handle.update(picture, raw=True)
        else:
            self.handle = display(picture, raw=True, display_id=True)

    def close(self) -> None:
        super().close()
        self.curve.remove()
        if self.handle:
            self.handle.update({"text/html": ""}, raw=True)
            self.handle = None


class _RelayedBar(_UndrawnBar):
    """Goes to the runner, past the notebook's saved output."""

    shown_at = float("-inf")

    def __init__(self, **options: Any) -> None:
        self.identity = uuid.uuid4().hex
        super().__init__(**options)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        # tqdm disables a bar as it closes it, and then displays it one last time.
        if not self.disable and not self.is_due(SECONDS_BETWEEN_EVENTS):
            return
        done, elapsed = self.n - self.initial, self.format_dict["elapsed"]
        left = max(0, self.total - self.n) * elapsed / done if self.total and done > 0 else 0
        relay(bar=self.identity, words=self.words(), elapsed=elapsed, left=float(left), closed=self.disable)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds > 48 * 3600:
        return f"{seconds / (24 * 3600):,.0f} days"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
