"""Tables and figures as LaTeX: floats for a two-column paper, or the contents of a Beamer frame."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.report.render.latex_text import DEFINITION, MACRO, latex_text
from gec_eb_lib.report.render.page import Caption, Panel, one_line

STYLES = ("paper", "slide")
# In points: an ACL column and page, and what stands between two of a table's columns.
COLUMN, PAGE, GAP = 219, 455, 7
# The sizes of an 11-point document. ACL's style makes them smaller, so what fits here fits there.
SIZES = {r"\small": 10, r"\footnotesize": 9, r"\scriptsize": 8}
# Each float and size, from the most to the least wanted.
SETTINGS = [("table", size) for size in list(SIZES)[:2]] + [("table*", size) for size in SIZES]
LINES_A_FLOAT, ROWS_A_SLIDE, CHARACTERS_A_LINE = 50, 13, 80
LONGEST_LABEL = 130  # points; a longer one goes on in another line
# Shrinks its contents to the width of a slide, and never enlarges them.
SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
# The folder of the file that is being read, so that \input{figures/figure2} finds the picture beside it.
HERE = r"\ifx\CurrentFilePath\empty\else\CurrentFilePath/\fi "


def check_style(style: str) -> None:
    if style not in STYLES:
        raise GecError(unknown("style", style, STYLES))


def table_latex(
    panels: Sequence[Panel], caption: Caption, label: str, style: str, bare: bool, narrow: bool
) -> str:
    """`narrow` tries harder for one column."""
    check_style(style)
    if bare:
        body = [line for panel in panels for line in [*_heading(panel), *_tabular(panel), ""]]
        return _file("booktabs", [f"% {one_line(caption.title)}. {caption.text}", *body[:-1]])
    if style == "slide":
        return _file("booktabs, and goes inside a Beamer frame", _slides(panels, caption))
    settings = [*SETTINGS[:2], *[("table", r"\scriptsize")] * narrow, *SETTINGS[2:]]
    is_short = sum(len(panel.cells) for panel in panels) < LINES_A_FLOAT / 2
    fitting = [
        (kind, size)
        for kind, size in settings
        if all(_fits(panel, kind, size) for panel in panels) and (is_short or kind == "table*")
    ]
    kind, size = fitting[0] if fitting else ("table*", r"\footnotesize")
    # A float cannot break across pages, so a long table goes on in further ones.
    floats: list[list[str]] = [[]]
    for part in _parts(panels, partial(_fits, kind=kind, size=size), LINES_A_FLOAT - 15):
        block = [r"\par\medskip", *_heading(part), *_tabular(part)]
        taken = len(floats[-1]) + len(caption.text) // CHARACTERS_A_LINE * (len(floats) == 1)
        if floats[-1] and taken + len(block) > LINES_A_FLOAT:
            floats.append([])
        floats[-1] += block
    lines = []
    for number, body in enumerate(floats, 1):
        own = caption if number == 1 else Caption(f"{caption.title}, continued", caption.provenance)
        opening = rf"\centering{size}\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}"
        lines += _float(kind, [opening, *body[1:]], own, f"tab:{label}" + f"-{number}" * (number > 1))
    return _file("booktabs", lines)


def figure_latex(caption: Caption, name: str, inches: float, style: str) -> str:
    """`inches` is the picture's width."""
    picture = rf"{{{HERE}\detokenize{{{name}.pdf}}}}"
    if style == "slide":
        include = r"\includegraphics[width=\linewidth,height=0.62\textheight,keepaspectratio]" + picture
        return _file("graphicx, and goes inside a Beamer frame", _slide([include], caption))
    kind, most = ("figure", COLUMN) if inches * 72 <= COLUMN * 1.1 else ("figure*", PAGE)
    include = rf"\includegraphics[width={min(1, inches * 72.27 / most):.2f}\linewidth]{picture}"
    return _file("graphicx", _float(kind, [r"\centering", include], caption, f"fig:{latex_key(name)}"))


def _file(needs: str, lines: list[str]) -> str:
    if any(MACRO in line for line in lines):
        lines[:0] = [r"% For Cyrillic letters under pdfLaTeX: \usepackage[T2A,T1]{fontenc}.", DEFINITION]
    return "\n".join([f"% Needs the package {needs}.", *lines]) + "\n"


