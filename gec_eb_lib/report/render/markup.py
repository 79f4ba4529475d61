"""Tables and captions as HTML and as Markdown. All text stays text."""

import html
import re
from collections.abc import Sequence
from functools import partial

from gec_eb_lib.report.render.page import Caption, Panel, one_line

# These classes keep MathJax from reading dollar signs as mathematics.
NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def as_html(panels: Sequence[Panel], caption: Caption) -> str:
    tables = "\n".join(map(_html_panel, panels))
    return (
        f'<div class="{NO_MATHEMATICS}">{tag("h4", caption.title)}\n{tables}\n{html_caption(caption)}</div>'
    )


def html_caption(caption: Caption) -> str:
    """Without its title."""
    details = "".join(tag("p", paragraph) for paragraph in caption.details)
    folded = f"<details><summary>How to read it</summary>{details}</details>" if details else ""
    return tag("p", caption.text, ' class="caption"') + folded


def tag(name: str, text: str, attributes: str = "") -> str:
    return f"<{name}{attributes}>{html.escape(text)}</{name}>"


def _html_panel(panel: Panel) -> str:
    header, *body = panel.grid(html.escape, "<b>{}</b>")
    styles = [' style="text-align:left"' if side == "l" else "" for side in panel.alignments()]

    def row(name: str, cells: Sequence[str], is_ruled: bool = False) -> str:
        inside = "".join(f"<{name}{style}>{cell}</{name}>" for cell, style in zip(cells, styles, strict=True))
        return ('<tr style="border-top:1px solid #999">' if is_ruled else "<tr>") + f"{inside}</tr>"

    lines = [f"<p>{tag('b', panel.heading)}</p>"] if panel.heading else []
    lines.append('<div class="scroll" style="overflow-x:auto"><table style="margin-left:0"><thead>')
    if any(panel.groups):
        spans = (f' colspan="{len(names)}" style="text-align:center"' for names in panel.groups.values())
        lines.append(f"<tr><th></th>{''.join(map(partial(tag, 'th'), panel.groups, spans))}</tr>")
    lines.append(f"{row('th', header)}</thead><tbody>")
    lines += [row("td", cells, label in panel.ruled) for label, cells in zip(panel.cells, body, strict=True)]
    return "\n".join([*lines, "</tbody></table></div>"])


def as_markdown(panels: Sequence[Panel], caption: Caption) -> str:
    blocks = []
    for panel in panels:
        grid = panel.grid(markdown_text, "**{}**")
        # Markdown has one header row and no spans, so a group's name goes before its first column's.
        for index, (group, name) in enumerate(panel.columns, 1):
            if group and name == panel.groups[group][0]:
                grid[0][index] = f"{markdown_text(group)}{',' if ':' in group else ':'} {grid[0][index]}"
        rows = ["| " + " | ".join(row) + " |" for row in grid]
        rows.insert(1, "|" + "".join(":--|" if side == "l" else "--:|" for side in panel.alignments()))
        blocks += [f"*{markdown_text(panel.heading)}*"] * bool(panel.heading) + ["\n".join(rows)]
    return markdown_exhibit("\n\n".join(blocks), caption)


def markdown_exhibit(body: str, caption: Caption) -> str:
    words = f"**{markdown_text(caption.title)}.** {markdown_text(caption.text)}".strip()
    return "\n\n".join(filter(None, [body, words, markdown_text(" ".join(caption.details))])) + "\n"


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#!]", r"\\\g<0>", one_line(text))
