"""Every table and figure that some results allow, in one folder, and one web page of them all."""

import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.report.cao.claims import claims
from gec_eb_lib.report.cao.figure2 import figure2
from gec_eb_lib.report.cao.figure3 import figure3
from gec_eb_lib.report.cao.table2 import table2
from gec_eb_lib.report.cao.table3 import table3, table13
from gec_eb_lib.report.cao.table5 import table5
from gec_eb_lib.report.cao.table7 import table7
from gec_eb_lib.report.cao.table8 import table8
from gec_eb_lib.report.extras.control_figures import exposure_by_distance, precision_recall
from gec_eb_lib.report.extras.controls import controls
from gec_eb_lib.report.extras.learning_curves import learning_curves
from gec_eb_lib.report.extras.recipe import best_recipe, stated_recipe
from gec_eb_lib.report.extras.side_by_side import side_by_side
from gec_eb_lib.report.render.canvas import figure_files
from gec_eb_lib.report.render.typeset import as_html
from gec_eb_lib.report.render.web_page import figure_section, skipped_section, web_page
from gec_eb_lib.report.schmaltz.bias import difftag_bias, difftag_bias_curve
from gec_eb_lib.report.schmaltz.frequency import difftag_frequency
from gec_eb_lib.report.schmaltz.systems import difftag_systems
from gec_eb_lib.report.selection import NothingToShow, provenance
from gec_eb_lib.report.table import Table
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.ownership import remove_ours, write_files
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.systems import CAO

PAGE = "report.html"
Parts = dict[str, Callable[[Results], Table | Figure]]
PARTS: Parts = {
    "table3": table3,
    "claims": claims,
    "table13": table13,
    "table2": table2,
    "table5": table5,
    "table7": table7,
    "table8": table8,
    "figure2": figure2,
    "figure3": figure3,
    "learning_curves": lambda r: learning_curves(
        r.histories, provenance(r), {name: r.system(name).label for name, _ in r.histories}
    ),
    "controls": controls,
    "precision_recall": precision_recall,
    "exposure_by_distance": exposure_by_distance,
}
DIFFTAG_PARTS: Parts = {
    "difftag_systems": difftag_systems,
    "difftag_bias": difftag_bias,
    "difftag_bias_curve": difftag_bias_curve,
    "difftag_frequency": difftag_frequency,
}


def write_report(
    results: Results | Mapping[str, Results],
    folder: Path | str,
    beside: Results | Sequence[Results] | None = None,
    force: bool = False,
) -> list[Path]:
    """Returns the files written, and warns of each part that the results do not allow.

    Several results, by name, are set side by side, and each gets a folder for its own parts. Results
    `beside` them, such as the other paper's, add the parts that those before lack, in the same folder.
    `force` replaces files that this package did not write, or that have been changed since.
    """
    folder, others = Path(folder), [beside] if isinstance(beside, Results) else list(beside or ())
    files: dict[Path, bytes] = {}
    if isinstance(results, Results):
        origins, runs = [provenance(results)], {"": _write_parts([results, *others], folder, files)}
    else:
        origins = [f"{name}: {provenance(run)}" for name, run in results.items()]
        table = side_by_side(results)
        files |= table.files(folder)
        runs = {"": {"Side by side": as_html(table.page)}}
        for number, (name, run) in enumerate(results.items(), 1):
            own = re.sub(r"\W+", "-", f"{number} {name}")[:60]
            runs[name] = _write_parts([run], folder / own, files, f" of {name}")
        runs[""] |= _write_parts(others, folder, files) if others else {}
    files[folder / PAGE] = web_page([*origins, *map(provenance, others)], runs).encode()
    written = write_files(files, force)
    # What earlier results left there would pass for these.
    remove_ours(
        path for place in {each.parent for each in files} for path in report_files(place) if path not in files
    )
    return written


def report_files(folder: Path) -> list[Path]:
    """Those in `folder` that have the name of a table or figure."""
    stems = {*PARTS, *DIFFTAG_PARTS, "best_recipe", "side_by_side"}
    suffixes = (".csv", ".md", ".tex", ".pdf", ".png", ".svg")
    return sorted(path for path in folder.glob("*") if path.stem in stems and path.suffix in suffixes)


def _parts_for(results: Results) -> Parts:
    has_first_paper = (
        results.of_paper(CAO).scores or results.histories or results.density or not results.tag_measures
    )
    recipe: Parts = {"best_recipe": best_recipe} if stated_recipe(results) else {}
    return (PARTS if has_first_paper else {}) | recipe | (DIFFTAG_PARTS if results.tag_measures else {})


def _first_drawn(name: str, sources: Sequence[Results]) -> Table | Figure:
    reasons = []
    for results in sources:
        if draw := _parts_for(results).get(name):
            try:
                return draw(results)
            except NothingToShow as reason:
                reasons.append(reason)
    raise reasons[0]


def _write_parts(
    sources: Sequence[Results], folder: Path, files: dict[Path, bytes], whose: str = ""
) -> dict[str, str]:
    """Adds the files to `files`, and returns the page's sections by title."""
    sections = {}
    names = dict.fromkeys(name for results in sources for name in _parts_for(results))
    for name in progress(names, label=f"Tables and figures{whose}"):
        title = re.sub(r"_|(?<=\D)(?=\d)", " ", name).capitalize()
        try:
            part = _first_drawn(name, sources)
        except NothingToShow as reason:
            warnings.warn(f"skipped {name}{whose}. {reason}", GecWarning, stacklevel=3)
            sections[title] = skipped_section(title, str(reason))
            continue
        if isinstance(part, Table):
            files |= part.files(folder)
            sections[title] = as_html(part.page)
        else:
            stem = name.removesuffix("_curve")  # a table's curve goes by the table's name
            files |= figure_files(part, folder, stem)
            sections[title] = figure_section(title, files[folder / f"{stem}.svg"])
    return sections
