"""Every system of the second paper, and each against its nearest rival."""

from statistics import fmean, stdev
from typing import Any

from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.schmaltz.runs import (
    EACH_REFERENCE,
    QUANTITIES,
    first,
    mean_scores,
    row_of,
    runs_by_test,
    scale_note,
)
from gec_eb_lib.report.score_rows import Row, difference, interval_text, score_text, seed_notes
from gec_eb_lib.report.selection import label_of_test
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.significance import resample
from gec_eb_lib.systems import System


def difftag_systems(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    """M2, GLEU and detection F1 of each system, at the dev set's best bias."""
    results = choose(results, systems, tests, labels)
    rows, panels = [], []
    for test, present in runs_by_test(results).items():
        scores = [[results.scores[test, name, seed] for seed in runs] for name, runs in present.items()]
        estimates = dict(zip(present, resample(scores), strict=True))
        label = label_of_test(results, test)
        panel, differences = Panel(f"Measured on {label}", "System"), Panel(f"Differences on {label}", "F0.5")
        for (name, by_seed), own in zip(present.items(), scores, strict=True):
            runs, estimate = list(by_seed.values()), estimates[name]["value"]
            low, high = estimate.interval()
            row: Row = row_of(results, name, runs) | {
                "test_set": test,
                "bias": " ".join(f"{run.bias:g}" for run in runs if run.bias is not None),
                "right": fmean(score.summary()["tp"] for score in own),
                **{q: 100 * fmean(score.summary()[q] for score in own) for q in QUANTITIES},
                "sd": 100 * stdev(estimate.by_seed) if len(runs) > 1 else None,
                "low": 100 * max(low, 0),
                "high": 100 * min(high, 1),
                "gleu": 100 * fmean(run.gleu for run in runs),
                "detection_f1": mean_scores([run.detection for run in runs], beta=1)["f"],
                "parameters": runs[0].n_parameters,
                "minutes": fmean(run.seconds for run in runs) / 60,
            }
            _put_system(panel, row)
            if other := _counterpart(results.system(name), present):
                row |= {"against": results.system(other).label} | difference(
                    "vs", estimate, estimates[other]["value"]
                )
                cells = {"Points": signed(row["vs"]), "95% interval": interval_text(row, "vs")}
                differences.put(f"{row['system']} − {row['against']}", "", cells)
            rows.append(row)
        panels += [panel, differences]
    details = [
        "Right: corrections that M2 accepts. Minutes: of training, and of SMT's tuning.",
        f"Detection: F1 of changing a sentence at all; {EACH_REFERENCE}. "
        "Where most sentences have errors, changing all of them scores high.",
        f"Biases and SMT's weights are tuned on {first(results.tag_measures).dev_label or 'no dev set'}. "
        "SMT is this package's own, not Moses.",
    ]
    notes = [*seed_notes(rows), scale_note()]
    return make_table(
        "difftag_systems", "Diff-tag systems, in per cent", results, rows, panels, notes, details
    )


def _put_system(panel: Panel, row: Row) -> None:
    m2 = {"Right": f"{row['right']:.0f}", "P": f"{row['precision']:.1f}", "R": f"{row['recall']:.1f}"}
    m2 |= {
        "F0.5": score_text(row | {"metric": "m2"}),
        "95% interval": f"[{row['low']:.1f}, {row['high']:.1f}]",
    }
    others = {"GLEU": f"{row['gleu']:.1f}", "Detection": f"{row['detection_f1']:.1f}"}
    panel.put(row["system"], "M2", m2)
    panel.put(row["system"], "", others | {"Bias": row["bias"] or "-", "Minutes": f"{row['minutes']:.0f}"})


def _counterpart(system: System, present: dict[str, Any]) -> str:
    """The system that differs from this one in one thing."""
    name, choices = system.name, []
    if system.member:
        choices = [f"ce+{system.kind}", f"{system.member}+plain"]
    elif system.kind == "lstm":
        choices = [
            name.removesuffix("+dom"),
            name.removesuffix("+bi"),
            name.replace(name.split("+")[0], "word"),
        ]
    return next((other for other in choices if other != name and other in present), "")
