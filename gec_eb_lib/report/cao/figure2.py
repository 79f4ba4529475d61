"""Figure 2: how DM's probabilities of the beam ranks move during training, and the rewards that move them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import Labels, choose, ordered
from gec_eb_lib.report.curves import Log, is_long, logs_of, over_seeds, seeds_note
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Caption
from gec_eb_lib.report.render.plot import MOST_LINES, Plot, Series
from gec_eb_lib.report.selection import paper, provenance
from gec_eb_lib.results import Results


def figure2(results: Results, system: str = "", labels: Labels = None, **look: Any) -> CaptionedFigure:
    """By default it shows DM or, failing that, the first other system that has a scorer."""
    label, logs = _scorer_logs(choose(results, labels=labels), system)
    series = _by_rank(logs, "probabilities", smooth=False)
    plot = Plot("Update", "Sampling probability", series, level=1 / len(series), counts_x=True)
    title = f"Figure 2. The probability that {label} draws the candidate at each beam rank"
    notes = ["BS-j is rank j, and the grey line the uniform start.", seeds_note({len(logs)})]
    reported = f"Reported by {paper()['citation']}: {paper()['claims']['figure2']}."
    return make_figure([plot], Caption(title, provenance(results), notes, [reported]), **look)


def figure2_rewards(
    results: Results, system: str = "", labels: Labels = None, **look: Any
) -> CaptionedFigure:
    label, logs = _scorer_logs(choose(results, labels=labels), system)
    if not logs[0][0]["rewards"]:
        raise NothingToShow(f"{label} has a frozen scorer, and so measures no rewards")
    plot = Plot("Update", "Reward", _by_rank(logs, "rewards", is_long(logs)), level=0, counts_x=True)
    notes = [
        "A reward is the cosine between that rank's gradient and the dev set's.",
        seeds_note({len(logs)}) + " Curves are moving averages." * is_long(logs),
    ]
    return make_figure(
        [plot], Caption(f"The reward of each beam rank under {label}", provenance(results), notes), **look
    )


def _scorer_logs(results: Results, system: str) -> tuple[str, list[Log]]:
    with_scorer = ordered(
        results, (key[0] for key, each in results.histories.items() if each.logs.get("scorer"))
    )
    system = system or ("dm" if "dm" in with_scorer else next(iter(with_scorer), "dm"))
    label, logs = results.system(system).label, logs_of(results.histories, system, "scorer")
    if not logs:
        raise NothingToShow(f"Figure 2 needs the scorer's log: fine-tune {label} first")
    return label, logs


def _by_rank(logs: Sequence[Log], quantity: str, smooth: bool) -> list[Series]:
    """Of many ranks, some that are evenly spaced."""
    n_ranks, series = len(logs[0][0][quantity]), []
    for look, rank in enumerate(np.linspace(0, n_ranks - 1, min(n_ranks, MOST_LINES)).round().astype(int)):
        seeds = [{row["update"]: row[quantity][rank] for row in log} for log in logs]
        series.append(Series(f"BS-{rank + 1}", look, over_seeds(seeds, smooth)))
    return series
