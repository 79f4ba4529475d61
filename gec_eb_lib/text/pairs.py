"""Sentence pairs without edits, and parallel text files of them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Example, composed, tokens
from gec_eb_lib.text.reading import read_aligned, read_lines


def read_parallel(
    source: Path | str, references: Sequence[Path | str] | Path | str, language: str = ENGLISH
) -> list[Example]:
    """A blank reference line is a missing reference. With no reference files, the sources alone."""
    paths = [references] if isinstance(references, Path | str) else references
    sources = read_lines(source, language)
    columns = [read_aligned(path, len(sources), source, language) for path in paths]
    examples = []
    for number, (line, *others) in enumerate(zip(sources, *columns, strict=True), 1):
        example = make_pair(line, others, f"{source}, line {number}")
        if paths and not example.references:
            if example.source:
                names = ", ".join(map(str, paths))
                raise GecError(f"{example.where}: it has no reference, as that line is blank in {names}")
            example = replace(example, references=("",))  # a blank line keeps outputs aligned
        examples.append(example)
    return examples


def make_pair(source: str, references: Iterable[str], where: str, document: str = "") -> Example:
    """Blank references are left out, and a blank document's name is none."""
    kept = tuple(filter(None, map(_sentence, references)))
    return Example(_sentence(source), kept, document=document.strip() or None, where=where)


def _sentence(text: str) -> str:
    return " ".join(tokens(re.sub(r"[\t\r\n]", " ", composed(text.strip()))))
