"""Figure 3: scores by the length of the source and by the number of gold edits."""

import math
from collections.abc import Sequence
from typing import Any

from gec_eb_lib.errors import GecError, NothingToShow
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.choice import Labels, Names, choose, chosen_order
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Caption
from gec_eb_lib.report.render.plot import MOST_LINES, Plot, Point, Series, system_looks
from gec_eb_lib.report.selection import listing, paper, provenance, replicates_of, scores_by_system, seeds_on
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Score
from gec_eb_lib.scoring.significance import resample
from gec_eb_lib.systems import BASE, CAO, LABELS

# Four buckets of these widths end where the paper's last ones begin: above 56 tokens and 8 edits.
N_BUCKETS, LENGTH_STEP, EDITS_STEP = 5, 14, 2
# The paper's three, and DA. More would crowd the figure.
SHOWN_BY_DEFAULT = ("ce", "rn-sent", "da", "dm")
QUANTITIES = {"tokens": "Source length in tokens", "edits": "Gold edits"}
RESAMPLES = 2000
# Resampling fewer sentences than this gives intervals that look surer than they are.
FEWEST_FOR_INTERVAL = 10


def figure3(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None, **look: Any
) -> CaptionedFigure:
    """On the first test set."""
    return _figure(choose(results, systems, tests, labels).of_paper(CAO), False, look)


def figure3_differences(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None, **look: Any
) -> CaptionedFigure:
    """The same buckets, with each system's difference from CE."""
    return _figure(choose(results, systems, tests, labels).of_paper(CAO), True, look)


def _figure(results: Results, against_ce: bool, look: dict[str, Any]) -> CaptionedFigure:
    name = next(iter(results.test_sets), "")
    everything = scores_by_system(results, name)
    if not (scores := {system: everything[system] for system in _shown(results, list(everything))}):
        raise NothingToShow("Figure 3 needs scores on the first test set: fine-tune a model first")
    if against_ce and ("ce" not in scores or len(scores) < 2):
        raise NothingToShow("differences by length and edits need ce and another system")
    measure, test = next(iter(scores.values()))[0].measure, results.test_sets[name].label
    y_label = f"{measure} minus {results.system('ce').label}'s" if against_ce else f"{measure} (%)"
    plots = [
        Plot(
            QUANTITIES[unit],
            y_label,
            _series(results, name, scores, list(split.values()), against_ce),
            categories=[f"{span}\n({len(indices):,})" for span, indices in split.items()],
            level=0 if against_ce else None,
        )
        for unit, split in splits(results, name).items()
    ]
    notes = ["In brackets: the number of sentences."]
    if against_ce:
        notes.append(
            f"Bars are 95% bootstrap intervals, for buckets of {FEWEST_FOR_INTERVAL} sentences or more."
        )
    elif any(len(seeds) > 1 for seeds in scores.values()):
        notes.append("Means over seeds, with bars from lowest to highest.")
    hidden = [results.system(s) for s in everything if s not in (*scores, BASE)]
    details = [f"Not shown: {listing(system.label for system in hidden)}."] * bool(hidden)
    details.append(f"Reported by {paper()['citation']}: {paper()['claims']['figure3']}.")
    title = (
        f"{'Differences in' if against_ce else 'Figure 3.'} {measure} on "
        f"{test}, by sentence length and gold edits"
    )
    notes += base_notes(results, scores, means_on=[] if against_ce else [name])
    return make_figure(plots, Caption(title, provenance(results), notes, details), 2, **look)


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


def _shown(results: Results, present: list[str]) -> list[str]:
    if chosen_order(results):
        return present
    own = [name for name in present if name not in LABELS and not results.system(name).is_ensemble]
    usual = [name for name in present if name in SHOWN_BY_DEFAULT]
    if len(usual) == len(SHOWN_BY_DEFAULT) and len(usual + own) > MOST_LINES:
        own = []  # the paper's figure, rather than that with an arbitrary few of the others
    return (usual + own or present)[:MOST_LINES]


def _series(
    results: Results, test: str, scores: dict[str, list[Score]], split: list[list[int]], against_ce: bool
) -> list[Series]:
    points: dict[str, list[Point]] = {name: [] for name in scores if not (against_ce and name == "ce")}
    replicates = [replicates_of(results, name, seeds_on(results.scores, test, name)) for name in scores]
    for bucket, indices in enumerate(split):
        subsets = [[score.subset(indices) for score in seeds] for seeds in scores.values()]
        found = dict(
            zip(scores, resample(subsets, RESAMPLES if against_ce else 1, 0, replicates), strict=True)
        )
        for name, own in ((name, found[name]["value"]) for name in points):
            if against_ce:
                gain = own.against(found["ce"]["value"])
                values = [gain.difference, *gain.interval * (len(indices) >= FEWEST_FOR_INTERVAL)]
            else:
                values = [own.value, *[own.by_seed.min(), own.by_seed.max()] * (len(own.by_seed) > 1)]
            points[name].append(Point(bucket, *(100 * value for value in values)))
    looks = system_looks(scores)
    return [Series(results.system(name).label, looks[name], own) for name, own in points.items()]
