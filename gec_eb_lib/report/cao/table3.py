"""Tables 3 and 13: every system's scores, with significance.

Their frames are alike: a row for each system on each test set, with scores in per cent as means over seeds.
"""

from collections.abc import Sequence

from gec_eb_lib.errors import NothingToShow, NotNeeded
from gec_eb_lib.report.bases import base_notes, short_of_replicates
from gec_eb_lib.report.choice import Chosen, Labels, Names, choose, chosen_order, ordered
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import (
    MARKS,
    MARKS_TEST,
    Row,
    measured_rows,
    score_cells,
    seed_notes,
)
from gec_eb_lib.report.selection import (
    METHODS,
    dev_notes,
    label_of_test,
    main_systems,
    main_tests,
    missing_notes,
    own_corpora,
    paper,
    scored_tests,
    system_label,
)
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.systems import BASE, CAO

CHANGED = "Changed %: the decoder-input tokens trained on that were not gold; near 0, the method is CE."
OF_SEVERAL = {"ce": "the CE that heads its block", "da": "the matching DA"}


def table3(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    results = choose(results, systems, tests, labels).of_paper(CAO)
    return _scores("table3", "Table 3. Scores on the test sets", results, tests_of_table3(results))


def table13(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    """As Table 3, on the test sets of other domains."""
    results = choose(results, systems, tests, labels).of_paper(CAO)
    return _scores("table13", "Table 13. Scores in other domains", results, tests_of_table13(results))


def table3_variants(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    """The variants and controls that Table 3 has no room for, each under its baseline."""
    results = choose(results, systems, tests, labels).of_paper(CAO)
    rows = rows_on(results, tests_of_table3(results))
    present = list(dict.fromkeys(row["name"] for row in rows))
    if not (variants := set(present) - set(main_systems(results, present))):
        raise NotNeeded("Table 3 shows every system of these results")
    variants |= {name for each in variants for name in results.system(each).baselines(present).values()}
    rows = [row for row in rows if row["name"] in variants]
    panel = _panel(results, rows)
    for row in (row for row in rows if "changed_percent" in row):
        panel.put(row["system"], "Input", {"Changed %": f"{row['changed_percent']:.2f}"})
    notes = _notes(results, rows, panel)
    return make_table(
        "table3_variants", "Variants and controls, in per cent", results, rows, [panel], notes, [CHANGED]
    )


def tests_of_table3(results: Results) -> list[str]:
    if not results.scores:
        raise NothingToShow("Table 3 needs scores, and these results have none: fine-tune a model first")
    return main_tests(results)


def tests_of_table13(results: Results) -> list[str]:
    wanted = paper()["table13"]["test_sets"]
    if tests := [name for name in scored_tests(results) if name in wanted]:
        return tests
    raise NothingToShow(f"Table 13 needs scores on any of {', '.join(wanted)}: add them to `extra_tests`")


def rows_on(results: Results, tests: Sequence[str]) -> list[Row]:
    """Ensembles are in Table 2, unless the author names them."""
    rows = (row for test in tests for row in measured_rows(results, test).values())
    return [row for row in rows if chosen_order(results) or not results.system(row["name"]).is_ensemble]


def _scores(name: str, title: str, results: Results, tests: list[str]) -> Table:
    rows = rows_on(results, tests)
    present = list(dict.fromkeys(row["name"] for row in rows))
    shown = [row for row in rows if row["name"] in main_systems(results, present)]
    panel = _panel(results, shown)
    notes, details = _notes(results, shown, panel), dev_notes(results, tests)
    # A table of the user's own test sets is for their report, where the paper's numbers have no place.
    if set(tests) - own_corpora(results):
        reported = _reported_rows(name)
        notes += _put_reported(panel, results, reported, name, tests)
        rows += reported
        absent = {method: system_label(method) for method in METHODS if method not in present}
        if name == "table13":
            absent |= {
                test: its["label"] for test, its in paper()[name]["test_sets"].items() if test not in tests
            }
        details += missing_notes(results, absent)
    names = [row["name"] for row in shown]
    short = {label_of_test(results, test): short_of_replicates(results, test, names) for test in tests}
    for column in panel.columns:
        panel.bold_best(column, without=short.get(column[0], ()))
    return make_table(name, f"{title}, in per cent", results, rows, [panel], notes, details)


def _panel(results: Results, rows: Sequence[Row]) -> Panel:
    """A block for each CE, with the systems that are tested against it."""
    present, panel = ordered(results, (row["name"] for row in rows)), Panel("", "System")
    against = {name: results.system(name).baselines(present).get("ce", "") for name in present}
    heads = [name for name in present if name in against.values()]
    blocks = {
        name: heads.index(head) if (head := name if name in heads else against[name]) else 0
        for name in present
    }
    for name in sorted(present, key=lambda name: (blocks[name], bool(blocks[name]) and name not in heads)):
        panel.cells[results.system(name).label] = {}
    panel.ruled.update(results.system(name).label for name in heads[1:])
    for test in dict.fromkeys(row["test_set"] for row in rows):
        own = [row for row in rows if row["test_set"] == test]
        for label in panel.cells:  # every row has every column, so that they keep their order
            panel.put(label, label_of_test(results, test), dict.fromkeys(score_cells(own[0]), "–"))
        for row in own:
            panel.put(row["system"], label_of_test(results, test), score_cells(row))
    return panel


def _notes(results: Results, rows: Sequence[Row], panel: Panel) -> list[str]:
    metrics = {label_of_test(results, row["test_set"]): METRICS[row["metric"]].label for row in rows}
    notes = [
        f"Scored by {'; '.join(f'{metric} on {test}' for test, metric in metrics.items())}.",
        *seed_notes(rows),
    ]
    if any(f"vs_{role}" in row for row in rows for role in MARKS):
        baselines = {
            role: {row[f"vs_{role}_system"] for row in rows if f"vs_{role}" in row} for role in MARKS
        }
        meanings = [
            f"{MARKS[role]} better than " + (min(own) if len(own) == 1 else OF_SEVERAL[role])
            for role, own in baselines.items()
            if own
        ]
        notes.append(f"Marks: {', '.join(meanings)} ({MARKS_TEST}).")
    if any(row["name"] == BASE for row in rows):
        notes.append(f"{results.system(BASE).label}: before fine-tuning.")
    tests = dict.fromkeys(row["test_set"] for row in rows)
    return notes + base_notes(results, (row["name"] for row in rows), means_on=tests)


def _reported_rows(name: str) -> list[Row]:
    source, rows = paper()[name], []
    for test, test_set in source["test_sets"].items():
        facts = {"test_set": test, "metric": test_set["metric"], "seeds": source["seeds"], "marks": ""}
        facts |= {"origin": "reported", "measure": METRICS[test_set["metric"]].measure(0.5)}
        for system, numbers in test_set["systems"].items():
            rows.append({"system": system_label(system), **facts, **numbers, "name": system})
    return rows


def _put_reported(panel: Panel, results: Results, rows: list[Row], name: str, tests: list[str]) -> list[str]:
    """In full on the test sets that we share with the paper, and F alone on its others. Returns a note."""
    printed = paper()[name]["test_sets"]
    rows = [row for row in rows if results.system(row["name"]).label in panel.cells]
    if name == "table13" or isinstance(results, Chosen) and results.has_chosen_tests:
        rows = [row for row in rows if row["test_set"] in tests]
    for row in rows:
        label, cells, test = (
            results.system(row["name"]).label,
            score_cells(row),
            printed[row["test_set"]]["label"],
        )
        if row["test_set"] in tests and "precision" in row:
            panel.put(label, f"Reported: {test}", cells)
        else:
            panel.put(label, "Reported" + " F0.5" * (name == "table3"), {test: cells[row["measure"]]})
    return [f"Reported: by {paper()['citation']} for a {paper()['model']}, with their marks."] * bool(rows)
