"""Figure 2: how DM's probabilities of the beam ranks move during training."""

from matplotlib.figure import Figure

from gec_eb_lib.report.curves import draw_seeds, is_long, logs_of, seeds_note
from gec_eb_lib.report.render.canvas import add_legend, canvas, look
from gec_eb_lib.report.selection import (
    NothingToShow,
    paper,
    provenance,
    system_label,
)
from gec_eb_lib.results import Results


def figure2(results: Results, system: str = "") -> Figure:
    """The probability of drawing each beam rank, and below it the rewards that move it.

    By default it shows DM or, failing that, the first other system that has a scorer.
    """
    with_scorer = [key[0] for key, history in results.histories.items() if history.logs.get("scorer")]
    system = system or ("dm" if "dm" in with_scorer else min(with_scorer, default="dm"))
    label, logs = system_label(system, results.systems), logs_of(results.histories, system, "scorer")
    if not logs:
        raise NothingToShow(f"Figure 2 needs the scorer's log: fine-tune {label} first")
    n_ranks = len(logs[0][0]["probabilities"])
    source = paper()
    notes = [
        provenance(results),
        f"Measured on {label}: {seeds_note({len(logs)})}"
        + (" Rewards are moving averages." if is_long(logs) else ""),
        f"Reported by {source['citation']}: {source['claims']['figure2']}.",
    ]
    with canvas(3.3, notes) as figure:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=(3, 2))
        top.axhline(1 / n_ranks, color="0.6", linewidth=0.6)
        bottom.axhline(0, color="0.6", linewidth=0.6)
        lines = {}
        for rank in range(n_ranks):
            probabilities = [{row["update"]: row["probabilities"][rank] for row in log} for log in logs]
            rewards = [{row["update"]: row["rewards"][rank] for row in log} for log in logs]
            lines[f"BS-{rank + 1}"] = draw_seeds(top, probabilities, look(rank), smooth=False)
            draw_seeds(bottom, rewards, look(rank), smooth=is_long(logs))
        top.set_ylabel("Sampling probability P(j)")
        bottom.set(xlabel="Update", ylabel="Reward R(j)")
        figure.align_ylabels()
        add_legend(figure, lines)
    return figure
