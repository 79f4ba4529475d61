"""A paragraph as the model reads it, on one line and without markup, and the way back to its lines."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from gec_eb_lib.correcting.blocks import SourceLine
from gec_eb_lib.correcting.correction import Change
from gec_eb_lib.correcting.markup import protected_spans
from gec_eb_lib.correcting.prose import Line, cut_line
from gec_eb_lib.text.examples import Edit

_BREAK = "\ud800"  # half a character, which no text holds


@dataclass
class _Cell:
    """One character that the model reads, and what the writer has for it."""

    shown: str
    written: str
    is_fixed: bool = False
    # Markup that the model does not see, such as the stars around a bold word.
    opening: str = ""
    closing: str = ""


class Passage:
    def __init__(self, lines: Sequence[SourceLine], style: str) -> None:
        self.lines = lines
        self._cells: list[_Cell] = []
        self._head, self._tail = lines[0].margin, lines[-1].rest
        self._read(lines)
        self.line: Line = cut_line("".join(cell.shown for cell in self._cells), style)

    def is_fixed(self, token: int) -> bool:
        """Whether it is a number or stands for markup, or has markup inside it."""
        cells = self._cells[slice(*self.line.spans[token])]
        return any(cell.is_fixed for cell in cells) or any(a.closing or b.opening for a, b in pairwise(cells))

    def has_markup(self, gap: int) -> bool:
        """Between the token of this index and the one before."""
        return any(cell.is_fixed or cell.opening or cell.closing for cell in self._between(gap)) or any(
            (
                gap > 0 and self._cells[self.line.spans[gap - 1][1] - 1].closing,
                gap < len(self.line.spans) and self._cells[self.line.spans[gap][0]].opening,
            )
        )

    def is_sealed(self, gap: int) -> bool:
        """Whether nothing may be put there, as inside `5%` or at a LaTeX tie."""
        is_inner = 0 < gap < len(self.line.spans)
        if between := self._between(gap):
            return any(cell.is_fixed for cell in between)
        return is_inner and self.is_fixed(gap - 1) and self.is_fixed(gap)

    def rewritten(self, changes: Sequence[Change]) -> list[str]:
        """The writer's lines, with these changes of `line`. A break inside one moves to the next space."""
        parts, position = [self._head], 0
        waiting: deque[str] = deque()

        def write(text: str) -> None:
            parts.append(waiting.popleft() if text == " " and waiting else text)

        for change in (*changes, Change(len(self._cells), len(self._cells), "", "")):
            for cell in self._cells[position : change.start]:
                parts.append(cell.opening)
                write(cell.written)
                parts.append(cell.closing)
            cells, position = self._cells[change.start : change.end], change.end
            gaps = deque(cell.written for cell in cells if cell.shown == " ")
            for piece in _enclosed(change.replacement, cells):
                if piece == " " and gaps and _BREAK in (gap := gaps.popleft()):
                    waiting.append(gap)
                write(piece)
            waiting.extend(gap for gap in gaps if _BREAK in gap)
        return "".join([*parts, *waiting, self._tail]).split(_BREAK)

    def written_spans(self, edits: Sequence[Edit]) -> list[tuple[int, int]]:
        """Where edits of tokens lie among the writer's characters, with one character for each line end."""
        lengths = (len(cell.opening + cell.written + cell.closing) for cell in self._cells)
        at = list(accumulate(lengths, initial=len(self._head)))
        starts = [*(start for start, _ in self.line.spans), len(self._cells)]
        ends = [0, *(end for _, end in self.line.spans)]
        cells = (sorted((starts[edit.start], ends[edit.end])) for edit in edits)  # an insertion has the gap
        return [(at[first], at[last]) for first, last in cells]

    def _between(self, gap: int) -> list[_Cell]:
        spans = self.line.spans
        return self._cells[spans[gap - 1][1] : spans[gap][0]] if 0 < gap < len(spans) else []

    def _read(self, lines: Sequence[SourceLine]) -> None:
        text, written = " ".join(line.prose for line in lines), list(lines[0].prose)
        for above, line in pairwise(lines):
            written += [above.rest + _BREAK + line.margin, *line.prose]
        cells = self._cells
        position, opening = 0, ""

        def add(cell: _Cell) -> None:
            nonlocal opening
            cell.opening, opening = opening, ""
            cells.append(cell)

        for span in protected_spans(text):
            for index in range(position, span.start):
                add(_Cell(text[index], written[index]))
            source, position = "".join(written[span.start : span.end]), span.end
            for index, shown in enumerate(span.shown):
                add(_Cell(shown, "" if index else source, is_fixed=True))
            if not span.shown and (span.opens or opening or not cells):
                opening += source
            elif not span.shown:
                cells[-1].closing += source
        for index in range(position, len(text)):
            add(_Cell(text[index], written[index]))
        self._tail = opening + self._tail


def _enclosed(text: str, replaced: Sequence[_Cell]) -> list[str]:
    """Its characters, with the markup of the cells that it replaces around its words."""
    start, end = len(text) - len(text.lstrip(" ,.;:")), len(text.rstrip(" ,.;:"))
    start, end = (start, end) if start < end else (0, len(text.rstrip()))
    opening, closing = "".join(cell.opening for cell in replaced), "".join(cell.closing for cell in replaced)
    return [*text[:start], opening, *text[start:end], closing, *text[end:]]
