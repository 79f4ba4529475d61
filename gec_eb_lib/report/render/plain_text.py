"""A table for the terminal."""

import textwrap
from collections.abc import Sequence
from itertools import groupby

from gec_eb_lib.report.render.page import Caption, Panel, one_line

GAP = "  "


def as_text(panels: Sequence[Panel], caption: Caption, width: int) -> str:
    def wrapped(paragraph: str) -> str:
        return textwrap.fill(one_line(paragraph), max(20, min(width, 100)), break_on_hyphens=False)

    blocks = [wrapped(caption.title)]
    for panel in panels:
        parts = panel.split(lambda part: max(map(len, _lines(part))) <= width)
        heading = wrapped(panel.heading) + "\n" if panel.heading else ""
        blocks.append(heading + "\n\n".join("\n".join(_lines(part)) for part in parts))
    return "\n\n".join([*blocks, wrapped(caption.text)])


def _lines(panel: Panel) -> list[str]:
    grid = panel.grid()
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    spans = [" " * widths[0]]
    for group, members in groupby(range(1, len(widths)), key=lambda index: panel.columns[index - 1][0]):
        indices, name = list(members), one_line(group)
        room = sum(widths[index] for index in indices) + len(GAP) * (len(indices) - 1)
        widths[indices[0]] += max(0, len(name) - room)
        spans.append(f" {name} ".center(room, "-") if name and len(name) + 4 <= room else name.center(room))
    sides = ["<" if side == "l" else ">" for side in panel.alignments()]
    lines = [GAP.join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in grid]
    return [GAP.join(spans).rstrip(), *lines] if any(panel.groups) else lines