def _float(kind: str, body: list[str], caption: Caption, label: str) -> list[str]:
    # The short caption keeps users' text out of the list of tables, which may come before our macro.
    short = _text(caption.unnumbered.encode("ascii", "ignore").decode())
    words = rf"\caption[{{{short}}}]{{{_text(f'{caption.unnumbered}. {caption.text}')}}}"
    return [rf"\begin{{{kind}}}[tbp]", *body, words, rf"\label{{{label}}}", rf"\end{{{kind}}}"]


def _slides(panels: Sequence[Panel], caption: Caption) -> list[str]:
    parts = _parts(panels, partial(_fits, kind="table*", size=r"\scriptsize"), ROWS_A_SLIDE)
    lines = [r"% It takes several slides: give the frame the option allowframebreaks."] * (len(parts) > 1)
    for part in parts:
        size = (
            r"\footnotesize" if len(part.cells) < 8 else r"\scriptsize" if len(part.cells) < 11 else r"\tiny"
        )
        *body, last = _tabular(part)
        lines += [r"\framebreak"] * (part is not parts[0])
        opening = rf"{size}\setlength{{\tabcolsep}}{{{GAP / 2:g}pt}}"
        own = caption if part is parts[-1] else Caption(caption.title)
        lines += _slide([opening, *_heading(part), SHRINK, *body, last + "}"], own)
    return lines


def _slide(body: list[str], caption: Caption) -> list[str]:
    words = _text(f"{caption.unnumbered}. {caption.text}")
    return [r"{\centering", *body, r"\par}\smallskip", rf"{{\tiny {words}\par}}"]


def _parts(panels: Sequence[Panel], fits: Callable[[Panel], bool], most_rows: int) -> list[Panel]:
    parts = []
    for narrow in (part for panel in panels for part in panel.split(fits)):
        rows = list(narrow.cells.items())
        size = math.ceil(len(rows) / math.ceil(len(rows) / most_rows))
        parts += [replace(narrow, cells=dict(rows[at : at + size])) for at in range(0, len(rows), size)]
    return parts


def _fits(panel: Panel, kind: str, size: str) -> bool:
    labels, *widths = (max(map(_ems, cells)) * SIZES[size] for cells in zip(*panel.grid(), strict=True))
    total, in_turn = (LONGEST_LABEL if _wraps(panel) else labels) + GAP, iter(widths)
    for group, names in panel.groups.items():
        total += max(_ems(group) * SIZES[size] + GAP, sum(next(in_turn) + GAP for _ in names))
    # Bold digits are wider.
    n_bold = len({column for _, column in panel.bold if column in panel.columns})
    return total + n_bold * SIZES[size] * 0.3 <= (COLUMN if kind == "table" else PAGE)


def _ems(text: str) -> float:
    """About the width in Computer Modern, which is wider than Times."""

    def of(letter: str) -> float:
        if letter in ".,:;[]() -ijlft":
            return 0.32
        return 0.75 if letter.isupper() or letter in "±−+%&mw" else 0.5 if letter.isascii() else 0.55

    return sum(map(of, text))


def _wraps(panel: Panel) -> bool:
    return max(map(_ems, panel.cells)) * 10 > 1.5 * LONGEST_LABEL


def _heading(panel: Panel) -> list[str]:
    return [rf"\textit{{{_text(panel.heading)}}}\par\smallskip"] if panel.heading else []


def _tabular(panel: Panel) -> list[str]:
    sides = (f"p{{{LONGEST_LABEL}pt}}" if _wraps(panel) else "l") + panel.alignments()[1:]
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if any(panel.groups):
        spans, rules, first = "", "", 2
        for group, names in panel.groups.items():
            spans += rf" & \multicolumn{{{len(names)}}}{{c}}{{{_text(group)}}}"
            rules += rf"\cmidrule(lr){{{first}-{first + len(names) - 1}}}" if group else ""
            first += len(names)
        lines += [spans + r" \\", rules]
    for number, (label, cells) in enumerate(
        zip(["", *panel.cells], panel.grid(_text, r"\textbf{{{}}}"), strict=True)
    ):
        lines += [r"\midrule"] * (number == 1 or (number > 1 and label in panel.ruled))
        # The braces keep a leading [ or * from being read as an option of the command before it.
        start = r"\raggedright " if _wraps(panel) else "{}" * (cells[0][:1] in "[*(")
        lines.append(start + " & ".join(cells) + r" \\")
    return [*lines, r"\bottomrule", r"\end{tabular}"]


def _text(text: str) -> str:
    return re.sub(r"\bF(\d+(?:\.\d+)?)\b", r"F$_{\1}$", latex_text(one_line(text)))


def latex_key(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.+-]+", "-", name)
