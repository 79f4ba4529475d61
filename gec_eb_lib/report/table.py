"""A table is tidy numbers for programs, and the same numbers set in panels for people."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gec_eb_lib.report.render.csv_text import as_csv
from gec_eb_lib.report.render.latex import table_latex
from gec_eb_lib.report.render.markup import as_html, as_markdown
from gec_eb_lib.report.render.page import Caption, Panel
from gec_eb_lib.report.render.plain_text import as_text
from gec_eb_lib.report.selection import provenance
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.ownership import write_files


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    name: str
    frame: pd.DataFrame  # for a run, with the columns `origin` ("measured" or "reported") and `seeds`
    panels: Sequence[Panel]
    caption: Caption
    narrow: bool = False  # whether it belongs in one column of a paper

    def text(self, width: int = 80) -> str:
        return as_text(self.panels, self.caption, width)

    def markdown(self) -> str:
        return as_markdown(self.panels, self.caption)

    def latex(self, style: str = "paper", bare: bool = False) -> str:
        """A float for a paper, or the contents of a slide; with `bare`, the `tabular` alone."""
        return table_latex(self.panels, self.caption, self.name, style, bare, self.narrow)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return as_html(self.panels, self.caption)

    def save(
        self, folder: Path | str, force: bool = False, style: str = "paper", bare: bool = False
    ) -> list[Path]:
        """As CSV, Markdown and LaTeX. `force` replaces files that this package did not write."""
        return write_files(self.files(folder, style, bare), force)

    def files(self, folder: Path | str, style: str = "paper", bare: bool = False) -> dict[Path, bytes]:
        contents = {"csv": as_csv(self.frame), "md": self.markdown(), "tex": self.latex(style, bare)}
        return {Path(folder, f"{self.name}.{suffix}"): text.encode() for suffix, text in contents.items()}


def make_table(
    name: str,
    title: str,
    results: Results,
    rows: list[dict],
    panels: Sequence[Panel],
    notes: Sequence[str],
    details: Sequence[str] = (),
    narrow: bool = False,
) -> Table:
    """Every form of the table names the profile and repeats its notice."""
    frame = tidy(rows).assign(profile=results.profile, notice=results.notice)
    shown = [panel for panel in panels if panel.cells]
    return Table(name, frame, shown, Caption(title, provenance(results), notes, details), narrow)


def tidy(rows: list[dict]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    # Counts stay whole numbers even where the paper's rows leave them empty.
    counts = [column for column in frame if all(isinstance(row.get(column, 0), int) for row in rows)]
    return frame.astype(dict.fromkeys(counts, "Int64"))


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+.{digits}f}".replace("-", "−")
