"""Table 8: how often the noise baselines leave the gold input, as training goes on."""

from statistics import fmean

import numpy as np

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import Labels, Names, choose, ordered
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import missing_notes, paper, system_label
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import History

COLUMNS = {"p": "Schedule", "replaced": "Batches", "changed": "Tokens"}


def table8(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    """Our runs are cut into as many equal parts as the paper has epochs. Values are fractions."""
    results, source, runs = choose(results, systems, tests, labels), paper(), {}
    for system in ordered(results, (system for system, _ in results.histories)):
        histories = [history for key, history in results.histories.items() if key[0] == system]
        if found := [h for h in histories if any("p_switch" in row for row in h.logs.get("updates", []))]:
            runs[system] = found
    if not runs:
        raise NothingToShow("Table 8 needs the log of a noise baseline: fine-tune rn-sent first")

    printed, panel = source["table8"]["p"], Panel("", "Part")
    rows: list[Row] = []
    for part, p in enumerate(printed, 1):
        rows.append({"system": system_label("rn-sent"), "origin": "reported", "part": part, "p": p})
        panel.put(str(part), "Reported", {system_label("rn-sent"): f"{p:.2f}"})
    for system in sorted(runs, key=lambda system: system != "rn-sent"):
        label = results.system(system).label
        for part in range(1, len(printed) + 1):
            if shares := _shares(runs[system], part, len(printed)):
                facts = {"system": label, "origin": "measured", "seeds": len(runs[system]), "part": part}
                rows.append(facts | shares)
                panel.put(str(part), label, {COLUMNS[name]: f"{share:.3f}" for name, share in shares.items()})
    notes = [
        f"Reported: by {source['citation']}, for each epoch. Ours: for each of {len(printed)} equal parts of "
        "the run, since a schedule is stretched over the run's own length.",
        "Schedule: the chance at the middle of the part. Batches: the share that was replaced. Tokens: the "
        "share of decoder-input tokens that were not gold. The last two are measured, over all seeds.",
    ]
    details = missing_notes(results, {} if "rn-sent" in runs else {"rn-sent": system_label("rn-sent")})
    return make_table(
        "table8", "Table 8. The probability of a noisy input", results, rows, [panel], notes, details
    )


def _shares(histories: list[History], part: int, n_parts: int) -> dict[str, float]:
    """Empty for a part with no update, as in a very short run."""
    scheduled, updates, replaced = [], [], []
    for history in histories:
        log = history.logs["updates"]
        inside = log[len(log) * (part - 1) // n_parts : len(log) * part // n_parts]
        middle = len(log) * (part - 0.5) / n_parts
        scheduled.append(float(np.interp(middle, range(len(log)), [row["p_switch"] for row in log])))
        updates += inside
        if "sentences" in history.logs:
            noisy = {row["update"] for row in history.logs["sentences"]}
            replaced += [row["update"] in noisy for row in inside]
    if not updates:
        return {}
    changed = sum(row["changed"] for row in updates) / sum(row["tokens"] for row in updates)
    return {"p": fmean(scheduled), **({"replaced": fmean(replaced)} if replaced else {}), "changed": changed}
