"""The appendix's Table 1, as a table and as curves."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from gec_eb_lib.difftag.bias import best_bias
from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Caption, Panel
from gec_eb_lib.report.render.plot import Plot, Point, Series, in_panels
from gec_eb_lib.report.schmaltz.runs import (
    PAPER,
    QUANTITIES,
    first,
    mean_scores,
    row_of,
    runs_by_test,
    scale_note,
)
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import paper, provenance
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results


def difftag_bias(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    """The appendix's Table 1, for every system with tags."""
    results = choose(results, systems, tests, labels)
    rows = _bias_rows(results)
    panels: dict[str, Panel] = {}
    source, dev = paper(PAPER), first(results.tag_measures).dev_label
    for row in rows:
        is_ours = row["origin"] == "measured"
        heading = (
            f"Measured on {dev}"
            if is_ours
            else f"Reported in {source['citation']}, on {source['table1']['dev']}"
        )
        heading += f": {row['system']}"
        cells = {"Edits": f"{row['edits']:,.0f}"} if is_ours else {}
        cells |= {n: f"{row[q]:.{1 if is_ours else 2}f}".replace("nan", "-") for q, n in QUANTITIES.items()}
        panel = panels.setdefault(heading, Panel(heading, "Bias"))
        panel.put(f"{row['bias']:g}", "", cells | {"": "best" * row["best"]})
    notes = [
        "The bias is added to the log-probability of each of the four tags. Scores are M2's, on the dev set; "
        "with several seeds, their means, at the biases that all of them tried.",
        scale_note(),
    ]
    return make_table(
        "difftag_bias", "The tag bias, in per cent", results, rows, list(panels.values()), notes
    )


def difftag_bias_curve(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None, **look: Any
) -> CaptionedFigure:
    results = choose(results, systems, tests, labels)
    curves: dict[str, list[Row]] = {}
    for row in sorted(_bias_rows(results), key=lambda row: row["origin"] == "measured"):
        curves.setdefault(row["system"] + ", reported" * (row["origin"] == "reported"), []).append(row)
    plots = [
        Plot(
            "Tag bias",
            f"{quantity.capitalize() if quantity != 'f' else 'F0.5'} (%)",
            [
                Series(label, index, [Point(r["bias"], r[quantity]) for r in curves[label]])
                for index, label in part
            ],
        )
        for part in in_panels(list(enumerate(curves)))
        for quantity in QUANTITIES
    ]
    source = paper(PAPER)
    notes = [
        f"Measured on {first(results.tag_measures).dev_label}, by M2. The reported curve is that of "
        f"{source['citation']} on {source['table1']['dev']}. {scale_note()}",
    ]
    figure = make_figure(
        plots, Caption("Scores as the tag bias rises", provenance(results), notes), 3, **look
    )
    figure.has_table = True
    return figure


def _bias_rows(results: Results) -> list[Row]:
    rows: list[Row] = []

    def add(curve: list[Row]) -> None:
        best = best_bias({row["bias"]: row["f"] for row in curve})
        rows.extend(row | {"best": row["bias"] == best} for row in curve)

    for name, runs in first(runs_by_test(results)).items():
        grids = [{point[0]: point for point in run.grid} for run in runs.values()]
        points = ([grid[bias] for grid in grids] for bias in grids[0] if all(bias in grid for grid in grids))
        add([row_of(results, name, seeds) | _point(seeds) for seeds in points])
    if not rows:
        raise NothingToShow("this needs a system with diff tags: train one first, such as word+bi")
    reported = paper(PAPER)["table1"]
    facts = {"system": results.system(reported["system"]).label, "origin": "reported"}
    add([facts | dict(zip(("bias", *QUANTITIES), numbers, strict=True)) for numbers in reported["rows"]])
    return rows


def _point(seeds: Sequence[list[float]]) -> Row:
    """From each seed's [bias, tp, fp, fn]. M2's precision of 100% for no edits would look like caution."""
    n_edits = fmean(tp + fp for _, tp, fp, _ in seeds)
    row = {"bias": seeds[0][0], "edits": n_edits} | mean_scores([counts[1:] for counts in seeds])
    return row if n_edits else row | {"precision": math.nan}
