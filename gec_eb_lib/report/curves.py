"""Figure 2 and the learning curves: what was logged during training, update by update."""

from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gec_eb_lib.report.canvas import add_legend, canvas, look, system_look
from gec_eb_lib.report.selection import (
    SYSTEM_LABELS,
    NothingToShow,
    in_order,
    paper,
    provenance,
    system_label,
)
from gec_eb_lib.results import History, Results

Log = Sequence[dict[str, Any]]
Histories = Mapping[tuple[str, int], History]

# A noisy log is averaged over windows, so many of which cover the run.
WINDOWS = 15
N_MARKERS = 6
MOST_IN_PANEL = 9


def figure2(results: Results, system: str = "") -> Figure:
    """The probability of drawing each beam rank, and below it the rewards that move it.

    By default it shows DM or, failing that, the first other system that has a scorer.
    """
    with_scorer = [key[0] for key, history in results.histories.items() if history.logs.get("scorer")]
    system = system or ("dm" if "dm" in with_scorer else min(with_scorer, default="dm"))
    label, logs = system_label(system, results.labels), _logs(results.histories, system, "scorer")
    if not logs:
        raise NothingToShow(f"Figure 2 needs the scorer's log: fine-tune {label} first")
    n_ranks = len(logs[0][0]["probabilities"])
    source = paper()
    notes = [
        provenance(results),
        f"Measured on {label}: {_seeds_note({len(logs)})}"
        + (" Rewards are moving averages." if _is_long(logs) else ""),
        f"Reported by {source['citation']}: {source['claims']['figure2']}.",
    ]
    with canvas(3.3, notes) as figure:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        top.axhline(1 / n_ranks, color="0.6", linewidth=0.6)
        bottom.axhline(0, color="0.6", linewidth=0.6)
        lines = {}
        for rank in range(n_ranks):
            probabilities = [{row["update"]: row["probabilities"][rank] for row in log} for log in logs]
            rewards = [{row["update"]: row["rewards"][rank] for row in log} for log in logs]
            lines[f"BS-{rank + 1}"] = _draw(top, probabilities, look(rank), smooth=False)
            _draw(bottom, rewards, look(rank), smooth=_is_long(logs))
        top.set_ylabel("Sampling probability P(j)")
        bottom.set(xlabel="Update", ylabel="Reward R(j)")
        figure.align_ylabels()
        add_legend(figure, lines)
    return figure


def learning_curves(histories: Histories, note: str = "", labels: Mapping[str, str] | None = None) -> Figure:
    """The training loss of the base model, and below it that of each fine-tuned system."""
    logs = {
        system: found
        for system in in_order(system for system, _ in histories)
        if (found := _logs(histories, system, "updates"))
    }
    if not logs:
        raise NothingToShow("the learning curves need a training log: train a model first")
    panels = _by_panel({system: len(seeds[0]) for system, seeds in logs.items()})
    counts = {len(seeds) for system, seeds in logs.items() if system != "base"} or {1}
    notes = [note, f"Measured: {_seeds_note(counts)}"]
    if any(map(_is_long, logs.values())):
        notes[-1] += " Long logs are shown as moving averages."
    if len(set(logs) - {"base"}) > 1:
        notes[-1] += " Each method has its own loss, so a lower curve is not a better model."
    with canvas(1.8 * len(panels) + 0.2 + 0.07 * len(logs), notes) as figure:
        axes_of = {}
        for title, axes in zip(panels, figure.subplots(len(panels), squeeze=False)[:, 0], strict=True):
            axes.set(title=title, xlabel="Update", ylabel="Training loss")
            axes_of.update(dict.fromkeys(panels[title], axes))
        lines = {}
        for system, seeds in logs.items():
            losses = [{row["update"]: row["loss"] for row in log} for log in seeds]
            lines[system_label(system, labels)] = _draw(
                axes_of[system], losses, system_look(system, logs), smooth=_is_long(seeds)
            )
        add_legend(figure, lines)
    return figure


def _by_panel(n_updates: Mapping[str, int]) -> dict[str, list[str]]:
    """A run over twice as long as most would squeeze them, and too many curves hide each other."""
    tuned = {system: n for system, n in n_updates.items() if system != "base"}
    limit = 2 * median_low(list(tuned.values()) or [0])
    usual = [system for system, n in tuned.items() if n <= limit]
    own = [system for system in usual if system not in SYSTEM_LABELS]
    others = own if len(usual) > MOST_IN_PANEL and own != usual else []
    panels = {
        "Base training": [system for system in n_updates if system not in tuned],
        "Fine-tuning": [system for system in usual if system not in others],
        "Other systems": others,
        "Longer fine-tuning": [system for system in tuned if system not in usual],
    }
    return {title: systems for title, systems in panels.items() if systems}


def _logs(histories: Histories, system: str, name: str) -> list[Log]:
    """One for each seed."""
    logs = (histories[key].logs.get(name) for key in sorted(histories) if key[0] == system)
    return [log for log in logs if log]


def _is_long(logs: Sequence[Log]) -> bool:
    return len(logs[0]) >= 2 * WINDOWS


def _seeds_note(counts: set[int]) -> str:
    """From the numbers of seeds that the curves have."""
    how_many = f"{'up to ' * (len(counts) > 1)}{max(counts)}"
    return "one seed." if counts == {1} else f"the mean of {how_many} seeds, shaded from lowest to highest."


def _draw(axes: Axes, seeds: Sequence[dict[int, float]], style: dict[str, Any], smooth: bool) -> Artist:
    """Seeds may log at different updates, so they are interpolated over the span that they share."""
    series = [pd.Series(values, dtype=float).sort_index() for values in seeds]
    if smooth:
        series = [s.rolling(max(1, len(s) // WINDOWS), center=True, min_periods=1).mean() for s in series]
    table = pd.concat(series, axis=1).sort_index().interpolate("index", limit_area="inside")
    if not (shared := table.dropna()).empty:
        table = shared
    if len(seeds) > 1:
        band = table.min(axis=1), table.max(axis=1)
        axes.fill_between(table.index, *band, color=style["color"], alpha=0.15, linewidth=0)
    marked = np.linspace(0, len(table) - 1, N_MARKERS).round().astype(int).tolist()
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    return axes.plot(table.index, table.mean(axis=1), markevery=marked, **style)[0]
