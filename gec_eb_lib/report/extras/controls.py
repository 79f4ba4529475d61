"""The controls table: each system against a CE that is as cautious, and exposure bias measured directly."""

from statistics import fmean

from gec_eb_lib.analysis.equal_precision import Curves, at_equal_precision, best_place, curves
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.choice import Labels, Names, choose, ordered
from gec_eb_lib.report.extras.sweeps import (
    ANY_DISTANCE,
    Made,
    seeds_by_system,
    shares_made,
    swept,
    swept_tests,
    thresholds_of,
)
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import Row, difference, interval_text, seed_notes
from gec_eb_lib.report.selection import (
    dev_notes,
    label_of_test,
    replicates_of,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.significance import Estimate

NOTES = (
    "An edit's confidence is the share of the n-best list's probability on outputs that make it. A "
    "threshold drops the edits below it.",
    "Best threshold: each run's own, chosen on the dev set. Equal precision: that of the most cautious run "
    "of the system or its CE; every other run is read off its test curve there.",
    "Later edits are the gold edits after an output's first mistake. The gap is how many more of them the "
    "model makes when it reads the gold prefix: all that a cure for exposure bias could win on them.",
    "Minutes are of fine-tuning alone, as logged on whatever machine ran it. They leave out what a method "
    "prepares first, such as candidates and their weights.",
)


def controls(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    """The frame has a row for each system on each test set. Scores are in per cent, means over seeds."""
    results, rows, panels = choose(results, systems, tests, labels), [], []
    for test in (tests := swept_tests(results)):
        own_rows = _rows(results, test)
        rows += own_rows
        panels += _panels(own_rows, label_of_test(results, test))
    shown = (system for test in tests for system in seeds_by_system(results.sweeps, test))
    notes = [*seed_notes(rows, spread=False), *base_notes(results, shown, means_on=tests)]
    title = "Each system against an equally cautious CE, and its exposure gap"
    return make_table("controls", title, results, rows, panels, notes, [*NOTES, *dev_notes(results, tests)])


def _rows(results: Results, test: str) -> list[Row]:
    seeds = seeds_by_system(results.sweeps, test)
    runs = {name: [swept(results, test, name, seed) for seed in seeds[name]] for name in seeds}
    found = curves(runs, {name: replicates_of(results, name, seeds[name]) for name in seeds})
    places = {name: _best_places(results, test, name, seeds[name]) for name in seeds}
    rows, made = [], shares_made(results, test, seeds)
    for system, own in ((name, found[name]) for name in ordered(results, found)):
        row: Row = {"system": results.system(system).label, "test_set": test, "origin": "measured"}
        row |= {
            "seeds": len(seeds[system]),
            "measure": results.scores[test, system, seeds[system][0]].measure,
        }
        row |= _scores("", own.with_every_edit()) | _minutes(results, system)
        if places[system]:
            chosen = zip(seeds[system], places[system], strict=True)
            row["best_thresholds"] = " ".join(
                f"{thresholds_of(results, test, system, s)[i]:g}" for s, i in chosen
            )
            row |= _scores("best_", own.at(places[system]))
        if ce := results.system(system).baselines(found).get("ce"):
            row["vs_ce_system"] = results.system(ce).label
            row |= _against(own, found[ce], places[system], places[ce])
        rows.append(row | _exposure(made.get((system, ANY_DISTANCE))))
    return rows


def _best_places(results: Results, test: str, system: str, seeds: list[int]) -> list[int]:
    """Empty unless the dev set was measured for every seed."""
    dev = results.test_sets[test].dev_name
    if not all((dev, system, seed) in results.dev_sweeps for seed in seeds):
        return []
    return [best_place(swept(results, test, system, seed, on_dev=True)) for seed in seeds]


def _scores(prefix: str, estimates: dict[str, Estimate]) -> Row:
    return {prefix + name.replace("value", "f"): 100 * each.value for name, each in estimates.items()}


def _minutes(results: Results, system: str) -> Row:
    seconds = [history.seconds for key, history in results.histories.items() if key[0] == system != "base"]
    return {"minutes": fmean(seconds) / 60} if seconds else {}


def _against(own: Curves, ce: Curves, own_places: list[int], ce_places: list[int]) -> Row:
    row = difference("vs_ce", own.with_every_edit()["value"], ce.with_every_edit()["value"])
    if own_places and ce_places:
        row |= difference("best_vs_ce", own.at(own_places)["value"], ce.at(ce_places)["value"])
    level, recall, of_ce = at_equal_precision(own, ce)
    if recall.by_seed.all() and of_ce.by_seed.all():
        row |= {"equal_precision": 100 * level, "equal_recall": 100 * recall.value}
        row |= {"equal_ce_recall": 100 * of_ce.value} | difference("equal_vs_ce", recall, of_ce)
    return row


def _exposure(made: Made | None) -> Row:
    if not made:
        return {}
    shares = {"own_prefix": made.own.value, "gold_prefix": made.gold.value, "gap": made.gap.value}
    shares |= dict(zip(("gap_low", "gap_high"), made.gap.interval(), strict=True))
    return {"later_edits": made.n_edits} | {name: 100 * share for name, share in shares.items()}


def _panels(rows: list[Row], test: str) -> list[Panel]:
    plain, best, equal, exposure = panels = [
        Panel(f"{test}: {heading}", "System")
        for heading in ("with every edit", "at the best threshold", "at equal precision", "later edits made")
    ]
    baselines = {row["vs_ce_system"] for row in rows if "vs_ce" in row}
    for row in rows:
        name, scores = row["system"], {"P": "precision", "R": "recall", row["measure"]: "f"}
        plain.put(name, "", {"Seeds": str(row["seeds"])} | _cells(row, {"Minutes": "minutes", **scores}))
        if "best_f" in row:
            best.put(name, "", {"Thresholds": row["best_thresholds"]})
            best.put(name, "", _cells(row, {head: f"best_{column}" for head, column in scores.items()}))
        if "equal_precision" in row:
            equal.put(
                name,
                "",
                _cells(row, {"P": "equal_precision", "R": "equal_recall", "CE's R": "equal_ce_recall"}),
            )
        for panel, column in ((plain, "vs_ce"), (best, "best_vs_ce"), (equal, "equal_vs_ce")):
            if column in row:
                which = {"Which": row["vs_ce_system"]} if len(baselines) > 1 else {}
                measure = "R" if panel is equal else row["measure"]
                cells = {measure: signed(row[column]), "95% interval": interval_text(row, column)}
                panel.put(name, "Minus CE", cells | which)
        if "gap" in row:
            exposure.put(name, "", {"Later edits": f"{row['later_edits']:,.0f}"})
            exposure.put(name, "", _cells(row, {"Own prefix": "own_prefix", "Gold prefix": "gold_prefix"}))
            exposure.put(name, "", {"Gap": signed(row["gap"]), "95% interval": interval_text(row, "gap")})
    return panels


def _cells(row: Row, columns: dict[str, str]) -> dict[str, str]:
    return {head: f"{row[column]:.1f}" for head, column in columns.items() if column in row}
