"""LaTeX macros for the numbers of the tables, so that a paper's text cannot drift from them."""

import math

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import Names, choose
from gec_eb_lib.report.render.latex import latex_key
from gec_eb_lib.report.render.latex_text import latex_text
from gec_eb_lib.report.render.page import one_line
from gec_eb_lib.report.score_rows import MARKS, Row, interval_text, measured_rows, p_text
from gec_eb_lib.report.selection import provenance, scored_tests
from gec_eb_lib.report.table import signed
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.systems import CAO, SCHMALTZ

HEADER = r"""% \gecscore{TEST}{SYSTEM}, and likewise \gecprecision, \gecrecall and \gecsd: in per cent.
% \gecdiff{TEST}{SYSTEM}{BASELINE}, and likewise \gecinterval (95%) and \gecp: in points.
% A number that is not here is an error, so a text cannot quote what was not measured.
\def\gecnumber#1{\ifcsname gec/\detokenize{#1}\endcsname\csname gec/\detokenize{#1}\endcsname
  \else\PackageError{gec-eb}{There is no number \detokenize{#1}}{}\fi}
\def\gecdefine#1{\expandafter\def\csname gec/\detokenize{#1}\endcsname}"""
MINUS = r"\ensuremath{-}"  # which works in text and in a formula
OF_A_SYSTEM, OF_A_PAIR = ("score", "precision", "recall", "sd"), ("diff", "interval", "p")


def macros(results: Results, systems: Names = None, tests: Names = None) -> str:
    """The contents of `numbers.tex`, for \\input in a preamble."""
    results = choose(results, systems, tests)
    if not results.scores:
        raise NothingToShow("macros need scores, and these results have none: fine-tune a model first")
    lines = [f"% {one_line(provenance(results))}", HEADER]
    lines += [rf"\def\gec{name}#1#2{{\gecnumber{{{name}/#1/#2}}}}" for name in OF_A_SYSTEM]
    lines += [rf"\def\gec{name}#1#2#3{{\gecnumber{{{name}/#1/#2/#3}}}}" for name in OF_A_PAIR]
    for part in (results.of_paper(CAO), results.of_paper(SCHMALTZ)):
        for test in scored_tests(part):
            rows = measured_rows(part, test)
            names = {row["system"]: name for name, row in rows.items()}
            for name, row in rows.items():
                for (quantity, *baseline), text in _numbers(row, names).items():
                    key = "/".join(map(latex_key, (quantity, test, name, *baseline)))
                    lines.append(rf"\gecdefine{{{key}}}{{{latex_text(text).replace('$-$', MINUS)}}}")
    return "\n".join(lines) + "\n"


def _numbers(row: Row, names: dict[str, str]) -> dict[tuple[str, ...], str]:
    values = {"score": row[METRICS[row["metric"]].key]} | {
        key: row.get(key, math.nan) for key in OF_A_SYSTEM[1:]
    }
    numbers: dict[tuple[str, ...], str] = {
        (key,): f"{n:.1f}" for key, n in values.items() if not math.isnan(n)
    }
    for column in (f"vs_{role}" for role in MARKS if f"vs_{role}" in row):
        texts = signed(row[column]), interval_text(row, column), p_text(row[f"{column}_p"])
        numbers |= {
            (key, names[row[f"{column}_system"]]): text for key, text in zip(OF_A_PAIR, texts, strict=True)
        }
    return numbers
