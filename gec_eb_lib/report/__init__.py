"""Tables and figures, from saved results alone. No torch."""

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.cao.claims import claims, claims_checks
from gec_eb_lib.report.cao.differences import table3_differences, table13_differences
from gec_eb_lib.report.cao.figure2 import figure2, figure2_rewards
from gec_eb_lib.report.cao.figure3 import figure3, figure3_differences
from gec_eb_lib.report.cao.table2 import table2
from gec_eb_lib.report.cao.table3 import table3, table3_variants, table13
from gec_eb_lib.report.cao.table5 import table5
from gec_eb_lib.report.cao.table7 import table7, table7_scopes
from gec_eb_lib.report.cao.table8 import table8
from gec_eb_lib.report.evaluation import write_evaluation
from gec_eb_lib.report.extras.control_figures import exposure_by_distance, precision_recall
from gec_eb_lib.report.extras.controls import controls
from gec_eb_lib.report.extras.decomposition import decomposition
from gec_eb_lib.report.extras.differing_sentences import differing_sentences
from gec_eb_lib.report.extras.error_analysis import (
    detection,
    edit_outcomes,
    error_types,
    error_types_pair,
    error_types_plot,
)
from gec_eb_lib.report.extras.leaderboard import leaderboard, leaderboard_pairs
from gec_eb_lib.report.extras.learning_curves import learning_curves
from gec_eb_lib.report.extras.recipe import best_recipe
from gec_eb_lib.report.extras.replicates import replicates, replicates_needed
from gec_eb_lib.report.extras.side_by_side import side_by_side
from gec_eb_lib.report.figure import save_figure
from gec_eb_lib.report.latex_macros import macros
from gec_eb_lib.report.schmaltz.bias import difftag_bias, difftag_bias_curve
from gec_eb_lib.report.schmaltz.frequency import difftag_frequency
from gec_eb_lib.report.schmaltz.systems import difftag_systems
from gec_eb_lib.report.selection import provenance
from gec_eb_lib.report.summary import finding
from gec_eb_lib.report.table import Table
from gec_eb_lib.report.write import write_report

__all__ = [
    "NothingToShow",
    "Table",
    "best_recipe",
    "claims",
    "claims_checks",
    "controls",
    "decomposition",
    "detection",
    "differing_sentences",
    "difftag_bias",
    "difftag_bias_curve",
    "difftag_frequency",
    "difftag_systems",
    "edit_outcomes",
    "error_types",
    "error_types_pair",
    "error_types_plot",
    "exposure_by_distance",
    "figure2",
    "figure2_rewards",
    "figure3",
    "figure3_differences",
    "finding",
    "leaderboard",
    "leaderboard_pairs",
    "learning_curves",
    "macros",
    "precision_recall",
    "provenance",
    "replicates",
    "replicates_needed",
    "save_figure",
    "side_by_side",
    "table13",
    "table13_differences",
    "table2",
    "table3",
    "table3_differences",
    "table3_variants",
    "table5",
    "table7",
    "table7_scopes",
    "table8",
    "write_evaluation",
    "write_report",
]
