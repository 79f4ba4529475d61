"""Tables 5 and 7: how wrong the candidates are, and how well each model copes with a wrong prefix."""

from statistics import fmean, stdev
from typing import Any

from gec_eb_lib.report.selection import (
    NothingToShow,
    base_notes,
    in_order,
    missing_notes,
    paper,
    system_label,
)
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.report.typeset import Panel
from gec_eb_lib.results import Results, WinRatio

SCOPES = {
    "all": "All gold tokens",
    "after_divergence": "Tokens after the input first departs from gold",
    "no_pads": "Inputs without pads",
}
ACROSS_BASES = "Across groups, only sentences on which the two base models agree are counted."


def table5(results: Results) -> Table:
    if not results.density:
        raise NothingToShow("Table 5 needs the candidates' error density: run the augmentation first")
    source = paper()
    measured, reported, absent = [], [], []
    panel = Panel("Distance from the target", "Sentences")
    for name in dict.fromkeys([*results.density, *source["table5"]]):
        label = system_label(name, results.labels)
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


def table7(results: Results) -> Table:
    """In the frame, `system` is the paper's model B and `against` its model A."""
    counted = [ratio for ratio in results.win_ratios if ratio.n_tokens]
    if not counted:
        raise NothingToShow("Table 7 needs win ratios: fine-tune at least two methods first")
    source = paper()
    order = in_order(model for ratio in counted for model in (ratio.model_a, ratio.model_b))
    by_seed: dict[tuple[str, str, str], list[WinRatio]] = {}
    for ratio in sorted(counted, key=lambda ratio: (order.index(ratio.model_a), order.index(ratio.model_b))):
        by_seed.setdefault((ratio.scope, ratio.model_b, ratio.model_a), []).append(ratio)

    def named(model_b: str, model_a: str, scope: str) -> tuple[str, dict[str, Any]]:
        b, a = (system_label(model, results.labels) for model in (model_b, model_a))
        return f"{b} over {a}", {"system": b, "against": a, "scope": scope}

    measured, reported, absent = [], [], []
    panels = {scope: Panel(heading, "B over A") for scope, heading in SCOPES.items()}
    for (scope, model_b, model_a), ratios in by_seed.items():
        (label, pair), row = named(model_b, model_a, scope), _over_seeds(ratios)
        measured.append(pair | row)
        panels.setdefault(scope, Panel(scope, "B over A")).put(label, "Measured", _win_cells(row))
    for model_b, against in source["table7"].items():
        for model_a, wins in against.items():
            label, pair = named(model_b, model_a, "all")
            reported.append({**pair, "origin": "reported", "win_percent": wins})
            panels["all"].put(label, "Reported", {"Win %": f"{wins:.2f}"})
            absent += [] if ("all", model_b, model_a) in by_seed else [label]

    test_set = next((f" on {test_set.label}" for test_set in results.test_sets.values()), "")
    notes = [
        f"Both models read the base model's output{test_set} as their decoder input.",
        "Win %: the share of gold tokens to which B gives a higher probability than A. A model that is "
        "merely sharper also wins, so the mean log-probabilities stand beside it.",
        f"Reported: by {source['citation']}, on CoNLL-2014.",
        *(f"{note} {ACROSS_BASES}" for note in base_notes(results, order)),
        *missing_notes(absent),
    ]
    if any(len(ratios) > 1 for ratios in by_seed.values()):
        notes.append("Measured values are means over seeds, ± their standard deviation.")
    title = "Table 7. The win ratio of model B over model A"
    return make_table("table7", title, results, measured + reported, list(panels.values()), notes)


def _over_seeds(ratios: list[WinRatio]) -> dict[str, Any]:
    shares = [100 * ratio.wins / ratio.n_tokens for ratio in ratios]
    return {
        "origin": "measured",
        "seeds": len(ratios),
        "win_percent": fmean(shares),
        "sd": stdev(shares) if len(shares) > 1 else float("nan"),
        "n_tokens": round(fmean(ratio.n_tokens for ratio in ratios)),
        "mean_log_prob_b": fmean(ratio.mean_log_prob_b for ratio in ratios),
        "mean_log_prob_a": fmean(ratio.mean_log_prob_a for ratio in ratios),
    }


def _win_cells(row: dict[str, Any]) -> dict[str, str]:
    return {
        "Seeds": str(row["seeds"]),
        "Tokens": f"{row['n_tokens']:,}",
        "log p B": f"{row['mean_log_prob_b']:.3f}".replace("-", "−"),
        "log p A": f"{row['mean_log_prob_a']:.3f}".replace("-", "−"),
        "Win %": f"{row['win_percent']:.2f}" + (f"±{row['sd']:.2f}" if row["seeds"] > 1 else ""),
    }
