"""Table 7: how well each model copes with a wrong prefix."""

from statistics import fmean, stdev
from typing import Any

from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.report.render.typeset import Panel
from gec_eb_lib.report.selection import NothingToShow, base_notes, missing_notes, paper, system_label
from gec_eb_lib.report.table import Table, make_table
from gec_eb_lib.results import Results
from gec_eb_lib.systems import in_order

SCOPES = {
    "all": "All gold tokens",
    "after_divergence": "Tokens after the input first departs from gold",
    "no_pads": "Inputs without pads",
}
ACROSS_BASES = "Across groups, only sentences on which the two base models agree are counted."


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
        b, a = (system_label(model, results.systems) for model in (model_b, model_a))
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
