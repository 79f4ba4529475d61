"""Every exhibit on anyone's systems, in one folder."""

from itertools import product
from pathlib import Path

from gec_eb_lib.analysis.error_types import LEVELS
from gec_eb_lib.report.extras.differing_sentences import differing_sentences
from gec_eb_lib.report.extras.error_analysis import (
    Analyses,
    detection,
    edit_outcomes,
    error_types,
    error_types_pair,
    error_types_plot,
)
from gec_eb_lib.report.extras.leaderboard import leaderboard, leaderboard_pairs
from gec_eb_lib.report.figure import figure_files
from gec_eb_lib.runtime.ownership import remove_ours, write_files
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.scoring import Ranking
from gec_eb_lib.scoring.ranking import Systems, rank


def write_evaluation(
    systems: Systems | Ranking,
    folder: Path | str,
    analyses: Analyses | None = None,
    test: str = "",
    *,
    extracted: Systems | None = None,
    style: str = "paper",
    bare: bool = False,
    force: bool = False,
) -> list[Path]:
    """The leaderboard and, with `analyses`, the error analysis. Their first two are set side by side."""
    ranking = systems if isinstance(systems, Ranking) else rank(systems)
    tables = [
        leaderboard(ranking, test, extracted),
        *([leaderboard_pairs(ranking, test)] if ranking.pairs else []),
    ]
    files: dict[Path, bytes] = {}
    if analyses:
        tables += [detection(analyses, test), edit_outcomes(analyses, test)]
        makers = (error_types, error_types_pair)[: len(analyses)]
        for level, make in progress(list(product(LEVELS, makers)), label="Tables by error type"):
            tables.append(make(analyses, level, test))
        if len(analyses) > 1:
            files |= figure_files(
                error_types_plot(analyses, "main", test, style=style), folder, "error_types_plot"
            )
            files[Path(folder, "differing_sentences.html")] = differing_sentences(analyses, test).encode()
    for table in tables:
        files |= table.files(folder, style, bare)
    written = write_files(files, force)
    # What other systems left there would pass for these.
    patterns = ("leaderboard*", "error_types_*", "detection.*", "edit_outcomes.*", "differing_sentences.html")
    remove_ours(path for pattern in patterns for path in Path(folder).glob(pattern) if path not in files)
    return sorted(written)
