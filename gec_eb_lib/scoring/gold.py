"""The gold in the form that is scored: with composed accents, and in characters where that is asked for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate

from gec_eb_lib.scoring.checks import check_gold
from gec_eb_lib.text.examples import Edit, Example, composed, tokens
from gec_eb_lib.text.tokenisation import tokenise


def prepared_gold(gold: Sequence[Example], tokenisation: str) -> list[Example]:
    convert = _in_characters if tokenisation == "char" else composed
    prepared = [_converted(example, convert) for example in gold]
    check_gold(prepared)
    return prepared


def _in_characters(text: str) -> str:
    return tokenise(text, "char")


def _converted(example: Example, convert: Callable[[str], str]) -> Example:
    source, references = convert(example.source), tuple(map(convert, example.references))
    if (source, references) == (example.source, example.references):
        return example
    offsets = [0, *accumulate(len(tokens(convert(word))) for word in tokens(example.source))]

    def moved(edit: Edit) -> Edit:
        start, end = (offsets[at] if at < len(offsets) else offsets[-1] + at for at in (edit.start, edit.end))
        return Edit(start, end, tuple(map(convert, edit.corrections)), edit.kind)

    edits = example.edits and {annotator: tuple(map(moved, own)) for annotator, own in example.edits.items()}
    return replace(example, source=source, references=references, edits=edits)
