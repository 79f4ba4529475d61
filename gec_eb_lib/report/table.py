"""A table is tidy numbers for programs, and the same numbers set in panels for people."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gec_eb_lib.report.render import typeset
from gec_eb_lib.report.selection import provenance
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.ownership import write_files


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    name: str
    # Has the columns `origin` ("measured" or "reported") and `seeds` (how many).
    frame: pd.DataFrame
    page: typeset.Page

    def text(self, width: int = 80) -> str:
        return typeset.as_text(self.page, width)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return typeset.as_html(self.page)

    def save(self, folder: Path | str, force: bool = False) -> list[Path]:
        """As CSV, Markdown and LaTeX (which needs the booktabs package). `force` replaces others' files."""
        return write_files(self.files(folder), force)

    def files(self, folder: Path | str) -> dict[Path, bytes]:
        texts = {name: column.map(_inert) for name, column in self.frame.items() if column.dtype.kind == "O"}
        contents = {
            "csv": self.frame.assign(**texts).to_csv(index=False, float_format="%.6g", lineterminator="\n"),
            "md": typeset.as_markdown(self.page),
            "tex": typeset.as_latex(self.page, self.name),
        }
        return {Path(folder, f"{self.name}.{suffix}"): text.encode() for suffix, text in contents.items()}


def make_table(
    name: str, title: str, results: Results, rows: list[dict], panels: list[typeset.Panel], notes: list[str]
) -> Table:
    """Every form of the table names the profile and repeats its notice."""
    frame = tidy(rows).assign(profile=results.profile, notice=results.notice)
    shown = [panel for panel in panels if panel.cells]
    return Table(name, frame, typeset.Page(title, provenance(results), shown, notes))


def tidy(rows: list[dict]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    # Counts stay whole numbers even where the paper's rows leave them empty.
    counts = [column for column in frame if all(isinstance(row.get(column, 0), int) for row in rows)]
    return frame.astype(dict.fromkeys(counts, "Int64"))


def signed(value: float) -> str:
    return f"{value:+.2f}".replace("-", "−")


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in set("=+-@") else value
