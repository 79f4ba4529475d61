"""Tables 3 and 13: every system's scores, with significance."""

from collections.abc import Sequence
from typing import Any

from gec_eb_lib.report.selection import (
    METHODS,
    NothingToShow,
    baselines_of,
    estimates_by_system,
    label_of_test,
    main_tests,
    measure_name,
    minus,
    missing_notes,
    own_corpora,
    paper,
    protocol_notes,
    scored_tests,
    scores_by_system,
    system_label,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.report.typeset import Panel
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.significance import Estimate
from gec_eb_lib.suffixes import ENSEMBLE

Row = dict[str, Any]

LEVEL = 0.01
MARKS = {"ce": "*", "da": "†"}
MARKS_NOTE = f"Marks: better than CE (*) or DA (†) at p < {LEVEL}, by a one-sided paired bootstrap."
VARIANTS_NOTE = "A variant such as da-x is tested against ce-x, where there is one."
METRIC_LABELS = {"m2": "M2", "errant": "ERRANT", "gleu": "GLEU"}


def table3(results: Results) -> Table:
    """The frame has a row for each system on each test set. Scores are in per cent, means over seeds."""
    if not results.scores:
        raise NothingToShow("Table 3 needs scores, and these results have none: fine-tune a model first")
    return _score_table("table3", "Table 3. Scores on the test sets", results, main_tests(results))


def table13(results: Results) -> Table:
    """As Table 3, on the test sets of other domains."""
    wanted = paper()["table13"]["test_sets"]
    tests = [name for name in wanted if name in scored_tests(results)]
    if not tests:
        raise NothingToShow(f"Table 13 needs scores on any of {', '.join(wanted)}: add them to `extra_tests`")
    return _score_table("table13", "Table 13. Scores in other domains", results, tests)


def measured_rows(results: Results, test: str) -> dict[str, Row]:
    """By system."""
    estimates, rows = estimates_by_system(results, test), {}
    singles = [system for system in estimates if not system.endswith(ENSEMBLE)]
    for system, scores in scores_by_system(results, test).items():
        row: Row = {"system": system_label(system, results.labels), "test_set": test}
        row |= {"metric": scores[0].metric, "origin": "measured", "measure": measure_name(scores[0])}
        row |= _summary(estimates[system], scores[0].metric)
        for role, baseline in baselines_of(system, singles).items():
            row[f"vs_{role}_system"] = system_label(baseline, results.labels)
            row |= difference(f"vs_{role}", estimates[system]["value"], estimates[baseline]["value"])
        row["marks"] = "".join(mark for role, mark in MARKS.items() if row.get(f"vs_{role}_p", 1) < LEVEL)
        rows[system] = row | _changed(results, system) | {"signature": str(scores[0].signature)}
    return rows


def difference(column: str, system: Estimate, baseline: Estimate) -> Row:
    found = system.against(baseline)
    low, high = found.interval
    points = {column: 100 * found.difference, f"{column}_low": 100 * low, f"{column}_high": 100 * high}
    return points | {f"{column}_p": found.p, f"{column}_sign_test_p": found.sign_test_p}


def score_text(row: Row) -> str:
    spread = f"±{row['sd']:.1f}" if row["origin"] == "measured" and row["seeds"] > 1 else ""
    return f"{row.get('f', row.get('gleu')):.1f}{spread}"


def score_cells(row: Row) -> dict[str, str]:
    parts = {"P": f"{row['precision']:.1f}", "R": f"{row['recall']:.1f}"} if "precision" in row else {}
    return {**parts, row["measure"]: score_text(row) + row["marks"]}


def interval_text(row: Row, column: str) -> str:
    return f"[{signed(row[f'{column}_low'])}, {signed(row[f'{column}_high'])}]"


def seed_notes(rows: Sequence[Row], spread: bool = True) -> list[str]:
    seeds = {row["seeds"] for row in rows if row["system"] != system_label("base")}
    several = "Measured scores are means over seeds" + (", ± their standard deviation." if spread else ".")
    one = "For a system with one seed, intervals and p leave out training's randomness."
    return [several] * bool(seeds - {1}) + [one] * (1 in seeds)


def _score_table(name: str, title: str, results: Results, tests: list[str]) -> Table:
    rows, differences, systems = [], [], set()
    measured = Panel("Measured", "System")
    for test in tests:
        label = label_of_test(results, test)
        differences.append(Panel(f"Measured differences on {label}", "Systems"))
        for system, row in measured_rows(results, test).items():
            if system.endswith(ENSEMBLE):
                continue  # Table 2 has it
            rows.append(row)
            systems.add(system)
            group = f"{label} ({METRIC_LABELS[row['metric']]})"
            measured.put(row["system"], group, {"Seeds": str(row["seeds"]), **score_cells(row)})
            for column in (f"vs_{role}" for role in MARKS if f"vs_{role}" in row):
                pair = minus(row["system"], row[f"{column}_system"])
                differences[-1].put(pair, "", _difference_cells(row, column))
    for row in rows if name == "table3" else []:
        if "changed_percent" in row:
            measured.put(row["system"], "Input", {"Changed %": f"{row['changed_percent']:.2f}"})

    notes = [MARKS_NOTE, *_notes(rows, measured), *protocol_notes(results, tests, systems)]
    panels = [measured, *differences]
    # A table of the user's own test sets is for their report, where the paper's numbers have no place.
    if set(tests) - own_corpora(results):
        reported_rows, reported = _reported(name)
        rows += reported_rows
        panels.insert(1, reported)
        notes.append("The paper's marks come from its sign test.")
        absent = [system_label(method) for method in METHODS if method not in systems]
        if name == "table3":
            notes.append("Its BEA-2019 test set is blind: it has no marks, and is not the dev set.")
        else:
            absent += [its["label"] for test, its in paper()[name]["test_sets"].items() if test not in tests]
        notes += missing_notes(absent)
    return make_table(name, f"{title}, in per cent", results, rows, panels, notes)


def _summary(estimates: dict[str, Estimate], metric: str) -> Row:
    value = estimates["value"]
    row: Row = {"seeds": len(value.by_seed)}
    row |= {name: 100 * estimates[name].value for name in ("precision", "recall") if name in estimates}
    row["gleu" if metric == "gleu" else "f"] = 100 * value.value
    row["sd"] = 100 * float(value.by_seed.std(ddof=1)) if row["seeds"] > 1 else float("nan")
    low, high = value.interval()
    return row | {"low": 100 * max(0.0, low), "high": 100 * min(1.0, high)}


def _changed(results: Results, system: str) -> Row:
    """Over all updates of all seeds. Older results did not count tokens."""
    logs = [history.logs.get("updates", []) for key, history in results.histories.items() if key[0] == system]
    counted = [row for log in logs for row in log if "changed" in row]
    n_tokens = sum(row["tokens"] for row in counted)
    if system == "base" or not n_tokens:
        return {}
    return {"changed_percent": 100 * sum(row["changed"] for row in counted) / n_tokens}


def _reported(name: str) -> tuple[list[Row], Panel]:
    source = paper()
    rows, panel = [], Panel(f"Reported by {source['citation']}: {source['model']}", "System")
    for test, test_set in source[name]["test_sets"].items():
        facts = {"test_set": test, "metric": test_set["metric"], "seeds": source[name]["seeds"], "marks": ""}
        facts |= {"origin": "reported", "measure": "GLEU" if test_set["metric"] == "gleu" else "F0.5"}
        for system, numbers in test_set["systems"].items():
            rows.append({"system": system_label(system), **facts, **numbers})
            panel.put(system_label(system), test_set["label"], score_cells(rows[-1]))
    return rows, panel


def _difference_cells(row: Row, column: str) -> dict[str, str]:
    def chance(p: float) -> str:
        return "<0.0001" if p < 0.0001 else f"{p:.4f}"

    return {
        row["measure"]: signed(row[column]),
        "95% interval": interval_text(row, column),
        "p": chance(row[f"{column}_p"]),
        "sign test p": chance(row[f"{column}_sign_test_p"]),
    }


def _notes(rows: list[Row], measured: Panel) -> list[str]:
    notes = []
    if any(row.get(f"vs_{role}_system", role.upper()) != role.upper() for row in rows for role in MARKS):
        notes.append(VARIANTS_NOTE)
    if system_label("base") in measured.cells:
        notes.append("Base is the model before fine-tuning.")
    if "Input" in measured.groups:
        notes.append("Changed %: the decoder-input tokens trained on that were not gold; near 0, it is CE.")
    elif not any("changed_percent" in row for row in rows):
        notes.append("These results do not hold the share of decoder-input tokens that a method changed.")
    return notes + seed_notes(rows)
