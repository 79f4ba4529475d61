"""Table 5: how wrong the candidates are."""

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import Labels, Names, choose, chosen_order
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.selection import is_own_data, missing_notes, paper
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results
from gec_eb_lib.systems import LABELS


def table5(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    """Of the systems, only RN-Sent has a row here."""
    results = choose(results, systems, tests, labels)
    if not results.density:
        raise NothingToShow("Table 5 needs the candidates' error density: run the augmentation first")
    source, is_own = paper(), is_own_data(results)
    measured, reported, absent = [], [], {}
    panel = Panel("", "Sentences")
    for name in dict.fromkeys([*results.density, *source["table5"]]):
        if name in results.left_out or (name in LABELS and name not in (chosen_order(results) or [name])):
            continue
        label = results.system(name).label
        label = "Train" if name == "train" else name.upper() if name.startswith("bs-") else label
        if (density := results.density.get(name)) and density.n_sentences:
            numbers = {
                "erroneous_percent": 100 * density.erroneous_share,
                "edits_per_erroneous": density.edits_per_erroneous,
            }
            seeds, count = max(1, sum(key[0] == name for key in results.histories)), density.n_sentences
            row = {"system": label, "origin": "measured", "seeds": seeds, "n_sentences": count}
            measured.append(row | numbers)
            panel.put(label, "Measured", _density_cells(numbers))
        else:
            absent[name] = label
        if numbers := source["table5"].get(name, {}):
            reported.append({"system": label, "origin": "reported", **numbers})
            if label in panel.cells and not is_own:
                panel.put(label, "Reported", _density_cells(numbers))
    notes = [
        "Train: the fine-tuning sources. BS-j: the candidate at beam rank j.",
        "err%: the share of sentences that differ from their target. e/s: word edits for each such sentence.",
        *[f"Reported: by {source['citation']}, on W&I."] * (not is_own),
    ]
    details = ["RN-Sent: the decoder inputs of the batches that it replaced, over all seeds."]
    title, rows = "Table 5. Error density of the training sentences and their candidates", measured + reported
    details += missing_notes(results, absent)
    return make_table("table5", title, results, rows, [panel], notes, details, narrow=True)


def _density_cells(numbers: dict[str, float]) -> dict[str, str]:
    share = {"err%": f"{numbers['erroneous_percent']:.1f}"} if "erroneous_percent" in numbers else {}
    return {**share, "e/s": f"{numbers['edits_per_erroneous']:.2f}"}
