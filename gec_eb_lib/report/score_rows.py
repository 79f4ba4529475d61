"""Each system's scores and differences, as the rows and cells that several tables share."""

from collections.abc import Sequence
from typing import Any

from gec_eb_lib.report.selection import (
    estimates_by_system,
    scores_by_system,
)
from gec_eb_lib.report.table import signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.scoring.significance import Estimate, holm
from gec_eb_lib.systems import BASE, system_named

Row = dict[str, Any]


LEVEL = 0.01


MARKS = {"ce": "*", "da": "†"}


MARKS_TEST = f"paired bootstrap, p < {LEVEL} after Holm's correction"
MARKS_NOTE = f"* and †: better than CE and than DA ({MARKS_TEST})."
VARIANTS_NOTE = "A variant such as da-x is tested against ce-x, where there is one."


def measured_rows(results: Results, test: str) -> dict[str, Row]:
    """By system. Marks are corrected for all the tests on this test set."""
    estimates, rows = estimates_by_system(results, test), {}
    singles = [system for system in estimates if not system_named(system).is_ensemble]
    for system, scores in scores_by_system(results, test).items():
        row: Row = {"system": results.system(system).label, "test_set": test}
        row |= {"metric": scores[0].metric, "origin": "measured", "measure": scores[0].measure}
        row |= _summary(estimates[system], scores[0].metric)
        for role, baseline in results.system(system).baselines(singles).items():
            row[f"vs_{role}_system"] = results.system(baseline).label
            row |= difference(f"vs_{role}", estimates[system]["value"], estimates[baseline]["value"])
        row["marks"] = ""
        rows[system] = (
            row | _changed(results, system) | {"signature": str(scores[0].signature), "name": system}
        )
    tests: list[tuple[Row, str]] = [
        (row, role) for row in rows.values() for role in MARKS if f"vs_{role}_p" in row
    ]
    for (row, role), p in zip(tests, holm([row[f"vs_{role}_p"] for row, role in tests]), strict=True):
        row[f"vs_{role}_p_holm"] = p
        row["marks"] += MARKS[role] * (p < LEVEL)
    return rows


def difference(column: str, system: Estimate, baseline: Estimate) -> Row:
    found = system.against(baseline)
    low, high = found.interval
    points = {column: 100 * found.difference, f"{column}_low": 100 * low, f"{column}_high": 100 * high}
    return points | {f"{column}_p": found.p, f"{column}_sign_test_p": found.sign_test_p}


def score_text(row: Row) -> str:
    spread = f"±{row['sd']:.1f}" if row["origin"] == "measured" and row["seeds"] > 1 else ""
    return f"{row[METRICS[row['metric']].key]:.1f}{spread}"


def score_cells(row: Row) -> dict[str, str]:
    parts = {"P": f"{row['precision']:.1f}", "R": f"{row['recall']:.1f}"} if "precision" in row else {}
    return {**parts, row["measure"]: score_text(row) + row["marks"]}


def interval_text(row: Row, column: str) -> str:
    return f"[{signed(row[f'{column}_low'])}, {signed(row[f'{column}_high'])}]"


def seed_notes(rows: Sequence[Row], spread: bool = True) -> list[str]:
    seeds = {row["seeds"] for row in rows if row.get("name") != BASE}
    if seeds <= {1}:
        return ["One seed, so tests and intervals leave out training's randomness."] * bool(seeds)
    note = f"Means of {'up to ' * (len(seeds) > 1)}{max(seeds)} seeds" + ", ± standard deviation" * spread
    return [
        note + "; with one seed, tests and intervals leave out training's randomness" * (1 in seeds) + "."
    ]


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _summary(estimates: dict[str, Estimate], metric: str) -> Row:
    value = estimates["value"]
    row: Row = {"seeds": len(value.by_seed)}
    row |= {name: 100 * estimates[name].value for name in ("precision", "recall") if name in estimates}
    row[METRICS[metric].key] = 100 * value.value
    row["sd"] = 100 * float(value.by_seed.std(ddof=1)) if row["seeds"] > 1 else float("nan")
    low, high = value.interval()
    return row | {"low": 100 * max(0.0, low), "high": 100 * min(1.0, high)}


def _changed(results: Results, system: str) -> Row:
    """Over all updates of all seeds."""
    logs = [history.logs.get("updates", []) for key, history in results.histories.items() if key[0] == system]
    counted = [row for log in logs for row in log if "changed" in row]
    n_tokens = sum(row["tokens"] for row in counted)
    if system == "base" or not n_tokens:
        return {}
    return {"changed_percent": 100 * sum(row["changed"] for row in counted) / n_tokens}
