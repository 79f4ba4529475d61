"""Several runs side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gec_eb_lib.errors import GecError, NothingToShow
from gec_eb_lib.report import score_rows
from gec_eb_lib.report.render.page import Caption, Panel
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import estimates_by_system, label_of_test, provenance, scored_tests
from gec_eb_lib.report.table import Table, signed, tidy
from gec_eb_lib.results import Results
from gec_eb_lib.systems import CAO, SCHMALTZ, in_order, system_named


def run_names(folders: Sequence[Path]) -> list[str]:
    """As few of the paths' last parts as tell them all apart."""
    paths = [folder.resolve() for folder in folders]
    parts = [(path.parent if path.name == "results" else path).parts for path in paths]
    if repeated := [folder for folder, own in zip(folders, parts, strict=True) if parts.count(own) > 1]:
        raise GecError(f"{repeated[-1]}: these results are named twice")
    depth = 1
    while len({own[-depth:] for own in parts}) < len(parts):
        depth += 1
    return [Path(*own[-depth:]).as_posix() for own in parts]


def side_by_side(runs: Mapping[str, Results]) -> Table:
    """`runs` are by name. The frame is Table 3's, with a column `run`, and `vs_first` between runs."""
    # Scores under different signatures cannot be compared, even if their test sets share a name.
    found: dict[tuple[str, str], dict[str, dict[str, Row]]] = {}
    # The second paper scores every test set by M2, so each paper's scores are resampled apart.
    parts = {
        (run, paper): results.of_paper(paper) for run, results in runs.items() for paper in (CAO, SCHMALTZ)
    }
    for (run, _), results in parts.items():
        for test in scored_tests(results):
            for system, row in score_rows.measured_rows(results, test).items():
                facts = {"run": run, **row, "profile": results.profile, "notice": results.notice}
                found.setdefault((test, row["signature"]), {}).setdefault(system, {})[run] = facts
    if not found:
        raise NothingToShow("none of these results has scores: fine-tune a model first")

    rows, panels = [], [Panel("Scores", "System")]
    notes = [
        f"{score_rows.MARKS_NOTE} They compare within a run. {score_rows.VARIANTS_NOTE}",
        "Minus first: a system minus the same system in the first run that has it, on the same sentences.",
    ]
    labels: list[str] = []
    for (test, signature), systems in found.items():
        some = next(row for by_run in systems.values() for row in by_run.values())
        labels.append(label := f"{label_of_test(runs[some['run']], test)} ({some['measure']})")
        if labels.count(label) > 1:
            label += f", version {labels.count(label)}"
            notes.append(f"{label} has other gold or another scorer, and stands apart: {signature}.")
        panels.append(Panel(label, "System, run"))
        for system in in_order(systems):
            first, *others = systems[system].values()
            for row in others:
                later, earlier = (
                    estimates_by_system(parts[r["run"], system_named(system).paper], test)[system]
                    for r in (row, first)
                )
                row |= score_rows.difference("vs_first", later["value"], earlier["value"])
            for row in (first, *others):
                rows.append(row)
                panels[0].put(row["system"], label, {row["run"]: score_rows.score_text(row) + row["marks"]})
                _put_details(panels[-1], row)
    origins = " ".join(f"{run}: {provenance(results)}" for run, results in runs.items())
    caption = Caption("Runs side by side, in per cent", origins, notes + score_rows.seed_notes(rows))
    return Table("side_by_side", tidy(rows), panels, caption)


def _put_details(panel: Panel, row: Row) -> None:
    label = f"{row['system']}, {row['run']}"
    panel.put(label, "", {"Seeds": str(row["seeds"]), **score_rows.score_cells(row)})
    for column, group in {"vs_ce": "Minus CE", "vs_first": "Minus first"}.items():
        if column in row:
            cells = {"Points": signed(row[column]), "95% interval": score_rows.interval_text(row, column)}
            against = {"Which": row["vs_ce_system"]} if column == "vs_ce" else {}
            panel.put(label, group, against | cells)
