"""A figure is a picture with nothing but the plot in it, a caption, and the numbers that it draws."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gec_eb_lib.report.render.canvas import draw, draw_on
from gec_eb_lib.report.render.csv_text import as_csv
from gec_eb_lib.report.render.latex import check_style, figure_latex
from gec_eb_lib.report.render.markup import NO_MATHEMATICS, html_caption, markdown_exhibit, markdown_text, tag
from gec_eb_lib.report.render.page import Caption
from gec_eb_lib.report.render.plot import Plot, described, frame_of
from gec_eb_lib.runtime.ownership import write_files

# The same results give the same bytes.
NO_DATES: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
    "svg": {"Date": None, "Creator": None},
}
SAVING: Any = {"pdf.fonttype": 42, "svg.hashsalt": "gec-eb"}  # TrueType: publishers refuse Type 3 fonts
CURVE = "_curve"  # after the name of a table, for the text files of a figure that goes by the same name


class CaptionedFigure(Figure):
    """A plain Figure shows in a notebook only once pyplot has been used, and has no caption."""

    caption: Caption
    frame: pd.DataFrame
    description: str  # its alternative text
    style: str
    has_table = False

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        picture = io.BytesIO()
        self.savefig(picture, format="png", dpi=200)
        return picture.getvalue(), {"width": round(self.get_figwidth() * 130), "alt": self.description}

    def _ipython_display_(self) -> None:
        from IPython.display import HTML, Image, display

        picture, facts = self._repr_png_()
        words = tag("b", f"{self.caption.title}.") + html_caption(self.caption)
        display(Image(picture, **facts), HTML(f'<div class="{NO_MATHEMATICS}">{words}</div>'))


def make_figure(
    plots: Sequence[Plot],
    caption: Caption,
    columns: int = 1,
    *,
    ax: Axes | Sequence[Axes] | None = None,
    size: tuple[float, float] | None = None,
    style: str = "paper",
) -> CaptionedFigure:
    """With `ax`, the figure that comes back is the user's own, with our `caption` and `frame` set on it."""
    check_style(style)
    figure: Any = CaptionedFigure() if ax is None else draw_on(ax, plots, columns)
    if ax is None:
        draw(figure, plots, min(columns, len(plots)), size, style)
    figure.caption, figure.frame, figure.description = caption, frame_of(plots), described(plots)
    figure.style = style
    return figure


def save_figure(figure: Figure, folder: Path | str, name: str, force: bool = False) -> list[Path]:
    """As PDF, PNG and SVG, with its numbers as CSV and its caption in Markdown and LaTeX."""
    return write_files(figure_files(figure, folder, name), force)


def figure_files(figure: Figure, folder: Path | str, name: str) -> dict[Path, bytes]:
    files = {}
    for suffix, metadata in NO_DATES.items():
        with matplotlib.rc_context(SAVING), io.BytesIO() as picture:
            figure.savefig(picture, format=suffix, dpi=300, metadata=metadata)
            files[Path(folder, f"{name}.{suffix}")] = picture.getvalue()
    if isinstance(figure, CaptionedFigure):  # a user's own may show more than our caption says
        image = f"![{markdown_text(figure.description)}]({quote(name)}.png)"
        texts = {
            "csv": as_csv(figure.frame),
            "md": markdown_exhibit(image, figure.caption),
            "tex": figure_latex(figure.caption, name, figure.get_figwidth(), figure.style),
        }
        stem = name.removesuffix(CURVE) + CURVE if figure.has_table else name
        files |= {Path(folder, f"{stem}.{suffix}"): text.encode() for suffix, text in texts.items()}
    return files
