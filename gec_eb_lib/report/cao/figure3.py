"""Figure 3: scores by the length of the source and by the number of gold edits."""

import math
from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gec_eb_lib.errors import GecError
from gec_eb_lib.report.render.canvas import add_legend, canvas, system_look
from gec_eb_lib.report.selection import (
    NothingToShow,
    base_notes,
    listing,
    paper,
    provenance,
    scores_by_system,
    system_label,
)
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Score
from gec_eb_lib.scoring.significance import Estimate, resample
from gec_eb_lib.systems import CAO, LABELS, system_named

# Four buckets of these widths end where the paper's last ones begin: above 56 tokens and 8 edits.
N_BUCKETS, LENGTH_STEP, EDITS_STEP = 5, 14, 2
# The paper's three, and DA. More would crowd the figure.
SHOWN_BY_DEFAULT = ("ce", "rn-sent", "da", "dm")
MOST_BY_DEFAULT = 6
QUANTITIES = {"tokens": "Source length in tokens", "edits": "Gold edits"}
RESAMPLES = 2000
# Resampling fewer sentences than this gives intervals that look surer than they are.
FEWEST_FOR_INTERVAL = 10


def figure3(results: Results, systems: Sequence[str] | None = None) -> Figure:
    """On the first test set. Below the scores stands each system's difference from CE, if CE is shown."""
    results = results.of_paper(CAO)
    name = next(iter(results.test_sets), "")
    everything = scores_by_system(results, name)
    scores = _chosen(everything, systems)
    by_unit, some_score = splits(results, name), next(iter(scores.values()))[0]

    with_gains = "ce" in scores and len(scores) > 1
    note = f"Measured on {results.test_sets[name].label}; n is the number of sentences in a bucket."
    if any(len(seeds) > 1 for seeds in scores.values()):
        note += " Scores are means over seeds, with bars from lowest to highest."
    if with_gains:
        note += f" Differences have 95% bootstrap intervals where n ≥ {FEWEST_FOR_INTERVAL}."
    if left_out := [s for s in everything if s not in (*scores, "base") and not system_named(s).is_ensemble]:
        note += f" Not shown: {listing(system_label(system, results.systems) for system in left_out)}."
    source = paper()
    reported = f"Reported by {source['citation']}: {source['claims']['figure3']}."
    notes = [provenance(results), note, *base_notes(results, scores), reported]
    with canvas(5.6 if with_gains else 3.9, notes) as figure:
        grid = figure.subplots(2 * (1 + with_gains)).reshape(2, -1)
        for panels, (unit, split) in zip(grid, by_unit.items(), strict=True):
            lines = _draw(panels, scores, list(split.values()))
            for axes, label in zip(panels, (f"{some_score.measure} (%)", "Minus CE"), strict=False):
                axes.set(
                    ylabel=label, xlim=(-0.5, len(split) - 0.5), xticks=range(len(split)), xticklabels=[]
                )
            panels[-1].set_xticklabels([f"{span}\nn={len(indices):,}" for span, indices in split.items()])
            panels[-1].set_xlabel(QUANTITIES[unit])
        figure.align_ylabels()
        add_legend(figure, {system_label(system, results.systems): line for system, line in lines.items()})
    return figure


def splits(results: Results, name: str) -> dict[str, dict[str, list[int]]]:
    """A test set's buckets, by "tokens" and by "edits"."""
    test_set = results.test_sets[name]
    sizes = {len(score.statistics) for key, score in results.scores.items() if key[0] == name}
    if len(sizes | {len(test_set.lengths), len(test_set.n_edits)}) > 1:
        raise GecError(f"{name}: its scores, lengths and edit counts are not of the same sentences")
    return {"tokens": buckets(test_set.lengths, LENGTH_STEP), "edits": buckets(test_set.n_edits, EDITS_STEP)}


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
        own = [system for system in scores if system not in LABELS and not system_named(system).is_ensemble]
        usual = [system for system in scores if system in SHOWN_BY_DEFAULT]
        if len(usual) == len(SHOWN_BY_DEFAULT) and len(usual + own) > MOST_BY_DEFAULT:
            own = []  # the paper's figure, rather than that with an arbitrary few of the others
        systems = (usual + own or list(scores))[:MOST_BY_DEFAULT]
    if missing := [system for system in systems if system not in scores]:
        raise NothingToShow(f"Figure 3 has no scores of {', '.join(missing)} on the first test set")
    if not systems:
        raise NothingToShow("Figure 3 needs scores on the first test set: fine-tune a model first")
    return {system: scores[system] for system in systems}


def _draw(
    panels: Sequence[Axes], scores: dict[str, list[Score]], split: list[list[int]]
) -> dict[str, Artist]:
    by_bucket = []
    for indices in split:
        found = resample([[score.subset(indices) for score in seeds] for seeds in scores.values()], RESAMPLES)
        by_bucket.append({system: each["value"] for system, each in zip(scores, found, strict=True)})
    lines = {}
    for index, system in enumerate(scores):
        shift = (index - (len(scores) - 1) / 2) * min(0.17, 0.8 / len(scores))
        style, own = system_look(system, scores), [bucket[system] for bucket in by_bucket]
        spreads = [(each.value, each.by_seed.min(), each.by_seed.max()) for each in own]
        lines[system] = _points(panels[0], spreads, shift, style)
        if len(panels) > 1 and system != "ce":
            gains = map(_gain, own, (bucket["ce"] for bucket in by_bucket), map(len, split))
            _points(panels[1], list(gains), shift, style)
    if len(panels) > 1:
        panels[1].axhline(0, color="0.4", linewidth=0.7, zorder=1)
    return lines


def _gain(system: Estimate, baseline: Estimate, n_sentences: int) -> tuple[float, float, float]:
    found = system.against(baseline)
    if n_sentences < FEWEST_FOR_INTERVAL:
        return found.difference, found.difference, found.difference
    return found.difference, *found.interval


def _points(axes: Axes, fractions: list[tuple[float, float, float]], shift: float, style: dict) -> Artist:
    """Each triple is a point, and the two ends of its bar."""
    middles, lows, highs = ([100 * value for value in part] for part in zip(*fractions, strict=True))
    places = [bucket + shift for bucket in range(len(fractions))]
    style = style | {"linestyle": "none", "markersize": 4}
    axes.vlines(places, lows, highs, color=style["color"], linewidth=0.8)
    return axes.plot(places, middles, **style)[0]
