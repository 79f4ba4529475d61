"""The second paper's tables, and its curve of the tag bias."""

from statistics import fmean, stdev
from typing import Any

from matplotlib.figure import Figure

from gec_eb_lib.difftag.measures import GROUPS
from gec_eb_lib.difftag.systems import LSTMS, PLAIN, SMT, TAGS, System
from gec_eb_lib.report.canvas import add_legend, canvas, look
from gec_eb_lib.report.headline import Row, difference, interval_text, score_text, seed_notes
from gec_eb_lib.report.selection import NothingToShow, in_order, paper, provenance, system_label
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.report.typeset import Panel
from gec_eb_lib.results import DiffTagRun, Results
from gec_eb_lib.scoring.counts import precision_recall_f
from gec_eb_lib.scoring.significance import resample

PAPER = "schmaltz-2017"
QUANTITIES = {"precision": "P", "recall": "R", "f": "F0.5"}
EACH_REFERENCE = "a sentence counts once for each of its references"


def difftag_systems(results: Results) -> Table:
    """M2, GLEU and detection F1 of each system, at the dev set's best bias."""
    rows, panels = [], []
    for test, systems in _by_test(results).items():
        scores = [
            [results.difftag_scores[test, name, seed] for seed in runs] for name, runs in systems.items()
        ]
        estimates = dict(zip(systems, resample(scores), strict=True))
        label = _first(_first(systems)).test_label
        panel, differences = Panel(f"Measured on {label}", "System"), Panel(f"Differences on {label}", "F0.5")
        for (name, by_seed), own in zip(systems.items(), scores, strict=True):
            runs, estimate = list(by_seed.values()), estimates[name]["value"]
            low, high = estimate.interval()
            row = _facts(results, name, runs) | {
                "test_set": test,
                "bias": " ".join(f"{run.bias:g}" for run in runs if run.bias is not None),
                "right": fmean(score.summary()["tp"] for score in own),
                **{q: 100 * fmean(score.summary()[q] for score in own) for q in QUANTITIES},
                "sd": 100 * stdev(estimate.by_seed) if len(runs) > 1 else None,
                "low": 100 * max(low, 0),
                "high": 100 * min(high, 1),
                "gleu": 100 * fmean(run.gleu for run in runs),
                "detection_f1": _mean_scores([run.detection for run in runs], beta=1)["f"],
                "parameters": runs[0].n_parameters,
                "minutes": fmean(run.seconds for run in runs) / 60,
            }
            _put_system(panel, row)
            if other := _counterpart(name, systems):
                row |= {"against": _label(results, other)} | difference(
                    "vs", estimate, estimates[other]["value"]
                )
                cells = {"Points": signed(row["vs"]), "95% interval": interval_text(row, "vs")}
                differences.put(f"{row['system']} − {row['against']}", "", cells)
            rows.append(row)
        panels += [panel, differences]
    notes = [
        "Right: corrections that M2 accepts. Minutes: of training, and of SMT's tuning.",
        f"Detection: F1 of changing a sentence at all; {EACH_REFERENCE}.",
        f"Biases and SMT's weights are tuned on {_first(results.difftag_runs).dev_label or 'no dev set'}. "
        "SMT is this package's own, not Moses.",
        *seed_notes(rows),
        _scale_note(),
    ]
    return make_table("difftag_systems", "Diff-tag systems, in per cent", results, rows, panels, notes)


def difftag_bias(results: Results) -> Table:
    """The appendix's Table 1, for every system with tags."""
    rows, panels = _bias_rows(results), {}
    source, dev = paper(PAPER), _first(results.difftag_runs).dev_label
    for row in rows:
        is_ours = row["origin"] == "measured"
        heading = (
            f"Measured on {dev}"
            if is_ours
            else f"Reported in {source['citation']}, on {source['table1']['dev']}"
        )
        heading += f": {row['system']}"
        cells = {name: f"{row[q]:.{1 if is_ours else 2}f}" for q, name in QUANTITIES.items()}
        panel = panels.setdefault(heading, Panel(heading, "Bias"))
        panel.put(f"{row['bias']:g}", "", cells | {"": "best" * row["best"]})
    notes = [
        "The bias is added to the log-probability of each of the four tags. Scores are M2's, on the dev set; "
        "with several seeds, their means.",
        _scale_note(),
    ]
    return make_table(
        "difftag_bias", "The tag bias, in per cent", results, rows, list(panels.values()), notes
    )


def difftag_bias_curve(results: Results) -> Figure:
    curves: dict[str, list[Row]] = {}
    for row in sorted(_bias_rows(results), key=lambda row: row["origin"] == "measured"):
        curves.setdefault(row["system"] + ", reported" * (row["origin"] == "reported"), []).append(row)
    source = paper(PAPER)
    notes = [
        provenance(results),
        f"Measured on {_first(results.difftag_runs).dev_label}, by M2. The reported curve is that of "
        f"{source['citation']} on {source['table1']['dev']}. {_scale_note()}",
    ]
    with canvas(4.2 + 0.08 * len(curves), notes) as figure:
        lines = {}
        for axes, quantity in zip(figure.subplots(3, sharex=True), QUANTITIES, strict=True):
            for index, (label, rows) in enumerate(curves.items()):
                lines[label] = axes.plot(
                    [r["bias"] for r in rows], [r[quantity] for r in rows], **look(index)
                )[0]
            axes.set(ylabel=f"{quantity.capitalize() if quantity != 'f' else 'F0.5'} (%)", ylim=(0, None))
        axes.set_xlabel("Tag bias")
        figure.align_ylabels()
        add_legend(figure, lines)
    return figure


