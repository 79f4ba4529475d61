"""The learning curve that a notebook shows while it trains. It is plain SVG, which costs training no time."""

import html
import time
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

SECONDS_BETWEEN_DRAWINGS = 1.0
MAX_POINTS = 150  # more updates than this are averaged in groups
LEFT, TOP, WIDTH, HEIGHT = 50, 28, 440, 140  # of the axes, in pixels


class LiveCurve:
    def __init__(self, label: str) -> None:
        self.label = label
        self.handle: Any = None
        self.drawn_at = float("-inf")

    def show(self, rows: Sequence[Mapping[str, Any]], n_updates: int) -> None:
        from IPython.display import display

        if time.monotonic() - self.drawn_at < SECONDS_BETWEEN_DRAWINGS:
            return
        self.drawn_at, picture = time.monotonic(), {"text/html": curve_svg(self.label, rows, n_updates)}
        if self.handle:
            self.handle.update(picture, raw=True)
        else:
            self.handle = display(picture, raw=True, display_id=True)

    def remove(self) -> None:
        """The notebooks draw the finished curve themselves."""
        if self.handle:
            self.handle.update({"text/html": ""}, raw=True)
            self.handle = None


def curve_svg(label: str, rows: Sequence[Mapping[str, Any]], n_updates: int) -> str:
    size = -(-len(rows) // MAX_POINTS)
    groups = [rows[first : first + size] for first in range(0, len(rows), size)]
    points = [(group[-1]["update"], fmean(row["loss"] for row in group)) for group in groups]
    low, high = min(loss for _, loss in points), max(loss for _, loss in points)
    line = " ".join(
        f"{LEFT + WIDTH * update / n_updates:.1f},{TOP + HEIGHT * (high - loss) / (high - low or 1):.1f}"
        for update, loss in points
    )
    right, bottom = LEFT + WIDTH, TOP + HEIGHT
    texts = [
        (LEFT, TOP - 12, "start", f"{label}: loss for each gold token"),
        (LEFT - 6, TOP + 4, "end", f"{high:.3g}"),
        (LEFT - 6, bottom + 4, "end", f"{low:.3g}"),
        (right, bottom + 18, "end", f"update {rows[-1]['update']:,} of {n_updates:,}"),
    ]
    return (
        f'<svg class="live-curve" width="{right + 10}" height="{bottom + 26}"'
        ' font-size="12" fill="currentColor">'
        f'<path d="M{LEFT},{TOP}V{bottom}H{right}" fill="none" stroke="currentColor"/>'
        f'<polyline points="{line}" fill="none" stroke="#0072B2" stroke-width="2"/>'
        + "".join(
            f'<text x="{x}" y="{y}" text-anchor="{side}">{html.escape(t)}</text>' for x, y, side, t in texts
        )
        + "</svg>"
    )
