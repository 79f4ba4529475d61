"""What a figure shows, as plain numbers. Its picture, CSV and alternative text all come from these."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import pandas as pd

from gec_eb_lib.systems import LABELS

# Readers cannot tell more lines apart in one panel.
MOST_LINES = 5


class Point(NamedTuple):
    x: float
    y: float
    # The ends of its band or bar, if it has one.
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Series:
    label: str
    look: int  # series of equal look have the same colour, marker and dashes
    points: Sequence[Point]


@dataclass(frozen=True)
class Plot:
    """One panel."""

    x_label: str
    y_label: str
    series: Sequence[Series]
    title: str = ""
    categories: Sequence[str] = ()  # what x = 0, 1, … stand for; the points then stand apart, with bars
    level: float | None = None  # of a grey line
    counts_x: bool = False  # whether x is a whole number

    def x_text(self, x: float) -> str:
        return (
            self.categories[int(x)].split("\n")[0] if self.categories else f"{x:.3g}" if x % 1 else f"{x:.0f}"
        )

    def places(self) -> list[list[float]]:
        """The x at which each series' points are drawn. Those of one category stand side by side."""
        if not self.categories:
            return [[point.x for point in series.points] for series in self.series]
        widths = [
            max(Counter(point.x for point in series.points).values(), default=1) for series in self.series
        ]
        step, places = min(0.17, 0.8 / sum(widths)), []
        for index, series in enumerate(self.series):
            first = sum(widths[:index]) - (sum(widths) - 1) / 2
            xs = [point.x for point in series.points]
            places.append([x + (first + xs[:i].count(x)) * step for i, x in enumerate(xs)])
        return places


def system_looks(shown: Collection[str]) -> dict[str, int]:
    """The paper's systems look the same in every figure. Others take the looks that it leaves free."""
    fixed = list(dict.fromkeys(["ce", "da", "dm", "rn-sent", "base", *LABELS]))
    free = (index for index in count() if index >= len(fixed) or fixed[index] not in shown)
    return {name: fixed.index(name) if name in fixed else next(free) for name in shown}


def in_panels(items: Sequence[Any]) -> list[Sequence[Any]]:
    """As few parts as have no more than MOST_LINES each, of like size."""
    size = math.ceil(len(items) / math.ceil(len(items) / MOST_LINES)) if items else 1
    return [items[first : first + size] for first in range(0, len(items), size)]


def frame_of(plots: Sequence[Plot]) -> pd.DataFrame:
    rows = [
        {"panel": number, "title": plot.title, "x_label": plot.x_label, "y_label": plot.y_label}
        | {"series": series.label, **point._asdict()}
        | ({"x": plot.x_text(point.x)} if plot.categories else {})
        for number, plot in enumerate(plots, 1)
        for series in plot.series
        for point in series.points
    ]
    return pd.DataFrame(rows)


def described(plots: Sequence[Plot]) -> str:
    """For readers who cannot see the picture: where each series starts and ends, or else its range."""
    sentences = []
    for plot in plots:
        courses = (_course(plot, series) for series in plot.series if series.points)
        what = plot.y_label + f" against {plot.x_label.lower()}" * bool(plot.x_label)
        what += f", {plot.title}" * bool(plot.title)
        sentences.append(f"{what}: {'; '.join(courses)}.")
    return " ".join(sentences)


def _course(plot: Plot, series: Series) -> str:
    # An axis with no label lists names, which have no order.
    points = series.points if plot.x_label else sorted(series.points, key=lambda point: point.y)
    first, last = (f"{point.y:.3g} at {plot.x_text(point.x)}" for point in (points[0], points[-1]))
    return f"{series.label} goes from {first} to {last}"
