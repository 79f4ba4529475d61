"""Tables and figures, from saved results alone. No torch."""

from gec_eb_lib.report.analyses import table5, table7
from gec_eb_lib.report.buckets import figure3
from gec_eb_lib.report.canvas import save_figure
from gec_eb_lib.report.claim_list import claims
from gec_eb_lib.report.control.figures import exposure_by_distance, precision_recall
from gec_eb_lib.report.control.table import controls
from gec_eb_lib.report.curves import figure2, learning_curves
from gec_eb_lib.report.difftag.bias import difftag_bias, difftag_bias_curve
from gec_eb_lib.report.difftag.frequency import difftag_frequency
from gec_eb_lib.report.difftag.systems import difftag_systems
from gec_eb_lib.report.folders import side_by_side
from gec_eb_lib.report.headline import table3, table13
from gec_eb_lib.report.published import table2
from gec_eb_lib.report.recipe import best_recipe
from gec_eb_lib.report.selection import NothingToShow, provenance
from gec_eb_lib.report.switching import table8
from gec_eb_lib.report.table import Table
from gec_eb_lib.report.write import write_report

__all__ = [
    "NothingToShow",
    "Table",
    "best_recipe",
    "claims",
    "controls",
    "difftag_bias",
    "difftag_bias_curve",
    "difftag_frequency",
    "difftag_systems",
    "exposure_by_distance",
    "figure2",
    "figure3",
    "learning_curves",
    "precision_recall",
    "provenance",
    "save_figure",
    "side_by_side",
    "table2",
    "table3",
    "table5",
    "table7",
    "table8",
    "table13",
    "write_report",
]
