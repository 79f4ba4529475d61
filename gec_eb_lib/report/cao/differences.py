"""Beside Tables 3 and 13: each system minus the CE and the DA that it is tested against."""

from itertools import product

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.bases import base_notes
from gec_eb_lib.report.cao.table3 import rows_on, tests_of_table3, tests_of_table13
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import (
    MARKS,
    interval_text,
    p_text,
    seed_notes,
)
from gec_eb_lib.report.selection import (
    label_of_test,
    minus,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.systems import CAO


def table3_differences(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    results = choose(results, systems, tests, labels).of_paper(CAO)
    return _differences("table3_differences", results, tests_of_table3(results))


def table13_differences(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    results = choose(results, systems, tests, labels).of_paper(CAO)
    return _differences("table13_differences", results, tests_of_table13(results))


def _differences(name: str, results: Results, tests: list[str]) -> Table:
    measured, rows = rows_on(results, tests), []
    panels = {role: Panel(f"Against {role.upper()}", "Systems") for role in MARKS}
    for row, role in product(measured, MARKS):
        if (column := f"vs_{role}") in row:
            facts = {key: row[key] for key in ("system", "test_set", "metric", "origin", "seeds")}
            tested = {key: row[f"{column}_{key}"] for key in ("low", "high", "p", "p_holm", "sign_test_p")}
            rows.append(facts | {"against": row[f"{column}_system"], "difference": row[column]} | tested)
            cells = {row["measure"]: signed(row[column]), "95% interval": interval_text(row, column)}
            pair, test = (
                minus(row["system"], row[f"{column}_system"]),
                label_of_test(results, row["test_set"]),
            )
            panels[role].put(pair, test, cells | {"p": p_text(row[f"{column}_p"])})
    if not rows:
        raise NothingToShow("differences need CE or DA and another system: fine-tune ce and da first")
    notes = ["By the paired bootstrap; p is one-sided, uncorrected, and small where the first is the better."]
    notes += seed_notes(rows, spread=False) + base_notes(results, (row["name"] for row in measured))
    return make_table(
        name, "Differences between systems, in points", results, rows, list(panels.values()), notes
    )
