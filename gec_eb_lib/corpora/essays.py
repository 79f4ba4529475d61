"""The JSON form of FCE and W&I: one raw essay a line, with edits by character."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example, composed
from gec_eb_lib.text.rows import json_records

# The official M2 files have plain punctuation. One character for one, so that offsets hold.
_LOOK_ALIKES = {"'": "’‘´′`", '"': "“”˝¨„『』", "-": "–—―¬", ",": "、，", " ": "\u200b"}
_PLAIN_PUNCTUATION = {ord(mark): plain for plain, marks in _LOOK_ALIKES.items() for mark in marks}
_PLAIN_PUNCTUATION.update(zip(map(ord, "：；？！"), ":;?!", strict=True))


class _Change(NamedTuple):
    start: int
    end: int
    text: str


def read_essays(path: Path) -> list[Example]:
    """Tokenised sentence pairs, one reference an annotator."""
    examples = []
    records = tqdm(json_records(path), desc=path.name, unit=" essays", leave=False, delay=2, disable=None)
    for index, (where, essay) in enumerate(records):
        text, annotators = _parsed(essay, where)
        for start, end in _sentence_spans(text, annotators):
            source = _tokenised(text[start:end])
            corrected = (_corrected(text, start, end, changes) for changes in annotators)
            references = tuple(source if raw == text[start:end] else _tokenised(raw) for raw in corrected)
            if source:
                examples.append(Example(source, references, where=where, **_origin(essay, index)))
    return examples


def with_documents(examples: Sequence[Example], essay_files: Sequence[Path]) -> list[Example]:
    """Names each sentence's essay, given the essays that the sentences were cut from, in order."""
    essays = [essay for path in essay_files for _, essay in json_records(path)]
    texts = [_letters(str(essay.get("text", ""))) for essay in essays]
    ends = list(itertools.accumulate(map(len, texts)))
    whole = "".join(texts)
    named = []
    position = 0
    for number, example in enumerate(examples, 1):
        letters = _letters(example.source)
        if not essays or not whole.startswith(letters, position):
            names = ", ".join(map(str, essay_files))
            raise GecError(f"sentence {number} is not where it should be in the essays of {names}")
        position += len(letters)
        index = bisect.bisect_left(ends, position)  # bare punctuation stays with the sentence before it
        named.append(replace(example, **_origin(essays[index], index)))
    return named


def _origin(essay: dict[str, Any], index: int) -> dict[str, Any]:
    """W&I grades each essay, as in "B2.ii"; its letter is the domain."""
    return {"document": str(essay.get("id", index)), "domain": str(essay.get("cefr") or "")[:1]}


def _letters(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "", text)


@cache
def _english() -> Any:
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return nlp


def _tokenised(raw: str) -> str:
    return " ".join(token.text for token in _english().tokenizer(" ".join(composed(raw).split())))


def _parsed(essay: dict[str, Any], where: str) -> tuple[str, list[list[_Change]]]:
    try:
        text = essay["text"].translate(_PLAIN_PUNCTUATION)
        annotators = [_changes(edits, text) for _, edits in sorted(essay["edits"], key=lambda own: own[0])]
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise GecError(
            f'{where}: an essay has "text" and "edits": [[annotator, [[start, end, correction], ...]], ...] '
            f"({type(error).__name__}: {error})"
        ) from error
    return text, annotators or [[]]


def _changes(edits: list[Any], text: str) -> list[_Change]:
    """In order and apart. A null correction only marks an error, so the edits nested in it still count."""
    changes: list[_Change] = []
    for start, end, correction in sorted(_flattened(edits), key=lambda e: (e[0], e[1] > e[0], -e[1])):
        if not (isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= len(text)):
            raise ValueError(f"the span {start} {end} does not fit a text of {len(text)} characters")
        if not changes or start >= changes[-1].end:
            changes.append(_Change(start, end, _set_apart(correction, text, start, end)))
    return changes


def _set_apart(correction: str, text: str, start: int, end: int) -> str:
    """Annotators often leave out the space beside a word that they add or remove."""
    correction = correction.translate(_PLAIN_PUNCTUATION)
    before, old, after = text[max(start - 1, 0) : start], text[start:end], text[end : end + 1]
    if not correction:
        return " " if old.strip() and old != old.strip() else ""
    left = before.isalnum() and correction[0].isalnum() and not (old + after)[:1].isalnum()
    right = after.isalnum() and correction[-1].isalnum() and not (before + old)[-1:].isalnum()
    return " " * left + correction + " " * right


def _flattened(edits: list[Any]) -> Iterator[tuple[int, int, str]]:
    for start, end, correction, *rest in edits:
        if isinstance(correction, str):
            yield start, end, correction
        else:
            for nested in (correction, *rest):
                if isinstance(nested, list):
                    yield from _flattened(nested)


def _sentence_spans(text: str, annotators: list[list[_Change]]) -> Iterator[tuple[int, int]]:
    """Cuts at paragraphs and sentences, but never through an edit."""
    starts = {
        paragraph.start() + sentence.start_char
        for paragraph in re.finditer(r"\S[^\n]*", text)
        for sentence in _english()(paragraph[0]).sents
    }
    # The sentenciser leaves an opening quote or bracket with the sentence before.
    openers = {match.end(): match.start() for match in re.finditer(r"""(?<=\s)["'(]+""", text)}
    starts = {openers.get(start, start) for start in starts}
    changes = [change for own in annotators for change in own]
    cuts = [cut for cut in sorted(starts)[1:] if not any(start < cut < end for start, end, _ in changes)]
    return itertools.pairwise([0, *cuts, len(text) + 1])


def _corrected(text: str, start: int, end: int, changes: list[_Change]) -> str:
    pieces = []
    position = start
    for change in changes:
        if start <= change.start < end:
            pieces += [text[position : change.start], change.text]
            position = change.end
    return "".join([*pieces, text[position:end]])
