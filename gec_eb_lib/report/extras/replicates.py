"""How a difference from CE varies with the seed, and how many replicates it therefore takes to see one."""

from typing import Any

from gec_eb_lib.errors import NotNeeded
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Caption, Panel
from gec_eb_lib.report.render.plot import MOST_LINES, Plot, Point, Series
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import (
    estimates_by_system,
    label_of_test,
    main_tests,
    minus,
    provenance,
    seeds_on,
)
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.power import MOST_REPLICATES, POWER, Spread
from gec_eb_lib.scoring.significance import Estimate
from gec_eb_lib.systems import CAO

GAINS = (0.5, 1.0, 1.4)  # in points; the last is the paper's, of DM over CE


def replicates(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None, **look: Any
) -> CaptionedFigure:
    """A panel for each test set, with a dot for each seed that a system and CE both have.

    Of many systems that the author has not chosen, those with fewer seeds are left out: their wide
    intervals would flatten the others' dots.
    """
    results, plots, shown = choose(results, systems, tests, labels), [], {"ce"}
    is_chosen, results, fewer = bool(systems or results.left_out), results.of_paper(CAO), dict[str, None]()
    for test in main_tests(results):
        found, dots, means = estimates_by_system(results, test), [], []
        if len(gains := _gains(results, test)) > MOST_LINES and not is_chosen:
            most = max(len(gain.by_seed) for gain in gains.values())
            fewer |= {results.system(name).label: None for name in gains if len(gains[name].by_seed) < most}
            gains = {name: gain for name, gain in gains.items() if len(gain.by_seed) == most}
        for x, (name, gain) in enumerate(gains.items()):
            dots += [Point(x, 100 * value) for value in gain.by_seed]
            mean = found[name]["value"].against(found["ce"]["value"])
            means.append(Point(x, *(100 * value for value in (mean.difference, *mean.interval))))
        if gains:
            shown |= {*gains}
            measure = results.scores[test, "ce", seeds_on(results.scores, test, "ce")[0]].measure
            series = [Series("One seed", 1, dots), Series("Mean, with its 95% interval", 0, means)]
            names = [results.system(name).label for name in gains]
            y_label = minus(measure, results.system("ce").label + "'s")
            plots.append(Plot("", y_label, series, label_of_test(results, test), names, level=0))
    if not plots:
        raise NotNeeded("it takes CE and another system, with two seeds or more")
    notes = ["The intervals cover seeds and sentences.", *base_notes(results, shown)]
    notes += [f"Left out, since they have fewer seeds: {', '.join(fewer)}."] * bool(fewer)
    caption = Caption("Each system minus CE, seed by seed, in points", provenance(results), notes)
    return make_figure(plots, caption, 2, **look)


def replicates_needed(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    results, rows = choose(results, systems, tests, labels).of_paper(CAO), []
    panel = Panel("", "Test set")
    for test, (name, n, spread) in spreads(results).items():
        needed = {gain: spread.replicates_for(gain / 100) for gain in GAINS}
        row: Row = {"system": results.system(name).label, "test_set": test, "origin": "measured", "seeds": n}
        row |= {"sd": 100 * spread.between**0.5, "sd_of_test_set": 100 * spread.common**0.5}
        rows.append(row | {f"replicates_for_{gain:g}": n for gain, n in needed.items() if n})
        stub = label_of_test(results, test)
        deviations = {"Replicates": f"{row['sd']:.2f}", "Sentences": f"{row['sd_of_test_set']:.2f}"}
        panel.put(stub, "Standard deviation", deviations)
        counts = {f"{gain:g}": str(n or f">{MOST_REPLICATES}") for gain, n in needed.items()}
        panel.put(stub, "Replicates for a gain of", counts)
    if not rows:
        raise NotNeeded("it takes CE and another system, with two base models or more")
    pair = minus(str(rows[0]["system"]), results.system("ce").label)
    notes = [
        f"With so many, a true gain has a 95% interval above 0 in {POWER:.0%} of experiments. The spread is "
        f"that of {pair} in {rows[0]['seeds']} replicates, or what their sentences imply if that is more, "
        "and is itself uncertain. More replicates do not shrink the part that comes from the sentences."
    ]
    title = "How many replicates it takes to see a gain, in points"
    return make_table("replicates_needed", title, results, rows, [panel], notes)


def spreads(results: Results) -> dict[str, tuple[str, int, Spread]]:
    """By test set: DM or else the last system, its number of replicates, and its difference's spread."""
    found = {}
    for test in main_tests(results):
        if gains := {name: gain for name, gain in _gains(results, test).items() if gain.replicates}:
            name = "dm" if "dm" in gains else list(gains)[-1]
            found[test] = name, len(gains[name].by_seed), Spread.of(gains[name])
    return found


def _gains(results: Results, test: str) -> dict[str, Estimate]:
    """Over CE, of the systems that have two of its seeds or more."""
    found, gains = estimates_by_system(results, test), {}
    seeds = {name: seeds_on(results.scores, test, name) for name in found if results.system(name).has_seeds}
    for name in (name for name in seeds if name != "ce"):
        if len(both := [seed for seed in seeds[name] if seed in seeds.get("ce", ())]) > 1:
            own, ce = (found[each]["value"].at([seeds[each].index(s) for s in both]) for each in (name, "ce"))
            gains[name] = own - ce
    return gains
