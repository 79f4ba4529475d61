"""The exhibits of a report, by name, in the order of its page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from gec_eb_lib.report.cao.claims import claims, claims_checks
from gec_eb_lib.report.cao.differences import table3_differences, table13_differences
from gec_eb_lib.report.cao.figure2 import figure2, figure2_rewards
from gec_eb_lib.report.cao.figure3 import figure3, figure3_differences
from gec_eb_lib.report.cao.table2 import table2
from gec_eb_lib.report.cao.table3 import table3, table3_variants, table13
from gec_eb_lib.report.cao.table5 import table5
from gec_eb_lib.report.cao.table7 import table7, table7_scopes
from gec_eb_lib.report.cao.table8 import table8
from gec_eb_lib.report.extras.control_figures import exposure_by_distance, precision_recall
from gec_eb_lib.report.extras.controls import controls
from gec_eb_lib.report.extras.decomposition import decomposition
from gec_eb_lib.report.extras.learning_curves import learning_curves
from gec_eb_lib.report.extras.recipe import best_recipe, stated_recipe
from gec_eb_lib.report.extras.replicates import replicates, replicates_needed
from gec_eb_lib.report.figure import CaptionedFigure
from gec_eb_lib.report.schmaltz.bias import difftag_bias, difftag_bias_curve
from gec_eb_lib.report.schmaltz.frequency import difftag_frequency
from gec_eb_lib.report.schmaltz.systems import difftag_systems
from gec_eb_lib.report.selection import provenance
from gec_eb_lib.report.table import Table
from gec_eb_lib.results import Results
from gec_eb_lib.systems import CAO

Exhibit = Table | CaptionedFigure
Exhibits = dict[str, Callable[..., Exhibit]]
MACROS = "numbers.tex"


def _learning_curves(results: Results, **look: Any) -> CaptionedFigure:
    labels = {name: results.system(name).label for name, _ in results.histories}
    return learning_curves(results.histories, provenance(results), labels, **look)


def _named(*functions: Callable[..., Exhibit]) -> Exhibits:
    return {function.__name__.lstrip("_"): function for function in functions}


CAO_TABLES = _named(table3, claims, table3_differences, table3_variants, claims_checks, table5, table7)
CAO_TABLES |= _named(table7_scopes, table13, table13_differences, table2, table8, controls)
CAO_TABLES |= _named(decomposition, replicates_needed)
CAO_FIGURES = _named(figure2, figure2_rewards, figure3, figure3_differences, _learning_curves)
CAO_FIGURES |= _named(precision_recall, exposure_by_distance, replicates)
DIFFTAG = _named(difftag_systems, difftag_bias, difftag_bias_curve, difftag_frequency)
FIGURES = {*CAO_FIGURES, "difftag_bias_curve"}
# These are about a run as a whole, so a choice of systems does not apply to them.
OF_THE_WHOLE_RUN = ("claims", "claims_checks", "best_recipe")


def exhibits_for(results: Results) -> Exhibits:
    has_first_paper = (
        results.of_paper(CAO).scores or results.histories or results.density or not results.tag_measures
    )
    recipe = _named(best_recipe) if stated_recipe(results) else {}
    return (
        (CAO_TABLES | CAO_FIGURES if has_first_paper else {})
        | recipe
        | (DIFFTAG if results.tag_measures else {})
    )


def report_files(folder: Path) -> list[Path]:
    """Those in `folder` that have the name of an exhibit."""
    stems = {*CAO_TABLES, *CAO_FIGURES, *DIFFTAG, "best_recipe", "side_by_side"}
    suffixes = (".csv", ".md", ".tex", ".pdf", ".png", ".svg")
    paths = sorted(folder.glob("*"))
    return [path for path in paths if path.stem in stems and path.suffix in suffixes or path.name == MACROS]
