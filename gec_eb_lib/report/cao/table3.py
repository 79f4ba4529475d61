"""Tables 3 and 13: every system's scores, with significance."""

from gec_eb_lib.report.render.typeset import Panel
from gec_eb_lib.report.score_rows import (
    MARKS,
    MARKS_NOTE,
    VARIANTS_NOTE,
    Row,
    interval_text,
    measured_rows,
    score_cells,
    seed_notes,
)
from gec_eb_lib.report.selection import (
    METHODS,
    NothingToShow,
    label_of_test,
    main_tests,
    minus,
    missing_notes,
    own_corpora,
    paper,
    protocol_notes,
    scored_tests,
    system_label,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.systems import CAO, system_named


def table3(results: Results) -> Table:
    """The frame has a row for each system on each test set. Scores are in per cent, means over seeds."""
    results = results.of_paper(CAO)
    if not results.scores:
        raise NothingToShow("Table 3 needs scores, and these results have none: fine-tune a model first")
    return _score_table("table3", "Table 3. Scores on the test sets", results, main_tests(results))


def table13(results: Results) -> Table:
    """As Table 3, on the test sets of other domains."""
    results = results.of_paper(CAO)
    wanted = paper()["table13"]["test_sets"]
    tests = [name for name in wanted if name in scored_tests(results)]
    if not tests:
        raise NothingToShow(f"Table 13 needs scores on any of {', '.join(wanted)}: add them to `extra_tests`")
    return _score_table("table13", "Table 13. Scores in other domains", results, tests)


def _score_table(name: str, title: str, results: Results, tests: list[str]) -> Table:
    rows, differences, systems = [], [], set()
    measured = Panel("Measured", "System")
    for test in tests:
        label = label_of_test(results, test)
        differences.append(Panel(f"Measured differences on {label}", "Systems"))
        for system, row in measured_rows(results, test).items():
            if system_named(system).is_ensemble:
                continue  # Table 2 has it
            rows.append(row)
            systems.add(system)
            group = f"{label} ({METRICS[row['metric']].label})"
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


def _reported(name: str) -> tuple[list[Row], Panel]:
    source = paper()
    rows, panel = [], Panel(f"Reported by {source['citation']}: {source['model']}", "System")
    for test, test_set in source[name]["test_sets"].items():
        facts = {"test_set": test, "metric": test_set["metric"], "seeds": source[name]["seeds"], "marks": ""}
        facts |= {"origin": "reported", "measure": METRICS[test_set["metric"]].measure(0.5)}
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
