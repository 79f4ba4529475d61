"""The training loss, update by update."""

from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import Labels
from gec_eb_lib.report.curves import Histories, is_long, logs_of, over_seeds, seeds_note
from gec_eb_lib.report.figure import CaptionedFigure, make_figure
from gec_eb_lib.report.render.page import Caption
from gec_eb_lib.report.render.plot import MOST_LINES, Plot, Series, in_panels, system_looks
from gec_eb_lib.report.selection import system_label
from gec_eb_lib.systems import BASE, LABELS, in_order


def learning_curves(
    histories: Histories, note: str = "", labels: Labels = None, **look: Any
) -> CaptionedFigure:
    """The training loss of the base model, and beside it that of each fine-tuned system."""
    logs = {
        system: found
        for system in in_order(system for system, _ in histories)
        if (found := logs_of(histories, system, "updates"))
    }
    if not logs:
        raise NothingToShow("the learning curves need a training log: train a model first")
    looks, plots = system_looks(logs), []
    for title, systems in _by_panel({system: len(seeds[0]) for system, seeds in logs.items()}):
        series = []
        for system in systems:
            losses = [{row["update"]: row["loss"] for row in log} for log in logs[system]]
            label = (labels or {}).get(system) or system_label(system)
            series.append(Series(label, looks[system], over_seeds(losses, is_long(logs[system]))))
        plots.append(Plot("Update", "Training loss", series, title, counts_x=True))
    notes = [seeds_note({len(seeds) for system, seeds in logs.items() if system != BASE} or {1})]
    notes += ["Long logs are shown as moving averages."] * any(map(is_long, logs.values()))
    notes += ["Each method has its own loss, so a lower curve is not a better model."] * (
        len({*logs} - {BASE}) > 1
    )
    return make_figure(plots, Caption("The training loss", note, notes), 2, **look)


def _by_panel(n_updates: Mapping[str, int]) -> list[tuple[str, Sequence[str]]]:
    """A run over twice as long as most would squeeze them, and too many curves hide each other."""
    tuned = {system: n for system, n in n_updates.items() if system != BASE}
    limit = 2 * median_low(list(tuned.values()) or [0])
    usual = [system for system, n in tuned.items() if n <= limit]
    others = [system for system in usual if system not in LABELS and len(usual) > MOST_LINES]
    kinds = {
        "Base training": [system for system in n_updates if system not in tuned],
        "Fine-tuning": [system for system in usual if system not in others],
        "Other systems": others,
        "Longer fine-tuning": [system for system in tuned if system not in usual],
    }
    return [(title, part) for title, systems in kinds.items() for part in in_panels(systems)]
