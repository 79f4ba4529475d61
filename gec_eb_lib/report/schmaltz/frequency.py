"""The paper's Table 2, as its appendix defines it."""

from statistics import fmean

from gec_eb_lib.difftag.measures import GROUPS
from gec_eb_lib.report.choice import Labels, Names, choose
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.schmaltz.runs import EACH_REFERENCE, mean_scores, row_of, runs_by_test
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import label_of_test
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results


def difftag_frequency(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    """Micro F0.5 in the appendix's seven groups of replacements."""
    results = choose(results, systems, tests, labels)
    rows, panels = [], []
    for test, present in runs_by_test(results).items():
        panels.append(panel := Panel(f"Measured on {label_of_test(results, test)}", "System"))
        for name, runs in present.items():
            for group in GROUPS:
                counts = [run.replacements[group] for run in runs.values()]
                tp, fp, fn = map(fmean, zip(*counts, strict=True))
                row: Row = row_of(results, name, counts) | {
                    "test_set": test,
                    "group": group,
                    "tp": tp,
                    "fp": fp,
                    "fn": fn,
                }
                rows.append(row | (mean_scores(counts) if tp + fn else {}))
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
    return make_table("difftag_frequency", title, results, rows, panels, [], notes)
