"""Anyone's systems on one test set, ranked, and the test between every two."""

import math
from collections.abc import Sequence
from statistics import stdev

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.render.page import Caption, Panel
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.table import Table, tidy
from gec_eb_lib.scoring import Ranking, Score
from gec_eb_lib.scoring.ranking import LEVEL, Systems, rank

HEADS = {"precision": "P", "recall": "R"}


def leaderboard(systems: Systems | Ranking, test: str = "", extracted: Systems | None = None) -> Table:
    """`test` is the test set's label.

    `extracted` are the same systems' scores against re-extracted references.
    """
    ranking = systems if isinstance(systems, Ranking) else rank(systems)
    like, rows, panel = ranking.systems[0].scores[0], [], Panel("", "System")
    others = {each.name: each.summary() for each in rank(extracted).systems} if extracted else {}
    has_seeds = any(each.scores[1:] for each in ranking.systems)
    for place, each in enumerate(ranking.systems, 1):
        values = {key: n if key in ("tp", "fp", "fn") else 100 * n for key, n in each.summary().items()}
        low, high = (100 * end for end in each.interval)
        row: Row = {
            "rank": place,
            "system": each.name,
            "seeds": len(each.scores),
            **values,
            "low": low,
            "high": high,
        }
        row["sd"] = stdev(100 * score.value for score in each.scores) if each.scores[1:] else math.nan
        cells = {"Seeds": str(len(each.scores))} if has_seeds else {}
        cells |= {head: f"{values[key]:.1f}" for key, head in HEADS.items() if key in values}
        if values.get("tp") == values.get("fp") == 0:
            cells["P"] = "–"  # the scorers' 100% for no edits would be set as the best
        cells[like.measure] = f"{values[like.scorer.key]:.1f}" + f"±{row['sd']:.1f}" * (len(each.scores) > 1)
        cells["95% interval"] = f"[{low:.1f}, {high:.1f}]"
        panel.put(
            each.name,
            "Annotated references" * bool(others),
            cells | ({"Group": each.groups} if ranking.pairs else {}),
        )
        if others:
            row["f_extracted"] = 100 * others[each.name]["f"]
            panel.put(each.name, "Re-extracted", {like.measure: f"{row['f_extracted']:.1f}"})
        rows.append(row | {"groups": each.groups, "signature": str(like.signature)})
    for column in (column for column in panel.columns if column[1] in (*HEADS.values(), like.measure)):
        panel.bold_best(column)
    notes = [f"Systems that share a letter cannot be told apart ({_tests(ranking)})."] * bool(ranking.pairs)
    notes += ["Several seeds give their mean, ± standard deviation."] * has_seeds
    title = f"{like.scorer.label} scores" + f" on {test}" * bool(test) + ", in per cent"
    return Table("leaderboard", tidy(rows), [panel], scored_caption(title, like, notes), narrow=True)


def leaderboard_pairs(systems: Systems | Ranking, test: str = "") -> Table:
    """Each row's system minus each lower one. The frame has a row for each pair, with its interval and p."""
    ranking = systems if isinstance(systems, Ranking) else rank(systems)
    if not ranking.pairs:
        raise NothingToShow("pairwise tests need two systems or more")
    like, rows, panel = ranking.systems[0].scores[0], [], Panel("", "System")
    places = {each.name: place for place, each in enumerate(ranking.systems, 1)}
    for pair in ranking.pairs:
        found = pair.comparison
        low, high = (100 * end for end in found.interval)
        numbers = {
            "difference": 100 * found.difference,
            "low": low,
            "high": high,
            "p": found.p,
            "p_holm": pair.p_holm,
        }
        rows.append(
            {"system": pair.system, "baseline": pair.baseline, **numbers, "differs": int(pair.differs)}
        )
        # Ten columns to a group, so that a wide table can be divided.
        first = (places[pair.baseline] - 2) // 10 * 10 + 2
        group = f"Minus systems {first} to {min(first + 9, len(places))}"
        cell = {str(places[pair.baseline]): f"{100 * found.difference:.1f}" + "*" * pair.differs}
        panel.put(f"{places[pair.system]}. {pair.system}", group, cell)
    notes = [
        f"System {len(places)} is {ranking.systems[-1].name}.",
        f"* marks a difference ({_tests(ranking)}).",
    ]
    title = f"Differences of {like.measure}" + f" on {test}" * bool(test) + ", in points"
    return Table("leaderboard_pairs", tidy(rows), [panel], scored_caption(title, like, notes))


def scored_caption(title: str, like: Score, notes: Sequence[str]) -> Caption:
    """It says what a reader needs in order to compare the scores with others'."""
    style, references = like.signature.tokenisation, like.signature.references
    said = ["The gold edits are ERRANT's, found anew in the references."] * (references == "extracted")
    said += [f"Outputs were put into the {style} tokenisation first."] * (style != "none")
    return Caption(title, "", [*notes, *said], [f"Signature: {like.signature}"])


def _tests(ranking: Ranking) -> str:
    corrected = f" after Holm's correction for {len(ranking.pairs)} pairs" * (len(ranking.pairs) > 1)
    return f"two-sided paired bootstrap, p < {LEVEL}{corrected}"
