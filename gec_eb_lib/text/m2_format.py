"""M2: a line `S tokens`, then a line `A start end|||type|||correction|||...|||annotator` an edit."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text.edits import apply_edits, fits
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Edit, Example, tokens
from gec_eb_lib.text.reading import read_lines

# Anchored at both ends, because a correction may itself be "|".
_ANNOTATION = re.compile(
    r"A +(-?\d{1,9}) +(-?\d{1,9}) *\|\|\|([^|]*)\|\|\|(.*)\|\|\|[^|]*\|\|\|[^|]*\|\|\| *(\d{1,9})"
)
_NONE = "-NONE-"
_TARGET_LINE = re.compile(r"T\d+(?:-A\d+)?(?: |$)")  # ChERRANT also writes out each corrected sentence


def read_m2(path: Path | str, language: str = ENGLISH) -> list[Example]:
    """An edit whose span does not fit its sentence is kept for the scorers, and changes no reference."""
    examples = [_example(*block) for block in _blocks(path, language)]
    if not examples:
        raise GecError(f"{path}: the file has no sentences")
    return examples


def format_m2(examples: Iterable[Example]) -> str:
    lines = []
    for example in examples:
        if example.edits is None:
            raise ValueError("M2 needs edits, and this example has only sentences")
        lines.append(f"S {example.source}")
        for annotator, edits in example.edits.items():
            for edit in edits or (Edit(-1, -1, (_NONE,), "noop"),):
                correction = "||".join(text or _NONE for text in edit.corrections)
                if edit.corrections == ("",):
                    correction = ""  # the one spelling of a deletion that ERRANT reads too
                fields = (f"A {edit.start} {edit.end}", edit.kind, correction, "REQUIRED", _NONE)
                lines.append("|||".join((*fields, str(annotator))))
        lines.append("")
    return "".join(line + "\n" for line in lines)


def _blocks(path: Path | str, language: str) -> Iterator[tuple[str, dict[int, list[Edit]], str]]:
    words: list[str] | None = None
    edits: dict[int, list[Edit]] = {}
    where, misfits = "", []
    for number, line in enumerate(read_lines(path, language), 1):
        line = line.lstrip(" \t")
        if line == "S" or line.startswith("S "):
            if words is not None:
                yield " ".join(words), edits, where
            words, edits, where = tokens(line[2:]), {}, f"{path}, line {number}"
        elif words is not None and line.startswith("A "):
            annotator, edit = _annotation(line, f"{path}, line {number}")
            edits.setdefault(annotator, []).extend([edit] if edit else [])
            if edit and not fits(edit, len(words)):
                span = f"the span {edit.start} {edit.end} does not fit a sentence of {len(words)} tokens"
                misfits.append(f"{path}, line {number}: {span}")
        elif line and not (words is not None and _TARGET_LINE.match(line)):
            expected = '"S "' if words is None else '"S " or "A "'
            raise GecError(
                f"{path}, line {number}: an M2 line here starts with {expected}, not {line[:40]!r}"
            )
    if words is not None:
        yield " ".join(words), edits, where
    if misfits:
        others = f", nor do {len(misfits) - 1} more" if misfits[1:] else ""
        message = f"{misfits[0]}{others}. Such edits count as they do in the official scorers"
        warnings.warn(message, GecWarning, stacklevel=3)


def _annotation(line: str, where: str) -> tuple[int, Edit | None]:
    match = _ANNOTATION.fullmatch(line)
    if not match:
        raise GecError(f"{where}: expected A start end|||type|||correction|||REQUIRED|||-NONE-|||annotator")
    start, end, kind, annotator = int(match[1]), int(match[2]), match[3].strip(), int(match[5])
    if kind == "noop" or start < 0 or end < 0:
        return annotator, None
    alternatives = (" ".join(tokens(text)) for text in match[4].split("||"))
    return annotator, Edit(start, end, tuple("" if text == _NONE else text for text in alternatives), kind)


def _example(source: str, edits: dict[int, list[Edit]], where: str) -> Example:
    by_annotator = {annotator: tuple(own) for annotator, own in edits.items()} or {0: ()}
    references = tuple(apply_edits(source, by_annotator[annotator]) for annotator in sorted(by_annotator))
    return Example(source, references, by_annotator, where=where)
