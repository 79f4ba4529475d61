"""Tables and figures, from saved results alone. No torch."""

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
from gec_eb_lib.report.extras.recipe import best_recipe
from gec_eb_lib.report.extras.side_by_side import side_by_side
from gec_eb_lib.report.render.canvas import save_figure
from gec_eb_lib.report.schmaltz.bias import difftag_bias, difftag_bias_curve
from gec_eb_lib.report.schmaltz.frequency import difftag_frequency
from gec_eb_lib.report.schmaltz.systems import difftag_systems
from gec_eb_lib.report.selection import NothingToShow, provenance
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