def difftag_frequency(results: Results) -> Table:
    """Micro F0.5 in the appendix's seven groups of replacements."""
    rows, panels = [], []
    for test, systems in _by_test(results).items():
        panels.append(panel := Panel(f"Measured on {_first(_first(systems)).test_label}", "System"))
        for name, runs in systems.items():
            for group in GROUPS:
                counts = [run.replacements[group] for run in runs.values()]
                tp, fp, fn = map(fmean, zip(*counts, strict=True))
                row = _facts(results, name, counts) | {
                    "test_set": test,
                    "group": group,
                    "tp": tp,
                    "fp": fp,
                    "fn": fn,
                }
                rows.append(row | (_mean_scores(counts) if tp + fn else {}))
                column = (
                    ("", group.capitalize()) if group in GROUPS[:2] else ("Times seen in training", group)
                )
                panel.put("Gold replacements", column[0], {column[1]: f"{tp + fn:,.0f}"})
                panel.put(row["system"], column[0], {column[1]: f"{rows[-1]['f']:.1f}" if tp + fn else "-"})
    notes = [
        "A replacement is a deletion followed by an insertion, and is right if its place and both sides are; "
        f"{EACH_REFERENCE}.",
        "The first two groups have one punctuation mark or one article on either side. The others go by how "
        "often the training corpora hold the replacement, whatever part of them a system read.",
    ]
    title = "Replacements by kind and frequency: micro F0.5, in per cent"
    return make_table("difftag_frequency", title, results, rows, panels, notes)


def _by_test(results: Results) -> dict[str, dict[str, dict[int, DiffTagRun]]]:
    """By test set, system and seed."""
    if not results.difftag_runs:
        raise NothingToShow("this needs a system of the second paper: train one first, such as smt")
    methods = in_order(System(name).method for _, name, _ in results.difftag_runs)
    order = [*LSTMS, SMT, *(f"{method}+{kind}" for kind in (PLAIN, TAGS) for method in methods)]
    found: dict[str, dict[str, dict[int, DiffTagRun]]] = {}
    for test, name, seed in sorted(
        results.difftag_runs, key=lambda key: (key[0], order.index(key[1]), key[2])
    ):
        found.setdefault(test, {}).setdefault(name, {})[seed] = results.difftag_runs[test, name, seed]
    return found


def _bias_rows(results: Results) -> list[Row]:
    rows: list[Row] = []

    def add(curve: list[Row]) -> None:
        best = max(curve, key=lambda row: row["f"], default=None)
        rows.extend(row | {"best": row is best} for row in curve)

    for name, runs in _first(_by_test(results)).items():
        points = zip(*(run.grid for run in runs.values()), strict=True)
        add([_facts(results, name, p) | {"bias": p[0][0]} | _mean_scores([s[1:] for s in p]) for p in points])
    if not rows:
        raise NothingToShow("this needs a system with diff tags: train one first, such as word+bi")
    reported = paper(PAPER)["table1"]
    facts = {"system": _label(results, reported["system"]), "origin": "reported"}
    add([facts | dict(zip(("bias", *QUANTITIES), numbers, strict=True)) for numbers in reported["rows"]])
    return rows


def _put_system(panel: Panel, row: Row) -> None:
    m2 = {"Right": f"{row['right']:.0f}", "P": f"{row['precision']:.1f}", "R": f"{row['recall']:.1f}"}
    m2 |= {"F0.5": score_text(row), "95% interval": f"[{row['low']:.1f}, {row['high']:.1f}]"}
    others = {"GLEU": f"{row['gleu']:.1f}", "Detection": f"{row['detection_f1']:.1f}"}
    panel.put(row["system"], "M2", m2)
    panel.put(row["system"], "", others | {"Bias": row["bias"] or "-", "Minutes": f"{row['minutes']:.0f}"})


def _counterpart(name: str, present: dict[str, Any]) -> str:
    """The system that differs from this one in one thing."""
    system = System(name)
    if system.kind in (PLAIN, TAGS):
        choices = [f"ce+{system.kind}", f"{system.method}+{PLAIN}"]
    else:
        choices = [name.removesuffix("+dom"), name.removesuffix("+bi"), name.replace(system.kind, "word")]
    return next((other for other in choices if other != name and other in present and name != SMT), "")


def _facts(results: Results, name: str, seeds: Any) -> Row:
    return {"system": _label(results, name), "origin": "measured", "seeds": len(seeds)}


def _label(results: Results, name: str) -> str:
    system = System(name)
    is_method = system.kind in (PLAIN, TAGS)
    return f"{system_label(system.method, results.labels)}, {system.kind}" if is_method else name.upper()


def _mean_scores(seeds: list[Any], beta: float = 0.5) -> dict[str, float]:
    """Of [tp, fp, fn] for each seed, in per cent."""
    scores = zip(*(precision_recall_f(tp, fp, fn, beta) for tp, fp, fn in seeds), strict=True)
    return {quantity: 100 * fmean(values) for quantity, values in zip(QUANTITIES, scores, strict=True)}


def _scale_note() -> str:
    return f"The paper's models learn from {paper(PAPER)['training_sentences']:,} sentences."


def _first(values: dict[Any, Any]) -> Any:
    return next(iter(values.values()))
