"""Figure 3: scores by the length of the source and by the number of gold edits."""

import math
from collections.abc import Sequence
from statistics import fmean

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gec_eb_lib.errors import GecError
from gec_eb_lib.report.canvas import PAGE, add_legend, canvas, system_look
from gec_eb_lib.report.selection import (
    SYSTEM_LABELS,
    NothingToShow,
    measure_name,
    paper,
    provenance,
    scores_by_system,
    system_label,
)
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Score, compare

# Four buckets of these widths end where the paper's last ones begin: above 56 tokens and 8 edits.
N_BUCKETS, LENGTH_STEP, EDITS_STEP = 5, 14, 2
# The paper's three, and DA. More would crowd the figure.
SHOWN_BY_DEFAULT = ("ce", "rn-sent", "da", "dm")
RESAMPLES = 2000
# Resampling fewer sentences than this gives intervals that look surer than they are.
FEWEST_FOR_INTERVAL = 10


def figure3(results: Results, systems: Sequence[str] | None = None) -> Figure:
    """On the first test set. Below the scores stands each system's difference from CE, if CE is shown."""
    name = next(iter(results.test_sets), "")
    scores = _chosen(scores_by_system(results, name), systems)
    test_set, some_score = results.test_sets[name], next(iter(scores.values()))[0]
    if {len(test_set.lengths), len(test_set.n_edits)} != {len(some_score.statistics)}:
        raise GecError(f"{name}: its scores, lengths and edit counts are not of the same sentences")

    with_gains = "ce" in scores and len(scores) > 1
    note = f"Measured on {test_set.label}; n is the number of sentences in a bucket."
    if any(len(seeds) > 1 for seeds in scores.values()):
        note += " Scores are means over seeds, with bars from lowest to highest."
    if with_gains:
        note += f" Differences have 95% bootstrap intervals where n ≥ {FEWEST_FOR_INTERVAL}."
    source = paper()
    notes = [provenance(results), note, f"Reported by {source['citation']}: {source['claims']['figure3']}."]
    splits = {
        "Source length in tokens": buckets(test_set.lengths, LENGTH_STEP),
        "Gold edits": buckets(test_set.n_edits, EDITS_STEP),
    }
    with canvas(PAGE, 3.6 if with_gains else 2.3, notes) as figure:
        grid = figure.subplots(1 + with_gains, 2, sharex="col", squeeze=False)
        for column, (quantity, split) in zip(grid.T, splits.items(), strict=True):
            lines = _draw(column, scores, list(split.values()))
            labels = [f"{span}\nn={len(indices):,}" for span, indices in split.items()]
            column[-1].set_xticks(range(len(split)), labels)
            column[-1].set(xlabel=quantity, xlim=(-0.5, len(split) - 0.5))
        grid[0, 0].set_ylabel(f"{measure_name(some_score)} (%)")
        if with_gains:
            grid[1, 0].set_ylabel("Difference from CE")
        figure.align_ylabels()
        add_legend(figure, lines, 6)
    return figure


def buckets(values: Sequence[int], step: int) -> dict[str, list[int]]:
    """The indices in each bucket that has any. Where no value reaches the last, they are narrower."""
    if max(values) <= step * (N_BUCKETS - 1):
        step = max(1, min(step, math.ceil(max(values) / N_BUCKETS)))
    members: dict[int, list[int]] = {}
    for index, value in enumerate(values):
        members.setdefault(min(max(0, value - 1) // step, N_BUCKETS - 1), []).append(index)

    def label(bucket: int) -> str:
        low, high = bucket * step + 1, (bucket + 1) * step
        if bucket in (0, N_BUCKETS - 1):
            return f">{low - 1}" if bucket else f"≤{high}"
        return f"{low}–{high}" if step > 1 else str(low)

    return {label(bucket): members[bucket] for bucket in sorted(members)}


def _chosen(scores: dict[str, list[Score]], systems: Sequence[str] | None) -> dict[str, list[Score]]:
    if systems is None:
        systems = [s for s in scores if s in SHOWN_BY_DEFAULT or s not in SYSTEM_LABELS] or list(scores)
    if missing := [system for system in systems if system not in scores]:
        raise NothingToShow(f"Figure 3 has no scores of {', '.join(missing)} on the first test set")
    if not systems:
        raise NothingToShow("Figure 3 needs scores on the first test set: fine-tune a model first")
    return {system: scores[system] for system in systems}


def _draw(
    column: Sequence[Axes], scores: dict[str, list[Score]], split: list[list[int]]
) -> dict[str, Artist]:
    parts = {
        system: [[score.subset(indices) for score in seeds] for indices in split]
        for system, seeds in scores.items()
    }
    lines = {}
    for index, (system, by_bucket) in enumerate(parts.items()):
        shift = (index - (len(parts) - 1) / 2) * min(0.15, 0.7 / len(parts))
        style = system_look(system, parts)
        values = [[part.value for part in seeds] for seeds in by_bucket]
        spreads = [(fmean(seeds), min(seeds), max(seeds)) for seeds in values]
        lines[system_label(system)] = _points(column[0], spreads, shift, style)
        if len(column) > 1 and system != "ce":
            _points(column[1], list(map(_gain, by_bucket, parts["ce"])), shift, style)
    if len(column) > 1:
        column[1].axhline(0, color="0.4", linewidth=0.7, zorder=1)
    return lines


def _gain(system: list[Score], baseline: list[Score]) -> tuple[float, float, float]:
    found = compare(system, baseline, RESAMPLES)
    if len(system[0].statistics) < FEWEST_FOR_INTERVAL:
        return found.difference, found.difference, found.difference
    return found.difference, *found.interval


def _points(axes: Axes, fractions: list[tuple[float, float, float]], shift: float, style: dict) -> Artist:
    """Each triple is a point, and the two ends of its bar."""
    middles, lows, highs = ([100 * value for value in part] for part in zip(*fractions, strict=True))
    places = [bucket + shift for bucket in range(len(fractions))]
    style = style | {"linestyle": "none", "markersize": 4}
    axes.vlines(places, lows, highs, color=style["color"], linewidth=0.8)
    return axes.plot(places, middles, **style)[0]
