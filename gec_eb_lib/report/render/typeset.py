"""Sets panels of ready-made cells as plain text, HTML, Markdown and LaTeX. All text stays text."""

import html
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from gec_eb_lib.report.render.latex_text import DEFINITION, MACRO, latex_text

# About as many characters as fit across an ACL page in \small, and lines of source as fill its height.
LATEX_WIDTH, LATEX_LINES = 96, 50
# A longer name goes on in another line.
LATEX_NAME = 46
LATEX_CAPTION_WIDTH = 80
GAP = "  "


@dataclass(frozen=True)
class Panel:
    heading: str
    # What the rows are.
    corner: str
    # By row label, then by column, which is a group's name (it may be empty) and a name within it.
    cells: dict[str, dict[tuple[str, str], str]] = field(default_factory=dict)

    def put(self, row: str, group: str, values: dict[str, str]) -> None:
        self.cells.setdefault(row, {}).update({(group, name): text for name, text in values.items()})

    @property
    def groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for group, name in dict.fromkeys(column for row in self.cells.values() for column in row):
            groups.setdefault(group, []).append(name)
        return groups

    @property
    def columns(self) -> list[tuple[str, str]]:
        return [(group, name) for group, names in self.groups.items() for name in names]

    def grid(self) -> list[list[str]]:
        """The row of column names, then the body."""
        columns = self.columns
        body = [[label, *(row.get(column, "-") for column in columns)] for label, row in self.cells.items()]
        return [[_one_line(cell) for cell in row] for row in ([self.corner, *(n for _, n in columns)], *body)]

    def alignments(self) -> str:
        """An "l" or "r" for each column of the grid. Words, and numbers with marks, line up on the left."""
        _, *columns = zip(*self.grid()[1:], strict=True)
        return "l" + "".join("l" if re.search(r"[±*†]|[^\W\d]", "".join(cells)) else "r" for cells in columns)

    def only(self, groups: Iterable[str]) -> "Panel":
        kept = set(groups)
        cells = {
            label: {c: text for c, text in row.items() if c[0] in kept} for label, row in self.cells.items()
        }
        return replace(self, cells={label: row for label, row in cells.items() if row})


@dataclass(frozen=True)
class Page:
    title: str
    provenance: str
    panels: list[Panel]
    notes: list[str]


def as_text(page: Page, width: int) -> str:
    def wrapped(paragraph: str) -> str:
        return textwrap.fill(_one_line(paragraph), max(20, min(width, 100)), break_on_hyphens=False)

    blocks = [f"{wrapped(page.title)}\n{wrapped(page.provenance)}"]
    for panel in page.panels:
        parts = ["\n".join(_text_lines(part)) for part in _fitted(panel, width)]
        blocks.append(wrapped(panel.heading) + "\n" + "\n\n".join(parts))
    return "\n\n".join([*blocks, "\n".join(map(wrapped, page.notes))])


def as_html(page: Page) -> str:
    def tag(name: str, text: str, attributes: str = "") -> str:
        return f"<{name}{attributes}>{html.escape(text)}</{name}>"

    # These classes keep MathJax from reading dollar signs as mathematics.
    lines = ['<div class="tex2jax_ignore mathjax_ignore">', tag("h4", page.title), tag("p", page.provenance)]
    for panel in page.panels:
        header, *body = panel.grid()
        styles = [' style="text-align:left"' if side == "l" else "" for side in panel.alignments()]
        lines += [f"<p>{tag('b', panel.heading)}</p>", '<table style="margin-left:0"><thead>']
        if any(panel.groups):
            spans = (f' colspan="{len(names)}" style="text-align:center"' for names in panel.groups.values())
            lines.append(f"<tr><th></th>{''.join(map(partial(tag, 'th'), panel.groups, spans))}</tr>")
        lines.append(f"<tr>{''.join(map(partial(tag, 'th'), header, styles))}</tr></thead><tbody>")
        for row in body:
            cells = "".join(map(partial(tag, "td"), row, styles))
            lines.append(f"<tr>{cells}</tr>")
        lines.append("</tbody></table>")
    return "\n".join([*lines, *(f"<p>{tag('small', note)}</p>" for note in page.notes), "</div>"])


