"""DM minus CE in three parts: less label smoothing, the candidates, and the reweighting.

The released loss smooths its gold term alone, so it halves the smoothing as it adds the candidates.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gec_eb_lib.analysis.equal_precision import at_equal_precision, curves
from gec_eb_lib.analysis.win_ratios import wins_by_sentence
from gec_eb_lib.errors import NotNeeded
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.extras.sweeps import as_recall, swept
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import Row, interval_text, seed_notes
from gec_eb_lib.report.selection import label_of_test, main_tests, replicates_of, seeds_on
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.significance import Estimate, holm, resample
from gec_eb_lib.systems import RELEASED

HALF, SMOOTHED = "ce-half-smoothing", "da-smoothed"
# Each is the first arm minus the second. The first three add up to the fourth.
PARTS = {
    "Less smoothing": (HALF, "ce"),
    "Candidates": ("da", HALF),
    "Reweighting": ("dm", "da"),
    "All: DM − CE": ("dm", "ce"),
    "Candidates, fully smoothed": (SMOOTHED, "ce"),
}
LEVEL = 0.05
# The protocol of docs/replication.md: what a verdict takes, and the least gain that matters, in points.
N_REPLICATES, LEAST_GAIN = 5, 0.5
VERDICTS = (
    f"A part is shown if it is above 0 with a *, ruled out if its interval ends below {LEAST_GAIN}, "
    "and otherwise open."
)
NOTES = (
    "Less smoothing is CE with half the smoothing minus CE, candidates is DA minus that, and reweighting is "
    f"DM minus DA. Brackets are 95% intervals. * marks a score that differs from 0 (two-sided p < {LEVEL} "
    "after Holm's correction for all scores here).",
)
DETAILS = (
    "Equal precision is that of the most cautious run of any arm; the others are read off their curves "
    "there. An arm's win ratio is the share of gold tokens to which it gives a higher probability than CE "
    "does, and CE's own counts as 50%. Candidates, fully smoothed, is DA with both terms smoothed minus CE.",
)


def decomposition(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    results = choose(results, systems, tests, labels)
    if not (rows := part_rows(results)):
        raise NotNeeded(f"it takes CE, DA and DM under the released loss, and {HALF}")
    panels: dict[str, Panel] = {}
    for row in rows:
        stub = label_of_test(results, row["test_set"])
        panel = panels.setdefault(stub, Panel(stub, "Part"))
        mark = "*" * (row.get("p_holm", 1) < LEVEL)
        cell = f"{signed(row['difference'])}{mark} {interval_text(row, 'difference')}"
        panel.put(row["part"], "", {row["measure"]: cell})
        if "verdict" in row:
            panel.put(row["part"], "", {"Verdict": row["verdict"]})
    shown = {name for test in main_tests(results) for name in _arms(results, test).values()}
    notes = [*NOTES, *seed_notes(rows, spread=False), *base_notes(results, shown) * (rows[0]["seeds"] > 1)]
    notes += [VERDICTS] * any("verdict" in row for row in rows)
    title = "Where DM's gain over CE comes from under the released loss, in points"
    return make_table("decomposition", title, results, rows, list(panels.values()), notes, DETAILS)


def part_rows(results: Results, score_only: bool = False) -> list[Row]:
    """Only the seeds that every arm has count, so that the parts add up."""
    rows = []
    for test in main_tests(results):
        arms = _arms(results, test)
        every = [seeds_on(results.scores, test, name) for name in arms.values()]
        if seeds := sorted(set.intersection(*map(set, every))) if arms else []:
            rows += _rows(results, test, arms, seeds, score_only)
    tested = [row for row in rows if row["quantity"] == "score"]
    for row, p in zip(tested, holm([row["p"] for row in tested]), strict=True):
        row["p_holm"] = p
        row |= {"verdict": _verdict(row)} if row["replicates"] >= N_REPLICATES else {}
    return rows


def _verdict(row: Row) -> str:
    is_small = row["difference_high"] < LEAST_GAIN
    if row["difference"] > 0 and row["p_holm"] < LEVEL:
        return "shown" + f", but under {LEAST_GAIN}" * is_small
    return "ruled out" if is_small else "open"


def _arms(results: Results, test: str) -> dict[str, str]:
    """The system that plays each part. The released options are the profile's own, or each system's."""
    is_own = results.record.settings.get("augmentation", {}).get("smooth_candidates") is False
    arms = {name: name + RELEASED * (not is_own) for name in ("ce", "da", "dm")} | {HALF: HALF}
    if not all(seeds_on(results.scores, test, name) for name in arms.values()):
        return {}
    return arms | ({SMOOTHED: SMOOTHED} if seeds_on(results.scores, test, SMOOTHED) else {})


def _rows(
    results: Results, test: str, arms: Mapping[str, str], seeds: Sequence[int], score_only: bool
) -> list[Row]:
    scores = {arm: [results.scores[test, name, seed] for seed in seeds] for arm, name in arms.items()}
    quantities = {
        ("score", scores["ce"][0].measure): dict(
            zip(arms, (each["value"] for each in resample(list(scores.values()))), strict=True)
        ),
    }
    if not score_only:
        quantities["equal_precision", "Recall at equal precision"] = _recalls(results, test, arms, seeds)
        quantities["win_ratio", "Win ratio over CE"] = _win_ratios(results, test, arms, seeds)
    rows, bases = [], replicates_of(results, arms["ce"], seeds)
    for (quantity, measure), found in quantities.items():
        for part, (first, second) in PARTS.items():
            if first in found:
                ours, theirs = (replace(found[arm], replicates=bases) for arm in (first, second))
                gain, loss = ours.against(theirs), theirs.against(ours)
                row: Row = {"part": part, "test_set": test, "origin": "measured", "seeds": len(seeds)}
                row |= {"replicates": len(bases) or 1, "quantity": quantity, "measure": measure}
                row |= {"difference": 100 * gain.difference}
                row |= {"difference_low": 100 * gain.interval[0], "difference_high": 100 * gain.interval[1]}
                rows.append(row | {"p": min(1.0, 2 * min(gain.p, loss.p))})
    return rows


def _recalls(
    results: Results, test: str, arms: Mapping[str, str], seeds: Sequence[int]
) -> dict[str, Estimate]:
    """Empty if some run never reaches the precision."""
    runs = [(test, name, seed) for name in arms.values() for seed in seeds]
    if not all(run in results.sweeps and results.scores[run].scorer.counts_edits for run in runs):
        return {}
    found = curves({arm: [swept(results, test, name, s) for s in seeds] for arm, name in arms.items()})
    _, *recalls = at_equal_precision(*found.values())
    return dict(zip(arms, recalls, strict=True)) if all(each.by_seed.all() for each in recalls) else {}


def _win_ratios(
    results: Results, test: str, arms: Mapping[str, str], seeds: Sequence[int]
) -> dict[str, Estimate]:
    """They are measured on the first test set alone."""
    tokens, others = results.gold_tokens, [arm for arm in arms if arm != "ce"]
    is_measured = results.win_ratios and all((name, s) in tokens for name in arms.values() for s in seeds)
    if not is_measured or test != next(iter(results.test_sets)):
        return {}
    like = results.scores[test, arms["ce"], seeds[0]]
    sides = [
        [as_recall(wins_by_sentence(tokens[arms[arm], s], tokens[arms["ce"], s]), like) for s in seeds]
        for arm in others
    ]
    found = {arm: each["recall"] for arm, each in zip(others, resample(sides), strict=True)}
    return found | {"ce": Estimate(np.full(len(seeds), 0.5), np.full_like(found["dm"].draws, 0.5))}
