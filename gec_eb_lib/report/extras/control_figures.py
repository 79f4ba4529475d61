"""Precision against recall as the threshold rises, and exposure bias against distance from the mistake."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.extras.sweeps import (
    ANY_DISTANCE,
    drawn,
    seeds_by_system,
    shares_made,
    swept,
    swept_tests,
)
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Caption
from gec_eb_lib.report.render.plot import Plot, Point, Series, system_looks
from gec_eb_lib.report.selection import label_of_test, main_tests, provenance
from gec_eb_lib.results import Results

# In source words between the mistake and the edit.
DISTANCES = {"1": range(2), "2–3": range(2, 4), "4–7": range(4, 8), ">7": ANY_DISTANCE[8:]}


def precision_recall(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None, **look: Any
) -> CaptionedFigure:
    """A panel for each test set."""
    results, plots = choose(results, systems, tests, labels), []
    seeds = {test: seeds_by_system(results.sweeps, test) for test in swept_tests(results)}
    shown = drawn(results, {name for own in seeds.values() for name in own})
    for test, own in seeds.items():
        series = [
            Series(results.system(name).label, index, _curve(results, test, name, own[name]))
            for name, index in system_looks(shown).items()
            if name in own
        ]
        plots.append(Plot("Recall (%)", "Precision (%)", series, label_of_test(results, test)))
    notes = [
        "Each curve starts at the right, with every edit, and drops the least confident edits towards the "
        "left. Means over seeds. A system that is only more cautious than CE lies on CE's curve.",
        *base_notes(results, shown, means_on=seeds),
    ]
    title = "Precision and recall as the threshold on confidence rises"
    return make_figure(plots, Caption(title, provenance(results), notes), 2, **look)


def _curve(results: Results, test: str, system: str, seeds: Sequence[int]) -> list[Point]:
    runs = [[score.summary() for score in swept(results, test, system, seed)] for seed in seeds]
    return [
        Point(*(100 * fmean(each[quantity] for each in of_seeds) for quantity in ("recall", "precision")))
        for of_seeds in zip(*runs, strict=True)
        # With no edit left, a scorer's precision of 1 would be no point of the curve.
        if all(each["tp"] + each["fp"] for each in of_seeds)
    ]


def exposure_by_distance(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None, **look: Any
) -> CaptionedFigure:
    """On the first test set that it was counted on."""
    results = choose(results, systems, tests, labels)
    test = next((name for name in main_tests(results) if seeds_by_system(results.exposure, name)), "")
    if not test:
        raise NothingToShow("These results hold no counts of the edits after a first mistake.")
    shown = drawn(results, seeds_by_system(results.exposure, test))
    counted = shares_made(results, test, shown, list(DISTANCES.values()))
    made, gaps = [], []
    for name, index in system_looks(shown).items():
        found = {
            x: counted[name, span] for x, span in enumerate(DISTANCES.values()) if (name, span) in counted
        }
        label = results.system(name).label
        made.append(Series(label, index, [Point(x, 100 * each.own.value) for x, each in found.items()]))
        ends = {x: 100 * np.array([each.gap.value, *each.gap.interval()]) for x, each in found.items()}
        gaps.append(Series(label, index, [Point(x, *values) for x, values in ends.items()]))
    sizes = [each.n_edits if (each := counted.get((shown[0], span))) else 0 for span in DISTANCES.values()]
    spans = [f"{span}\n({n:,.0f})" for span, n in zip(DISTANCES, sizes, strict=True)]
    plots = [
        Plot("Words since the mistake", "Edits made (%)", made, categories=spans),
        Plot("Words since the mistake", "Gap (points)", gaps, categories=spans, level=0),
    ]
    notes = [
        "Left: the share made after the model's own prefix. Right: how "
        "many more it makes after the gold prefix, "
        f"with 95% intervals. In brackets: the number of edits in a run of {made[0].label}.",
        *base_notes(results, shown, means_on=[test]),
    ]
    title = f"The gold edits after an output's first mistake, on {label_of_test(results, test)}"
    return make_figure(plots, Caption(title, provenance(results), notes), 2, **look)
