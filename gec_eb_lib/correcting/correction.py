"""One line's correction: edits of tokens, placed among the writer's own characters and spacing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

from rapidfuzz.distance import Levenshtein

from gec_eb_lib.correcting.prose import Line, cut_line, is_closing, is_opening, is_wide
from gec_eb_lib.text.examples import Edit, Example, tokens
from gec_eb_lib.text.m2_format import format_m2

FORMAT = 1
BRACKETS = (("[-", "-]"), ("{+", "+}"))
COLOURS = (("\x1b[31;9m", "\x1b[0m"), ("\x1b[32;4m", "\x1b[0m"))  # also struck out, and underlined

Classifier = Callable[[Sequence[str], Sequence[Edit]], Sequence[str]]  # from tokens and edits to their types


@dataclass(frozen=True)
class Change:
    """Characters [start, end) of the line, which read `original`, become `replacement`."""

    start: int
    end: int
    original: str
    replacement: str
    type: str = field(default="", compare=False)  # of the error, as in M2
    confidence: float | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Correction:
    source: str
    changes: tuple[Change, ...]
    # The same by tokens, as M2 has it.
    tokens: tuple[str, ...]
    edits: tuple[Edit, ...]

    @property
    def text(self) -> str:
        return self._rewritten(lambda change: change.replacement)

    def m2(self) -> str:
        return format_m2([Example(" ".join(self.tokens), (), {0: self.edits})])

    def diff(self, in_colour: bool = False) -> str:
        """The source with its edits in place: [-old-]{+new+}, or in a terminal's red and green."""
        marks = COLOURS if in_colour else BRACKETS

        def marked(change: Change) -> str:
            both = zip(marks, (change.original, change.replacement), strict=True)
            return "".join(opening + part + closing for (opening, closing), part in both if part)

        return self._rewritten(marked)

    def _rewritten(self, written: Callable[[Change], str]) -> str:
        text = self.source
        for change in reversed(self.changes):
            text = text[: change.start] + written(change) + text[change.end :]
        return text

    def record(self) -> dict[str, Any]:
        changes = [asdict(change) for change in self.changes]
        return {"format": FORMAT, "source": self.source, "corrected": self.text, "edits": changes}


class _Piece(NamedTuple):
    """A token, and whether it touches its neighbours."""

    text: str
    joins_left: bool = False
    joins_right: bool = False


def place_edits(line: Line, edits: Sequence[Edit], is_tokenised: bool) -> Correction:
    """`edits` run from left to right, with an untouched token between any two."""
    words = line.words
    if re.search(r"\w’\w", line.text):  # the writer's apostrophe
        edits = [replace(e, corrections=(e.corrections[0].replace("'", "’"),)) for e in edits]
    changes, n_quotes, position = [], 0, 0
    for edit in edits:
        new = tokens(edit.corrections[0])
        n_quotes += words[position : edit.start].count('"')
        pieces = [
            _kept(line, edit.start - 1),
            *(_new(word, n_quotes + new[:i].count('"')) for i, word in enumerate(new)),
            _kept(line, edit.end),
        ]
        if len(new) == edit.end - edit.start == 1 and is_closing(new[0]) and is_closing(words[edit.start]):
            pieces[1] = _kept(line, edit.start)._replace(text=new[0])
        changes.append(_change(line, edit, pieces, is_tokenised))
        n_quotes, position = n_quotes + new.count('"'), edit.end
    typed = tuple(replace(edit, kind=operation(edit)) for edit in edits)
    return Correction(line.text, tuple(changes), tuple(words), typed)


