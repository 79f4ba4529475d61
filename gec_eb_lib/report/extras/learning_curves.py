"""The training loss, update by update."""

from collections.abc import Mapping
from statistics import median_low

from matplotlib.figure import Figure

from gec_eb_lib.report.curves import Histories, draw_seeds, is_long, logs_of, seeds_note
from gec_eb_lib.report.render.canvas import add_legend, canvas, system_look
from gec_eb_lib.report.selection import NothingToShow, system_label
from gec_eb_lib.systems import LABELS, in_order

MOST_IN_PANEL = 9


def learning_curves(histories: Histories, note: str = "", labels: Mapping[str, str] | None = None) -> Figure:
    """The training loss of the base model, and below it that of each fine-tuned system."""
    logs = {
        system: found
        for system in in_order(system for system, _ in histories)
        if (found := logs_of(histories, system, "updates"))
    }
    if not logs:
        raise NothingToShow("the learning curves need a training log: train a model first")
    panels = _by_panel({system: len(seeds[0]) for system, seeds in logs.items()})
    counts = {len(seeds) for system, seeds in logs.items() if system != "base"} or {1}
    notes = [note, f"Measured: {seeds_note(counts)}"]
    if any(map(is_long, logs.values())):
        notes[-1] += " Long logs are shown as moving averages."
    if len(set(logs) - {"base"}) > 1:
        notes[-1] += " Each method has its own loss, so a lower curve is not a better model."
    with canvas(1.8 * len(panels) + 0.2 + 0.07 * len(logs), notes) as figure:
        axes_of = {}
        for title, axes in zip(panels, figure.subplots(len(panels), squeeze=False)[:, 0], strict=True):
            axes.set(title=title, xlabel="Update", ylabel="Training loss")
            axes_of.update(dict.fromkeys(panels[title], axes))
        lines = {}
        for system, seeds in logs.items():
            losses = [{row["update"]: row["loss"] for row in log} for log in seeds]
            lines[(labels or {}).get(system) or system_label(system)] = draw_seeds(
                axes_of[system], losses, system_look(system, logs), smooth=is_long(seeds)
            )
        add_legend(figure, lines)
    return figure


def _by_panel(n_updates: Mapping[str, int]) -> dict[str, list[str]]:
    """A run over twice as long as most would squeeze them, and too many curves hide each other."""
    tuned = {system: n for system, n in n_updates.items() if system != "base"}
    limit = 2 * median_low(list(tuned.values()) or [0])
    usual = [system for system, n in tuned.items() if n <= limit]
    own = [system for system in usual if system not in LABELS]
    others = own if len(usual) > MOST_IN_PANEL and own != usual else []
    panels = {
        "Base training": [system for system in n_updates if system not in tuned],
        "Fine-tuning": [system for system in usual if system not in others],
        "Other systems": others,
        "Longer fine-tuning": [system for system in tuned if system not in usual],
    }
    return {title: systems for title, systems in panels.items() if systems}
