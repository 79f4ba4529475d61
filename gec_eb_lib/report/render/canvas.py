"""The look of every figure, and saving it so that the same results give the same bytes."""

import io
import textwrap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from gec_eb_lib.runtime.ownership import write_files
from gec_eb_lib.systems import LABELS

# The width of an ACL column, in inches.
COLUMN = 3.03
NOTE_POINTS = 6
LEGEND_CHARACTERS = 36
STYLE = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.9",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    # A dollar sign in a system's name is not mathematics.
    "text.parse_math": False,
    # TrueType: publishers refuse Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.hashsalt": "gec-eb",
}
NO_DATES: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
}
# Okabe and Ito's colours, which colour-blind readers can tell apart, then grey and Tol's wine: the paper
# has nine systems. Markers and dashes tell lines apart in a grey print.
COLOURS = ("#000000", "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#888888", "#882255")
MARKERS = "os^DvP<X>*"
DASHES = ("-", "--", "-.", ":", (0, (4, 1, 1, 1, 1, 1)))


class NotebookFigure(Figure):
    """A plain Figure shows in a notebook only once pyplot has been used."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        picture = io.BytesIO()
        with _styled():
            self.savefig(picture, format="png", dpi=250)
        return picture.getvalue(), {"width": round(self.get_figwidth() * 140)}


def look(index: int) -> dict[str, Any]:
    """The colour, marker and dashes of a figure's index-th line."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "linestyle": DASHES[index % len(DASHES)],
    }


def system_look(system: str, shown: Collection[str]) -> dict[str, Any]:
    """The paper's systems look the same in every figure. Others take the looks that it leaves free."""
    fixed = list(dict.fromkeys(["ce", "da", "dm", "rn-sent", "base", *LABELS]))
    if system in fixed:
        return look(fixed.index(system))
    own = [name for name in shown if name not in fixed]
    free = [index for index, name in enumerate([*fixed, *own]) if name in own or name not in shown]
    return look(free[own.index(system)])


@contextmanager
def canvas(height: float, notes: Sequence[str]) -> Iterator[Figure]:
    """A column-wide figure to draw on within the block. The notes go below, in addition to `height`."""
    characters = int(COLUMN * 72 / (NOTE_POINTS * 0.55))
    lines = [line for note in notes for line in textwrap.wrap(note, characters)]
    notes_height = (len(lines) + 1) * NOTE_POINTS * 1.25 / 72
    below = notes_height / (height + notes_height)
    with _styled():
        figure = NotebookFigure((COLUMN, height + notes_height))
        figure.set_layout_engine("constrained", rect=(0, below, 1, 1 - below))
        figure.text(0.04 / COLUMN, 0.01, "\n".join(lines), fontsize=NOTE_POINTS, color="0.25", va="bottom")
        yield figure
        # The layout shifts a little each time that it is worked out, so fix it now.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        # Its last digits also differ from process to process, and an SVG's ids are hashes of them.
        for axes in figure.axes:
            left, bottom, width, height = (round(x, 6) for x in axes.get_position(original=True).bounds)
            axes.set_position((left, bottom, width, height))
            axes.set_in_layout(True)


def add_legend(figure: Figure, lines: dict[str, Artist]) -> None:
    """In as many columns as fit across."""
    labels = [textwrap.fill(label, LEGEND_CHARACTERS) for label in lines]
    options = {"columnspacing": 0.9, "handletextpad": 0.4, "handlelength": 2.2}
    for columns in range(min(len(lines), 5), 0, -1):
        legend = figure.legend(
            list(lines.values()), labels, loc="outside upper center", ncols=columns, **options
        )
        if columns == 1 or legend.get_window_extent().width < figure.bbox.width:
            return
        legend.remove()


def save_figure(figure: Figure, folder: Path | str, name: str, force: bool = False) -> list[Path]:
    """As PDF, PNG and SVG. `force` replaces files that this package did not write."""
    return write_files(figure_files(figure, folder, name), force)


def figure_files(figure: Figure, folder: Path | str, name: str) -> dict[Path, bytes]:
    files = {}
    for suffix, metadata in NO_DATES.items():
        with _styled(), io.BytesIO() as picture:
            figure.savefig(picture, format=suffix, dpi=300, metadata=metadata)
            files[Path(folder, f"{name}.{suffix}")] = picture.getvalue()
    return files


def _styled() -> Any:
    # Starting from the defaults keeps the user's matplotlibrc out.
    return matplotlib.style.context(["default", STYLE])
