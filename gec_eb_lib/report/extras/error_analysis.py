"""Systems by error type, by what they detect, and by what becomes of their edits."""

from collections.abc import Mapping, Sequence
from itertools import islice, product
from statistics import fmean, mean
from typing import Any

from gec_eb_lib.analysis.error_types import ErrorAnalysis, level_named
from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.extras.leaderboard import scored_caption
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Panel
from gec_eb_lib.report.render.plot import Plot, Point, Series
from gec_eb_lib.report.score_rows import Row, difference, interval_text
from gec_eb_lib.report.selection import minus
from gec_eb_lib.report.table import Table, signed, tidy
from gec_eb_lib.scoring import Score
from gec_eb_lib.scoring.metrics.errant.matching import MATCHES
from gec_eb_lib.scoring.ranking import mean_summary
from gec_eb_lib.scoring.significance import Estimate, check_comparable, resample

Analyses = Mapping[str, ErrorAnalysis | Sequence[ErrorAnalysis]]  # by name; several are one system's seeds
NAMES = {"operation": "operation", "main": "main category", "full": "type"}
OPERATIONS = "M: a missing word. R: a replacement. U: an unnecessary word."
MOST_PLOTTED = 14
FEWEST_FOR_INTERVAL = 10  # gold edits
INTERVALS = (
    f"Intervals are 95% by the bootstrap, for {FEWEST_FOR_INTERVAL} gold edits or more, "
    "and not corrected for their number."
)


