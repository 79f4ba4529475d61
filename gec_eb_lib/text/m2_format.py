"""M2: a line `S tokens`, then a line `A start end|||type|||correction|||...|||annotator` an edit."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.edits import apply_edits
from gec_eb_lib.text.examples import Edit, Example, tokens
from gec_eb_lib.text.reading import read_lines

# Anchored at both ends, because a correction may itself be "|".
_ANNOTATION = re.compile(
    r"A +(-?\d{1,9}) +(-?\d{1,9}) *\|\|\|([^|]*)\|\|\|(.*)\|\|\|[^|]*\|\|\|[^|]*\|\|\| *(\d{1,9})"
)
_NONE = "-NONE-"


def read_m2(path: Path) -> list[Example]:
    examples = [_example(source, edits) for source, edits in _blocks(path)]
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


def _blocks(path: Path) -> Iterator[tuple[str, dict[int, list[Edit]]]]:
    words: list[str] | None = None
    edits: dict[int, list[Edit]] = {}
    for number, line in enumerate(read_lines(path), 1):
        line = line.lstrip(" \t")
        if line == "S" or line.startswith("S "):
            if words is not None:
                yield " ".join(words), edits
            words, edits = tokens(line[2:]), {}
        elif words is not None and line.startswith("A "):
            annotator, edit = _annotation(line, len(words), f"{path}, line {number}")
            edits.setdefault(annotator, []).extend([edit] if edit else [])
        elif line:
            expected = '"S "' if words is None else '"S " or "A "'
            raise GecError(
                f"{path}, line {number}: an M2 line here starts with {expected}, not {line[:40]!r}"
            )
    if words is not None:
        yield " ".join(words), edits


def _annotation(line: str, n_tokens: int, where: str) -> tuple[int, Edit | None]:
    match = _ANNOTATION.fullmatch(line)
    if not match:
        raise GecError(f"{where}: expected A start end|||type|||correction|||REQUIRED|||-NONE-|||annotator")
    start, end, kind, annotator = int(match[1]), int(match[2]), match[3].strip(), int(match[5])
    if kind == "noop" or start < 0 or end < 0:
        return annotator, None
    if not start <= end <= n_tokens:
        raise GecError(f"{where}: the span {start} {end} does not fit a sentence of {n_tokens} tokens")
    alternatives = (" ".join(tokens(text)) for text in match[4].split("||"))
    return annotator, Edit(start, end, tuple("" if text == _NONE else text for text in alternatives), kind)


def _example(source: str, edits: dict[int, list[Edit]]) -> Example:
    by_annotator = {annotator: tuple(own) for annotator, own in edits.items()} or {0: ()}
    references = tuple(apply_edits(source, by_annotator[annotator]) for annotator in sorted(by_annotator))
    return Example(source, references, by_annotator)
