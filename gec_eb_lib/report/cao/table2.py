"""Table 2: published systems, beside our single model and ensemble."""

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.ensembles import ensembled_systems, member_notes, n_members
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import Row, difference, interval_text, measured_rows, score_text, seed_notes
from gec_eb_lib.report.selection import (
    dev_notes,
    estimates_by_system,
    label_of_test,
    main_tests,
    missing_notes,
    paper,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.systems import CAO, ENSEMBLE

COLUMNS = (
    "system",
    "test_set",
    "metric",
    "origin",
    "seeds",
    *(each.key for each in METRICS.values()),
    "sd",
    "low",
    "high",
)


def table2(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    """DM, and whatever else has an ensemble. In the frame, `kind` is "single" or "ensemble"."""
    results = choose(results, systems, tests, labels).of_paper(CAO)
    ensembled = ensembled_systems(results)
    rows: list[Row] = []
    measured = Panel("Measured", "System")
    for test in main_tests(results):
        estimates = estimates_by_system(results, test)
        for system, found in measured_rows(results, test).items():
            single = results.system(system).member or system
            if single in ensembled | {"dm"}:
                row = {column: found[column] for column in COLUMNS if column in found}
                row["kind"] = "single" if system == single else "ensemble"
                cells = {found["measure"]: score_text(found)}
                if system != single and (n_models := n_members(results, system)):
                    row["models"] = n_models
                if system != single and single in estimates:
                    row |= difference("gain", estimates[system]["value"], estimates[single]["value"])
                    cells |= {"Gain": signed(row["gain"]), "95% interval": interval_text(row, "gain")}
                rows.append(row)
                measured.put(row["system"], label_of_test(results, test), cells)
    if not rows:
        raise NothingToShow("Table 2 needs the scores of DM or of an ensemble: fine-tune dm first")

    source = paper()
    sizes = {row["system"]: row["models"] for row in rows if "models" in row}
    notes = [
        "The published systems differ in size and training data, from ours and from each other.",
        "BEA-2019 test is blind, and a score on BEA-2019 dev cannot be compared with one on it.",
        *(f"{label}: {n_models} models, one for each seed." for label, n_models in sizes.items()),
        *member_notes(results, (system for _, system, _ in sorted(results.scores))),
        *seed_notes([row for row in rows if row["kind"] == "single" and row["seeds"] > 1]),
        *base_notes(results, ensembled | {"dm"}),
    ]
    details = [
        *["An ensemble's gain is over its system's single models."] * any("gain" in row for row in rows),
        f"The paper's DM ensemble has {source['table2']['ensemble']['DM']['models']} models.",
        *dev_notes(results, main_tests(results)),
        *missing_notes(results, {} if "dm" in ensembled else {"dm" + ENSEMBLE: "the DM ensemble"}),
    ]
    panels = [measured]
    for kind, heading in {"single": "single systems", "ensemble": "ensembles"}.items():
        panels.append(Panel(f"Reported in {source['citation']}: {heading}", "System"))
        rows += _reported(kind, panels[-1])
    title = "Table 2. Published sequence-to-sequence systems, in per cent"
    return make_table("table2", title, results, rows, panels, notes, details)


def _reported(kind: str, panel: Panel) -> list[Row]:
    source, rows = paper(), []
    for system, facts in source["table2"][kind].items():
        if "model" in facts:
            panel.put(system, "", {"Model": facts["model"]})
        for test, f in zip(source["table2"]["test_sets"], facts["f"], strict=True):
            test_set = source["table3"]["test_sets"][test]
            row = {"system": system, "test_set": test, "metric": test_set["metric"], "origin": "reported"}
            rows.append({**row, "kind": kind, **facts, "f": f})
            panel.put(system, test_set["label"], {"F0.5": f"{f:.1f}"})
    return rows
