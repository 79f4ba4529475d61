"""Table 3: precision, recall and F of every system, with significance."""

from collections.abc import Collection
from statistics import fmean, stdev
from typing import Any

from gec_eb_lib.report.selection import NothingToShow, measure_name, paper, scores_by_system, system_label
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.report.typeset import Panel
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Comparison, Score, compare, interval

LEVEL = 0.01
MARKS = {"ce": "*", "da": "†"}
METRIC_LABELS = {"m2": "M2", "errant": "ERRANT", "gleu": "GLEU"}


def table3(results: Results) -> Table:
    """The frame has a row for each system on each test set. Scores are in per cent, means over seeds."""
    if not results.scores:
        raise NothingToShow("Table 3 needs scores, and these results have none: fine-tune a model first")
    rows, differences = [], []
    measured = Panel("Measured", "System")
    scored = {test_set for test_set, _, _ in results.scores}
    for name in [name for name in results.test_sets if name in scored] + sorted(
        scored - {*results.test_sets}
    ):
        label = results.test_sets[name].label if name in results.test_sets else name
        by_system = scores_by_system(results, name)
        gains = Panel(f"Measured differences on {label}", "Systems")
        for system, scores in by_system.items():
            comparisons = {
                baseline: compare(scores, by_system[baseline])
                for baseline in _baselines_of(system)
                if baseline in by_system
            }
            row = {"system": system_label(system), "test_set": name, **_measured(scores, comparisons)}
            rows.append(row)
            group = f"{label} ({METRIC_LABELS[row['metric']]})"
            cells = _score_cells(row, measure_name(scores[0]))
            measured.put(row["system"], group, {"Seeds": str(len(scores)), **cells})
            for baseline, comparison in comparisons.items():
                pair = f"{row['system']} − {system_label(baseline)}"
                gains.put(pair, "", _difference_cells(comparison, measure_name(scores[0])))
        differences.append(gains)
    reported_rows, reported = _reported({system for _, system, _ in results.scores})
    title = "Table 3. Scores on the test sets, in per cent"
    panels = [measured, reported, *differences]
    return make_table("table3", title, results, rows + reported_rows, panels, _notes(rows, reported_rows))


def _baselines_of(system: str) -> tuple[str, ...]:
    return {"base": (), "ce": (), "da": ("ce",)}.get(system, ("ce", "da"))


def _measured(scores: list[Score], comparisons: dict[str, Comparison]) -> dict[str, Any]:
    summaries = [score.summary() for score in scores]
    row: dict[str, Any] = {"metric": scores[0].metric, "origin": "measured", "seeds": len(scores)}
    for quantity in ("precision", "recall", "f", "gleu"):
        if quantity in summaries[0]:
            row[quantity] = 100 * fmean(summary[quantity] for summary in summaries)
    row["sd"] = 100 * stdev(score.value for score in scores) if len(scores) > 1 else float("nan")
    row["low"], row["high"] = (100 * end for end in interval(scores))
    row["marks"] = "".join(MARKS[baseline] for baseline, found in comparisons.items() if found.p < LEVEL)
    for baseline, found in comparisons.items():
        row[f"vs_{baseline}"] = 100 * found.difference
        row[f"vs_{baseline}_low"], row[f"vs_{baseline}_high"] = (100 * end for end in found.interval)
        row[f"vs_{baseline}_p"], row[f"vs_{baseline}_sign_test_p"] = found.p, found.sign_test_p
    return row | {"signature": str(scores[0].signature)}


def _reported(systems: Collection[str]) -> tuple[list[dict[str, Any]], Panel]:
    source = paper()
    rows, panel = [], Panel(f"Reported by {source['citation']}: {source['model']}", "System")
    for name, test_set in source["table3"]["test_sets"].items():
        facts = {"test_set": name, "metric": test_set["metric"], "seeds": source["table3"]["seeds"]}
        for system, numbers in test_set["systems"].items():
            if system in systems:
                row = {"system": system_label(system), "origin": "reported", "marks": "", **facts, **numbers}
                rows.append(row)
                panel.put(row["system"], test_set["label"], _score_cells(row, "F0.5"))
    return rows, panel


def _score_cells(row: dict[str, Any], measure: str) -> dict[str, str]:
    value = f"{row.get('f', row.get('gleu')):.1f}"
    spread = f"±{row['sd']:.1f}" if row["origin"] == "measured" and row["seeds"] > 1 else ""
    parts = {"P": f"{row['precision']:.1f}", "R": f"{row['recall']:.1f}"} if "f" in row else {}
    return {**parts, measure: value + spread + row["marks"]}


def _difference_cells(comparison: Comparison, measure: str) -> dict[str, str]:
    def points(fraction: float) -> str:
        return f"{100 * fraction:+.2f}".replace("-", "−")

    def chance(p: float) -> str:
        return "<0.0001" if p < 0.0001 else f"{p:.4f}"

    low, high = comparison.interval
    return {
        measure: points(comparison.difference),
        "95% interval": f"[{points(low)}, {points(high)}]",
        "p": chance(comparison.p),
        "sign test p": chance(comparison.sign_test_p),
    }


def _notes(measured: list[dict[str, Any]], reported: list[dict[str, Any]]) -> list[str]:
    notes = [
        f"Marks: better than CE (*) or DA (†) at p < {LEVEL}, by a one-sided paired bootstrap; "
        "the paper's marks come from its sign test."
    ]
    if any(row["seeds"] > 1 for row in measured):
        notes.append("Measured scores are means over seeds, ± their standard deviation.")
    else:
        notes.append("With one seed, intervals and p allow for the choice of test sentences only.")
    if any(row["system"] == system_label("base") for row in measured):
        notes.append("Base is the model before fine-tuning.")
    if reported:
        notes.append("The paper's BEA-2019 test set is blind: it has no marks, and is not the dev set.")
    return notes
