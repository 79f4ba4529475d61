"""Every table and figure that some results allow, in one folder."""

import warnings
from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.progress import progress
from gec_eb_lib.report.analyses import table5, table7
from gec_eb_lib.report.buckets import figure3
from gec_eb_lib.report.canvas import save_figure
from gec_eb_lib.report.curves import figure2, learning_curves
from gec_eb_lib.report.headline import table3
from gec_eb_lib.report.selection import NothingToShow, provenance
from gec_eb_lib.report.table import Table
from gec_eb_lib.results import Results

PARTS: dict[str, Callable[[Results], Table | Figure]] = {
    "table3": table3,
    "table5": table5,
    "table7": table7,
    "figure2": figure2,
    "figure3": figure3,
    "learning_curves": lambda results: learning_curves(results.histories, provenance(results)),
}


def write_report(results: Results, folder: Path | str) -> list[Path]:
    """Returns the files written, and warns of each part that the results do not allow."""
    paths = []
    for name in progress(PARTS, label="Tables and figures"):
        try:
            part = PARTS[name](results)
        except NothingToShow as reason:
            stale = " (its files there are of earlier results)" if any(Path(folder).glob(f"{name}.*")) else ""
            warnings.warn(f"skipped {name}{stale}. {reason}", GecWarning, stacklevel=2)
        else:
            paths += part.save(folder) if isinstance(part, Table) else save_figure(part, folder, name)
    return paths