def as_markdown(page: Page) -> str:
    blocks = [f"**{_markdown(page.title)}**", _markdown(page.provenance)]
    for panel in page.panels:
        grid = [list(map(_markdown, row)) for row in panel.grid()]
        if any(panel.groups):
            # Markdown has one header row and no spans: groups take it, and column names the next.
            spans = [[_markdown(group)] + [""] * (len(names) - 1) for group, names in panel.groups.items()]
            grid = [sum(spans, [""]), [f"**{name}**" for name in grid[0]], *grid[1:]]
        rows = ["| " + " | ".join(row) + " |" for row in grid]
        rows.insert(1, "|" + "".join(":--|" if side == "l" else "--:|" for side in panel.alignments()))
        blocks += [f"*{_markdown(panel.heading)}*", "\n".join(rows)]
    return "\n\n".join([*blocks, " ".join(map(_markdown, page.notes))]) + "\n"


def as_latex(page: Page, label: str) -> str:
    """A float cannot break across pages, so a long table goes on in further ones."""
    floats: list[list[str]] = [[]]
    notes_height = len(" ".join([page.provenance, *page.notes])) // LATEX_CAPTION_WIDTH
    for panel in page.panels:
        for part in (short for narrow in _fitted(panel, LATEX_WIDTH) for short in _shortened(narrow)):
            block = [rf"\textit{{{_latex(panel.heading)}}}\par\smallskip", *_tabular(part)]
            if floats[-1] and len(floats[-1]) + len(block) + notes_height * (len(floats) == 1) > LATEX_LINES:
                floats.append([])
            floats[-1] += block
    title = re.sub(r"^Table \d+\. ", "", page.title)  # LaTeX numbers tables itself
    lines = []
    for index, body in enumerate(floats):
        words = (
            [f"{title}, continued.", page.provenance]
            if index
            else [f"{title}.", page.provenance, *page.notes]
        )
        # The short caption keeps users' text out of the list of tables, which may come before our macro.
        caption = rf"\caption[{_latex(title)}]{{{_latex(' '.join(words))}}}"
        lines += [r"\begin{table*}", r"\centering\small\setlength{\tabcolsep}{4pt}", *body, caption]
        lines += [rf"\label{{tab:{label}{f'-{index + 1}' if index else ''}}}", r"\end{table*}"]
    if any(MACRO in line for line in lines):
        lines[:0] = [r"% For Cyrillic letters under pdfLaTeX: \usepackage[T2A,T1]{fontenc}.", DEFINITION]
    return "\n".join([r"% Needs \usepackage{booktabs}.", *lines]) + "\n"


def _shortened(panel: Panel) -> list[Panel]:
    """Splits a panel that is taller than a page."""
    rows, most = list(panel.cells.items()), LATEX_LINES - 15
    return [replace(panel, cells=dict(rows[first : first + most])) for first in range(0, len(rows), most)]


def _tabular(panel: Panel) -> list[str]:
    sides = panel.alignments()
    if max(map(len, panel.cells)) > LATEX_NAME:
        sides = r"p{0.35\linewidth}" + sides[1:]
    lines = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule"]
    if any(panel.groups):
        spans, rules, first = "", "", 2
        for group, names in panel.groups.items():
            spans += rf" & \multicolumn{{{len(names)}}}{{c}}{{{_latex(group)}}}"
            rules += rf"\cmidrule(lr){{{first}-{first + len(names) - 1}}}" if group else ""
            first += len(names)
        lines += [spans + r" \\", rules]
    # The braces keep a leading [ or * from being read as an option of the command before it.
    header, *body = ("{}" + " & ".join(map(_latex, row)) + r" \\" for row in panel.grid())
    return [*lines, header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}\par\medskip"]


def _fitted(panel: Panel, width: int) -> list[Panel]:
    """Splits a wide panel between its groups of columns."""
    parts: list[list[str]] = [[]]
    for group in panel.groups:
        if parts[-1] and max(map(len, _text_lines(panel.only([*parts[-1], group])))) > width:
            parts.append([])
        parts[-1].append(group)
    return [panel.only(groups) for groups in parts]


def _text_lines(panel: Panel) -> list[str]:
    grid = panel.grid()
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    spans = [" " * widths[0]]
    for group, members in groupby(range(1, len(widths)), key=lambda index: panel.columns[index - 1][0]):
        indices, name = list(members), _one_line(group)
        room = sum(widths[index] for index in indices) + len(GAP) * (len(indices) - 1)
        widths[indices[0]] += max(0, len(name) - room)
        spans.append(f" {name} ".center(room, "-") if name and len(name) + 4 <= room else name.center(room))
    sides = ["<" if side == "l" else ">" for side in panel.alignments()]
    lines = [GAP.join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in grid]
    return [GAP.join(spans).rstrip(), *lines] if any(panel.groups) else lines


def _one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return latex_text(_one_line(text))