def compare_lines(source: str, corrected: str, style: str, classify: Classifier | None = None) -> Correction:
    """What has changed between a line and its corrected form."""
    old, new = cut_line(source, style), cut_line(corrected, style)
    blocks = Levenshtein.opcodes(old.words, new.words).as_matching_blocks()
    kept = [(block.a + offset, block.b + offset) for block in blocks for offset in range(block.size)]
    changes: list[tuple[Change, Edit]] = []
    edits = []
    for (a, b), (next_a, next_b) in pairwise([(-1, -1), *kept, (len(old.spans), len(new.spans))]):
        start, end = _between(old, a, next_a)
        replacement = corrected[slice(*_between(new, b, next_b))]
        edit = Edit(a + 1, next_a, (" ".join(new.words[b + 1 : next_b]),))
        if source[start:end] != replacement:
            changes.append((_trimmed(source, start, end, replacement), edit))
        if (next_a, next_b) != (a + 1, b + 1):
            edits.append(edit)
    found = classify(old.words, edits) if classify and edits else map(operation, edits)
    types = dict(zip(edits, found, strict=True))
    return Correction(
        source,
        tuple(replace(change, type=types.get(edit, "R:ORTH")) for change, edit in changes),  # spacing alone
        tuple(old.words),
        tuple(replace(edit, kind=kind) for edit, kind in types.items()),
    )


def _between(line: Line, first: int, second: int) -> tuple[int, int]:
    """The characters between two tokens, either of which may lie off the line's edge."""
    start = line.spans[first][1] if first >= 0 else 0
    return start, line.spans[second][0] if second < len(line.spans) else len(line.text)


def operation(edit: Edit) -> str:
    """ERRANT's names: missing, unnecessary and replaced. Finer types would need English."""
    return ("M" if edit.start == edit.end else "R" if edit.corrections[0] else "U") + ":OTHER"


def _kept(line: Line, index: int) -> _Piece:
    """A mark holds on to whatever the writer set it against. The line's edges are empty pieces."""
    if not 0 <= index < len(line.spans):
        return _Piece("", True, True)
    word, is_last = line.text[slice(*line.spans[index])], index == len(line.spans) - 1
    is_mark = not any(map(str.isalnum, word))
    touches_left = not line.gap(index) if index else False
    touches_right = not is_last and not line.gap(index + 1)
    follower = line.text[slice(*line.spans[index + 1])] if touches_right else ""
    return _Piece(
        word,
        touches_left and (is_mark or is_closing(word)) and not is_opening(word),
        touches_right and is_mark and not is_closing(follower),
    )


def _new(word: str, n_quotes_before: int) -> _Piece:
    if word == '"':
        return _Piece(word, n_quotes_before % 2 == 1, n_quotes_before % 2 == 0)
    if word in ("-", "/") or is_wide(word):
        return _Piece(word, True, True)
    return _Piece(word, is_closing(word) or word == "'", is_opening(word))


def _change(line: Line, edit: Edit, pieces: list[_Piece], is_tokenised: bool) -> Change:
    """Rewrites all that lies between the two untouched neighbours, which are the outer pieces."""
    is_spaced = [
        bool(left.text and right.text) if is_tokenised else not (left.joins_right or right.joins_left)
        for left, right in pairwise(pieces)
    ]
    gaps = _reused_gaps([line.gap(index) for index in range(edit.start, edit.end + 1)], is_spaced)
    new = gaps[0] + "".join(piece.text + gap for piece, gap in zip(pieces[1:-1], gaps[1:], strict=True))
    start = line.spans[edit.start - 1][1] if edit.start else line.spans[0][0]
    end = line.spans[edit.end][0] if edit.end < len(line.spans) else line.spans[-1][1]
    return _trimmed(line.text, start, end, new)


def _trimmed(text: str, start: int, end: int, new: str) -> Change:
    """Without the white space that stays at either end."""
    while start < end and new[-1:].isspace() and text[end - 1] == new[-1]:
        end, new = end - 1, new[:-1]
    while start < end and new[:1].isspace() and text[start] == new[0]:
        start, new = start + 1, new[1:]
    return Change(start, end, text[start:end], new)


def _reused_gaps(written: list[str], is_spaced: list[bool]) -> list[str]:
    """The writer's gaps in their order. Plain spaces are the first to go, and a tab never does."""
    spare = [gap for gap in written if gap]
    while len(spare) > sum(is_spaced) and " " in spare:
        spare.remove(" ")
    gaps = [(spare.pop(0) if spare else " ") if spaced else "" for spaced in is_spaced]
    gaps[-1] += "\t" * "".join(spare).count("\t")
    return gaps
