"""Draws plots: on a figure of our own for a paper or a slide, or on the user's axes."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import MaxNLocator

from gec_eb_lib.errors import GecError
from gec_eb_lib.report.render.plot import Plot

# In inches: an ACL column and page, and a slide less its title and caption.
COLUMN, PAGE, PANEL_HEIGHT, SLIDE = 3.03, 6.3, 2.0, (5.4, 2.7)
FONT_SIZES = {"paper": 8, "slide": 11}
LEGEND_CHARACTERS, TICK_CHARACTERS, N_MARKERS = 36, 50, 6
# Each gives way to a setting that the user has changed.
STYLE = {
    "axes.titlesize": "medium",
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.9",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    # Okabe and Ito's colours, which colour-blind readers can tell apart, then grey and Tol's wine.
    "axes.prop_cycle": cycler(
        color=[
            "#000000",
            "#0072B2",
            "#D55E00",
            "#009E73",
            "#CC79A7",
            "#E69F00",
            "#56B4E9",
            "#888888",
            "#882255",
        ]
    ),
}
# These tell lines apart in a grey print.
MARKERS = "os^DvP<X>*"
DASHES = ("-", "--", "-.", ":", (0, (4, 1, 1, 1, 1, 1)))


def draw(
    figure: Figure, plots: Sequence[Plot], columns: int, size: tuple[float, float] | None, style: str
) -> None:
    """Fills an empty figure, with so many plots in each row."""
    rows = math.ceil(len(plots) / columns)
    for_paper = (COLUMN if columns == 1 else PAGE, PANEL_HEIGHT * rows + 0.2)
    figure.set_size_inches(size or (for_paper if style == "paper" else (SLIDE[0], SLIDE[1] * rows**0.7)))
    figure.set_layout_engine("constrained", wspace=0.06)
    with _styled({"font.size": FONT_SIZES[style] if rows == 1 else FONT_SIZES["paper"], **STYLE}):
        panels = [figure.add_subplot(rows, columns, number + 1) for number in range(len(plots))]
        handles = list(map(_draw_plot, panels, plots))
        together = {label: line for own in handles for label, line in own.items()}
        if len(together) <= len(MARKERS):
            _legend(figure, together, figure.bbox.width, loc="outside upper center")
        else:
            for axes, own in zip(panels, handles, strict=True):
                _legend_above(axes, own, 0.85 * figure.bbox.width / columns)
        figure.align_ylabels()
        # The layout shifts a little each time that it is worked out, so fix it now.
        for _ in range(2):  # labels are aligned by where the first pass has put them
            figure.draw_without_rendering()
    figure.set_layout_engine("none")
    # Its last digits also differ from process to process, and an SVG's ids are hashes of them.
    for axes in figure.axes:
        left, bottom, width, height = (round(x, 6) for x in axes.get_position(original=True).bounds)
        axes.set_position((left, bottom, width, height))
        axes.set_in_layout(True)


def draw_on(ax: Axes | Sequence[Axes], plots: Sequence[Plot], columns: int) -> Figure:
    """One axes for each plot, or one in all, which is then divided. Of our style only the colours apply."""
    panels: list[Any] = np.ravel(np.array(ax, object)).tolist()
    figure, place = panels[0].figure, panels[0].get_subplotspec()
    if len(panels) == 1 < len(plots) and place:
        grid = place.subgridspec(math.ceil(len(plots) / columns), columns)
        panels[0].remove()
        panels = [figure.add_subplot(grid[number]) for number in range(len(plots))]
    if len(panels) != len(plots):
        raise GecError(f"this figure has {len(plots)} panels, and `ax` has {len(panels)} axes")
    with _styled({"axes.prop_cycle": STYLE["axes.prop_cycle"]}):
        for axes, plot in zip(panels, plots, strict=True):
            _legend_above(axes, _draw_plot(axes, plot), axes.bbox.width)
    return figure


def _styled(ours: dict[str, Any]) -> Any:
    settings: Any = matplotlib.rcParams
    defaults: Any = matplotlib.rcParamsDefault
    unchanged = {key: value for key, value in ours.items() if settings[key] == defaults[key]}
    # A dollar sign in a system's name is not mathematics.
    return matplotlib.rc_context(unchanged | {"text.parse_math": False})  # type: ignore[arg-type]


def _draw_plot(axes: Axes, plot: Plot) -> dict[str, Artist]:
    colours, lines = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["k"]), {}
    for series, x in zip(plot.series, plot.places(), strict=True):
        _, y, low, high = np.reshape(series.points, (-1, 4)).T
        colour = colours[series.look % len(colours)]
        look: dict[str, Any] = {"color": colour, "marker": MARKERS[series.look % len(MARKERS)]}
        if plot.categories:
            axes.vlines(x, low, high, color=colour, linewidth=0.8)
            look["linestyle"] = "none"
        else:
            if not np.isnan(low).all():
                axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            look["linestyle"] = DASHES[series.look % len(DASHES)]
            if len(x) > 2 * N_MARKERS:
                look["markevery"] = np.linspace(0, len(x) - 1, N_MARKERS).round().astype(int).tolist()
        (lines[series.label],) = axes.plot(x, y, label=series.label, **look)
    if plot.categories:
        widest = max(len(line) for name in plot.categories for line in name.split("\n"))
        is_crowded = len(plot.categories) > 7 or len(plot.categories) * widest > TICK_CHARACTERS
        turned: dict[str, Any] = (
            {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        )
        axes.set_xticks(range(len(plot.categories)), plot.categories, **turned)
        axes.set_xlim(-0.5, len(plot.categories) - 0.5)
    elif plot.counts_x:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    if plot.level is not None:
        axes.axhline(plot.level, color="0.5", linewidth=0.6, zorder=1)
    axes.set(title=plot.title, xlabel=plot.x_label, ylabel=plot.y_label)
    return dict(lines)


def _legend_above(axes: Axes, lines: dict[str, Artist], width: float) -> None:
    """It takes the title over, which would stand in the same place."""
    title = axes.get_title()
    axes.set_title("")
    _legend(
        axes, lines, width, loc="lower center", bbox_to_anchor=(0.5, 1), title=title or None, fontsize="small"
    )


def _legend(owner: Axes | Figure, lines: dict[str, Artist], width: float, **place: Any) -> None:
    """Outside the plots, in as many columns as fit across `width` pixels."""
    labels = [textwrap.fill(label, LEGEND_CHARACTERS) for label in lines]
    options = {"columnspacing": 0.9, "handletextpad": 0.3, "handlelength": 1.8, "borderpad": 0, **place}
    for columns in range(min(len(lines), 5), 0, -1):
        legend = owner.legend(list(lines.values()), labels, ncols=columns, **options)
        if columns == 1 or legend.get_window_extent().width < width:
            return
        legend.remove()
