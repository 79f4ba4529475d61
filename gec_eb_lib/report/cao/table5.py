"""Table 5: how wrong the candidates are."""

from gec_eb_lib.report.render.typeset import Panel
from gec_eb_lib.report.selection import (
    NothingToShow,
    missing_notes,
    paper,
    system_label,
)
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results


def table5(results: Results) -> Table:
    if not results.density:
        raise NothingToShow("Table 5 needs the candidates' error density: run the augmentation first")
    source = paper()
    measured, reported, absent = [], [], []
    panel = Panel("Distance from the target", "Sentences")
    for name in dict.fromkeys([*results.density, *source["table5"]]):
        label = system_label(name, results.systems)
        label = "Train" if name == "train" else name.upper() if name.startswith("bs-") else label
        if (density := results.density.get(name)) and density.n_sentences:
            numbers = {
                "erroneous_percent": 100 * density.erroneous_share,
                "edits_per_erroneous": density.edits_per_erroneous,
            }
            seeds, count = max(1, sum(key[0] == name for key in results.histories)), density.n_sentences
            row = {"system": label, "origin": "measured", "seeds": seeds, "n_sentences": count}
            measured.append(row | numbers)
            panel.put(label, "Measured", {"Count": f"{count:,}", **_density_cells(numbers)})
        else:
            absent.append(label)
        if numbers := source["table5"].get(name, {}):
            reported.append({"system": label, "origin": "reported", **numbers})
            panel.put(label, "Reported", _density_cells(numbers))
    notes = [
        "Train: the fine-tuning sources. BS-j: the candidate at beam rank j.",
        "RN-Sent: the decoder inputs of the batches that it replaced, over all seeds.",
        "err%: the share of sentences that differ from their target. e/s: word edits for each such sentence.",
        f"Reported: by {source['citation']}, on the W&I training set.",
        *missing_notes(absent),
    ]
    title = "Table 5. Error density of the training sentences and their candidates"
    return make_table("table5", title, results, measured + reported, [panel], notes)


def _density_cells(numbers: dict[str, float]) -> dict[str, str]:
    share = {"err%": f"{numbers['erroneous_percent']:.1f}"} if "erroneous_percent" in numbers else {}
    return {**share, "e/s": f"{numbers['edits_per_erroneous']:.2f}"}
