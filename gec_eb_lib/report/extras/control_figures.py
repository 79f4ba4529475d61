"""Precision against recall as the threshold rises, and exposure bias against distance from the mistake."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from gec_eb_lib.report.extras.sweeps import (
    ANY_DISTANCE,
    drawn,
    seeds_by_system,
    shares_made,
    swept,
    swept_tests,
)
from gec_eb_lib.report.render.canvas import add_legend, canvas, system_look
from gec_eb_lib.report.selection import (
    NothingToShow,
    base_notes,
    label_of_test,
    main_tests,
    provenance,
    system_label,
)
from gec_eb_lib.results import Results

# In source words between the mistake and the edit.
DISTANCES = {"1": range(2), "2–3": range(2, 4), "4–7": range(4, 8), ">7": ANY_DISTANCE[8:]}


def precision_recall(results: Results, systems: Sequence[str] | None = None) -> Figure:
    """A panel for each test set."""
    tests = swept_tests(results)
    note = (
        "Each curve starts at the right, with every edit, and drops the least confident edits towards the "
        "left. Means over seeds. A system that is only more cautious than CE lies on CE's curve."
    )
    lines: dict[str, Artist] = {}
    seeds_on = {test: seeds_by_system(results.sweeps, test) for test in tests}
    shown_on = {test: drawn(seeds_on[test], systems) for test in tests}
    notes = [provenance(results), note, *base_notes(results, chain(*shown_on.values()))]
    with canvas(0.4 + 2.2 * len(tests), notes) as figure:
        for axes, test in zip(figure.subplots(len(tests), squeeze=False)[:, 0], tests, strict=True):
            seeds, shown = seeds_on[test], shown_on[test]
            for system in shown:
                runs = [[score.summary() for score in swept(results, test, system, s)] for s in seeds[system]]
                # With no edit left, a scorer's precision of 1 would be no point of the curve.
                points = [
                    np.mean([(100 * each["recall"], 100 * each["precision"]) for each in of_seeds], axis=0)
                    for of_seeds in zip(*runs, strict=True)
                    if all(each["tp"] + each["fp"] for each in of_seeds)
                ]
                (line,) = axes.plot(*np.reshape(points, (-1, 2)).T, **system_look(system, shown))
                lines[system_label(system, results.systems)] = line
            axes.set(title=f"Measured on {label_of_test(results, test)}")
            axes.set(xlabel="Recall (%)", ylabel="Precision (%)")
        add_legend(figure, lines)
    return figure


def exposure_by_distance(results: Results, systems: Sequence[str] | None = None) -> Figure:
    """On the first test set that it was counted on."""
    test = next((name for name in main_tests(results) if seeds_by_system(results.exposure, name)), "")
    if not test:
        raise NothingToShow("These results hold no counts of the edits after a first mistake.")
    shown = drawn(seeds_by_system(results.exposure, test), systems)
    counted = shares_made(results, test, shown, list(DISTANCES.values()))
    found = {system: [counted.get((system, span)) for span in DISTANCES.values()] for system in shown}
    note = (
        f"Measured on {label_of_test(results, test)}: the gold edits after an output's first mistake. Above, "
        "the share made after the model's own prefix; below, how many more it makes after the gold prefix, "
        f"with 95% intervals. n is the number of edits in a run of {system_label(shown[0], results.systems)}."
    )
    lines: dict[str, Artist] = {}
    with canvas(3.3, [provenance(results), note, *base_notes(results, shown)]) as figure:
        above, below = figure.subplots(2, sharex=True)
        for index, system in enumerate(shown):
            style, shift = system_look(system, shown), (index - (len(shown) - 1) / 2) * 0.4 / len(shown)
            points = [
                (place + shift, shares.own.value, shares.gap.value, *shares.gap.interval())
                for place, shares in enumerate(found[system])
                if shares
            ]
            places, *fractions = np.reshape(points, (-1, 5)).T
            made, gaps, lows, highs = 100 * np.array(fractions)
            (lines[system_label(system, results.systems)],) = above.plot(places, made, **style)
            below.vlines(places, lows, highs, color=style["color"], linewidth=0.8)
            below.plot(places, gaps, **style | {"linestyle": "none"})
        sizes = [shares.n_edits if shares else 0 for shares in found[shown[0]]]
        labels = [f"{span}\nn={n:,.0f}" for span, n in zip(DISTANCES, sizes, strict=True)]
        above.set(ylabel="Made (%)")
        above.set_ylim(0, 1.1 * above.get_ylim()[1])
        below.axhline(0, color="0.4", linewidth=0.7, zorder=1)
        below.set(ylabel="Gap (points)", xlabel="Words since the mistake")
        below.set_xticks(range(len(labels)), labels)
        figure.align_ylabels()
        add_legend(figure, lines)
    return figure
