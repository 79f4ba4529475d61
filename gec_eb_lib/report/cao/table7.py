"""Table 7: how well each model copes with a wrong prefix."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any

from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.bases import base_notes, retrained_notes
from gec_eb_lib.report.choice import Labels, Names, choose, ordered
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import (
    is_own_data,
    main_systems,
    missing_notes,
    paper,
    system_label,
)
from gec_eb_lib.report.table import Table, make_table, signed
from gec_eb_lib.results import Results

SCOPES = {
    "all": "All gold tokens",
    "after_divergence": "After the first mistake",
    "no_pads": "Inputs without pads",
}
SHARPER = "A model that is merely sharper also wins, so see the mean log-probabilities too."
ACROSS_BASES = "Across groups, only sentences on which the two base models agree are counted."


def table7(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Table:
    """In the frame, which has every scope, `system` is the paper's model B and `against` its model A."""
    results = choose(results, systems, tests, labels)
    measured, source, panel = _measured(results), paper(), Panel("", "B")
    shown = main_systems(results, _compared(results))
    pairs = {(b, a): row for (scope, b, a), row in measured.items() if scope == "all" and {b, a} <= {*shown}}
    for name in (name for name in shown if any(name == b for b, _ in pairs)):
        for against in dict.fromkeys(a for _, a in pairs):
            text = _win_text(pairs[name, against], 1) if (name, against) in pairs else "–"
            panel.put(results.system(name).label, "Measured, A", {results.system(against).label: text})
    reported, absent = [], {}
    for b, a, wins in ((b, a, wins) for b, own in source["table7"].items() for a, wins in own.items()):
        reported.append(_pair(results, "all", b, a) | {"origin": "reported", "win_percent": wins})
        if (b, a) in pairs and not is_own_data(results):
            panel.put(reported[-1]["system"], "Reported, A", {reported[-1]["against"]: f"{wins:.1f}"})
        elif (b, a) not in pairs and a not in results.left_out:
            absent[b] = f"{system_label(b)} over {system_label(a)}" if b in shown else system_label(b)
    notes = _notes(results, pairs.values(), shown)
    notes += [f"Reported: by {source['citation']}, on CoNLL-2014."] * ("Reported, A" in panel.groups)
    title, rows = (
        "Table 7. The win ratio of model B over model A, in per cent",
        [*measured.values(), *reported],
    )
    details = [SHARPER, *missing_notes(results, absent)]
    return make_table("table7", title, results, rows, [panel], notes, details, narrow=True)


def table7_scopes(
    results: Results, systems: Names = None, tests: Names = None, labels: Labels = None
) -> Table:
    """Every pair, also on the tokens after a mistake and on inputs without pads."""
    results = choose(results, systems, tests, labels)
    measured, panel = _measured(results), Panel("", "B over A")
    for (scope, _, _), row in sorted(measured.items(), key=lambda item: list(SCOPES).index(item[0][0])):
        gain = signed(row["mean_log_prob_b"] - row["mean_log_prob_a"], 3)
        panel.put(
            f"{row['system']} over {row['against']}",
            SCOPES[scope],
            {"Win %": _win_text(row, 2), "log p": gain},
        )
    notes = [
        *_notes(results, measured.values(), _compared(results)),
        "log p: B's mean log-probability minus A's.",
    ]
    title = "Win ratios on parts of the test set"
    return make_table("table7_scopes", title, results, list(measured.values()), [panel], notes, [SHARPER])


def _compared(results: Results) -> list[str]:
    return ordered(results, (name for ratio in results.win_ratios for name in (ratio.model_a, ratio.model_b)))


def _measured(results: Results) -> dict[tuple[str, str, str], Row]:
    """By scope, B and A."""
    counted, order = [ratio for ratio in results.win_ratios if ratio.n_tokens], _compared(results)
    if not counted:
        raise NothingToShow(
            "Table 7 needs win ratios on the first test set: fine-tune two methods, among them ce or dm"
        )
    by_seed: dict[tuple[str, str, str], list[WinRatio]] = {}
    for ratio in sorted(counted, key=lambda ratio: (order.index(ratio.model_a), order.index(ratio.model_b))):
        by_seed.setdefault((ratio.scope, ratio.model_b, ratio.model_a), []).append(ratio)
    return {key: _pair(results, *key) | _over_seeds(ratios) for key, ratios in by_seed.items()}


def _pair(results: Results, scope: str, model_b: str, model_a: str) -> Row:
    return {"system": results.system(model_b).label, "against": results.system(model_a).label, "scope": scope}


def _notes(results: Results, rows: Iterable[Row], shown: Sequence[str]) -> list[str]:
    test_set = next((f" on {test_set.label}" for test_set in results.test_sets.values()), "")
    n_seeds = max((row["seeds"] for row in rows), default=1)
    return [
        "It is the share of gold tokens to which B gives a higher "
        "probability than A, when both read the base "
        f"model's output{test_set}.",
        "One seed." if n_seeds == 1 else "Means over seeds, ± standard deviation.",
        *base_notes(results, shown),
        *[ACROSS_BASES] * bool(retrained_notes(results, shown)),
    ]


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


def _win_text(row: Row, digits: int) -> str:
    return f"{row['win_percent']:.{digits}f}" + (f"±{row['sd']:.{digits}f}" if row["seeds"] > 1 else "")