def error_types(analyses: Analyses, level: str = "main", test: str = "") -> Table:
    """One system's P, R and F, or several systems' F. The frame has every count."""
    level, rows, panel = level_named(level), [], Panel("", NAMES[level_named(level)].capitalize())
    by_type, like = _by_type(analyses, level), _like(analyses)
    for kind, systems in by_type.items():
        panel.put(kind, "", {"Gold": f"{_n_gold(systems):,.0f}"})
        for number, (name, scores) in enumerate(systems.items()):
            rows.append({"type": kind, "system": name, "seeds": len(scores), **_numbers(scores)})
            if len(systems) <= 2:
                panel.put(kind, name, _cells(rows[-1], like))
            else:  # seven to a group, so that a wide table can be divided
                group = like.measure + " " * (number // 7)
                panel.put(kind, group, {name: _cells(rows[-1], like)[like.measure]})
    title = f"ERRANT scores by {NAMES[level]}{_on(test)}, in per cent"
    return Table(
        f"error_types_{level}", tidy(rows), [panel], scored_caption(title, like, _notes(analyses, level))
    )


def error_types_pair(analyses: Analyses, level: str = "main", test: str = "") -> Table:
    """The first two systems side by side, with an interval for each difference."""
    level, rows, like = level_named(level), [], _like(analyses)
    pair, panel = first_two(analyses), Panel("", NAMES[level].capitalize())
    (first, second), by_type = pair, _by_type(pair, level)
    for (kind, systems), (ours, theirs) in zip(by_type.items(), _estimates(by_type), strict=True):
        row: Row = {"type": kind, "system": first, "baseline": second, "gold": _n_gold(systems)}
        row |= {"f": 100 * ours.value, "baseline_f": 100 * theirs.value} | difference(
            "difference", ours, theirs
        )
        rows.append(row)
        panel.put(kind, "", {"Gold": f"{row['gold']:,.0f}"})
        for name, scores in systems.items():
            panel.put(kind, name, _cells(_numbers(scores), like))
        if row["gold"] >= FEWEST_FOR_INTERVAL:
            cells = {
                like.measure: signed(row["difference"]),
                "95% interval": interval_text(row, "difference"),
            }
            panel.put(kind, "Difference", cells)
    notes = [*_notes(pair, level), INTERVALS]
    title = f"{first} and {second} by {NAMES[level]}{_on(test)}, in per cent"
    return Table(f"error_types_{level}_pair", tidy(rows), [panel], scored_caption(title, like, notes))


def error_types_plot(analyses: Analyses, level: str = "main", test: str = "", **look: Any) -> CaptionedFigure:
    """The first two systems on the commonest types, and their difference."""
    level, pair, like = level_named(level), first_two(analyses), _like(analyses)
    by_type = dict(islice(_by_type(pair, level).items(), MOST_PLOTTED))
    estimates, enough = (
        _estimates(by_type),
        [_n_gold(each) >= FEWEST_FOR_INTERVAL for each in by_type.values()],
    )

    def point(x: int, value: float, interval: Sequence[float]) -> Point:
        return Point(x, 100 * value, *(100 * end for end in interval if enough[x]))

    scores = [
        Series(
            name,
            side + 1,
            [point(x, both[side].value, both[side].interval()) for x, both in enumerate(estimates)],
        )
        for side, name in enumerate(pair)
    ]
    gains = [
        point(x, (found := a.against(b)).difference, found.interval) for x, (a, b) in enumerate(estimates)
    ]
    what = NAMES[level].capitalize()
    plots = [
        Plot(what, f"{like.measure} (%)", scores, categories=list(by_type)),
        Plot(
            what, "Difference (points)", [Series(minus(*pair), 0, gains)], categories=list(by_type), level=0
        ),
    ]
    notes = [*[OPERATIONS] * (level != "main"), "The commonest come first.", INTERVALS]
    title = f"{like.measure} of {' and '.join(pair)} by {NAMES[level]}{_on(test)}"
    return make_figure(plots, scored_caption(title, like, notes), 2, **look)


def detection(analyses: Analyses, test: str = "") -> Table:
    """Correction, and the detection of spans, tokens and sentences."""
    rows, panel, like = [], Panel("", "System"), _like(analyses)
    for (name, seeds), match in product(_seeds(analyses).items(), MATCHES):
        rows.append(
            {"system": name, "seeds": len(seeds), "match": match} | _numbers([a.scores[match] for a in seeds])
        )
        panel.put(name, match.capitalize() + " detection" * (match != "correction"), _cells(rows[-1], like))
    for column in panel.columns:
        panel.bold_best(column)
    notes = ["Detection asks only that the same span, token or sentence is changed."]
    title = f"Correction and detection by ERRANT{_on(test)}, in per cent"
    return Table("detection", tidy(rows), [panel], scored_caption(title, like, notes))


def edit_outcomes(analyses: Analyses, test: str = "") -> Table:
    rows, panel = [], Panel("", "System")
    for name, seeds in _seeds(analyses).items():
        counts = {
            outcome: mean(each.outcomes()[outcome] for each in seeds) for outcome in seeds[0].outcomes()
        }
        rows += [
            {"system": name, "seeds": len(seeds), "outcome": key, "edits": n} for key, n in counts.items()
        ]
        for outcome, n in counts.items():
            share = f"{100 * n / total:.1f}" if (total := sum(counts.values())) else "–"
            panel.put(name, outcome.capitalize(), {"Edits": f"{n:,.0f}", "%": share})
    notes = ["A wrong edit touches a word that the annotator changes otherwise; a needless one touches none."]
    title = f"What becomes of each system's edits{_on(test)}"
    return Table("edit_outcomes", tidy(rows), [panel], scored_caption(title, _like(analyses), notes))


def _seeds(analyses: Analyses) -> dict[str, Sequence[ErrorAnalysis]]:
    return {name: [own] if isinstance(own, ErrorAnalysis) else own for name, own in analyses.items()}


def first_two(analyses: Analyses) -> dict[str, Sequence[ErrorAnalysis]]:
    if len(analyses) < 2:
        raise NothingToShow("a comparison by error type needs two systems")
    return dict(islice(_seeds(analyses).items(), 2))


def _like(analyses: Analyses) -> Score:
    scores = [[each.scores["correction"] for each in seeds] for seeds in _seeds(analyses).values()]
    check_comparable(scores)
    return scores[0][0]


def _by_type(analyses: Analyses, level: str) -> dict[str, dict[str, list[Score]]]:
    """By type, the commonest first, and then by system."""
    found = {name: [each.by_type(level) for each in seeds] for name, seeds in _seeds(analyses).items()}
    like = _like(analyses)
    nothing = Score(like.signature, (((0, 0, 0),),) * len(like.statistics))
    kinds = sorted({kind for seeds in found.values() for each in seeds for kind in each})
    if not kinds:
        raise NothingToShow("neither the gold nor the outputs have an edit")
    by_type = {
        kind: {name: [each.get(kind, nothing) for each in found[name]] for name in found} for kind in kinds
    }
    return dict(sorted(by_type.items(), key=lambda item: -_n_gold(item[1])))


def _estimates(by_type: dict[str, dict[str, list[Score]]]) -> list[tuple[Estimate, Estimate]]:
    found = [
        each["value"] for each in resample([scores for own in by_type.values() for scores in own.values()])
    ]
    return list(zip(found[::2], found[1::2], strict=True))


def _n_gold(systems: dict[str, list[Score]]) -> float:
    return fmean(score.summary()["tp"] + score.summary()["fn"] for own in systems.values() for score in own)


def _numbers(scores: Sequence[Score]) -> Row:
    return {key: n if key in ("tp", "fp", "fn") else 100 * n for key, n in mean_summary(scores).items()}


def _cells(row: Row, like: Score) -> dict[str, str]:
    """The scorers call a share of nothing 100%, which a reader would take for a score."""
    has_edits, has_gold = row["tp"] + row["fp"] > 0, row["tp"] + row["fn"] > 0
    shown = {
        "P": ("precision", has_edits),
        "R": ("recall", has_gold),
        like.measure: ("f", has_edits or has_gold),
    }
    return {head: f"{row[key]:.1f}" if is_defined else "–" for head, (key, is_defined) in shown.items()}


def _notes(analyses: Analyses, level: str) -> list[str]:
    seeds = _seeds(analyses).values()
    n_annotators = max(map(len, _like(analyses).statistics))
    gold = (
        "Gold: the annotator's edits"
        if n_annotators == 1
        else "Gold: the edits of the annotators that count, as a mean over systems"
    )
    return [
        f"{gold}.",
        *[OPERATIONS] * (level != "main"),
        *["Means over seeds."] * any(own[1:] for own in seeds),
    ]


def _on(test: str) -> str:
    return f" on {test}" * bool(test)
