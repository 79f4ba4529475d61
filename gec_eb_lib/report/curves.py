"""Curves of what was logged during training, over seeds."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from gec_eb_lib.report.render.plot import Point
from gec_eb_lib.results.records import History

Log = Sequence[dict[str, Any]]
Histories = Mapping[tuple[str, int], History]

# A noisy log is averaged over windows, so many of which cover the run.
WINDOWS = 15


def logs_of(histories: Histories, system: str, name: str) -> list[Log]:
    """One for each seed."""
    logs = (histories[key].logs.get(name) for key in sorted(histories) if key[0] == system)
    return [log for log in logs if log]


def is_long(logs: Sequence[Log]) -> bool:
    return len(logs[0]) >= 2 * WINDOWS


def seeds_note(counts: set[int]) -> str:
    """From the numbers of seeds that the curves have."""
    how_many = f"{'up to ' * (len(counts) > 1)}{max(counts)}"
    return "One seed." if counts == {1} else f"The mean of {how_many} seeds, shaded from lowest to highest."


def over_seeds(seeds: Sequence[dict[int, float]], smooth: bool) -> list[Point]:
    """Seeds may log at different updates, so they are interpolated over the span that they share."""
    series = [pd.Series(values, dtype=float).sort_index() for values in seeds]
    if smooth:
        series = [s.rolling(max(1, len(s) // WINDOWS), center=True, min_periods=1).mean() for s in series]
    table = pd.concat(series, axis=1).sort_index().interpolate("index", limit_area="inside")
    if not (shared := table.dropna()).empty:
        table = shared
    band = (table.min(axis=1), table.max(axis=1)) if len(seeds) > 1 else ()
    return list(map(Point, table.index, table.mean(axis=1), *band))
