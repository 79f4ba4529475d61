"""Word-level edits between two sentences, in any language, and a sentence with some of them made."""

from collections.abc import Iterable
from itertools import groupby

from rapidfuzz.distance import Levenshtein

from gec_eb_lib.text.examples import Edit, tokens


def word_edits(source: str, output: str) -> list[Edit]:
    """One edit for each run of changes in a Levenshtein alignment of the words, from left to right."""
    words, edits = tokens(output), []
    for changed, group in groupby(Levenshtein.opcodes(tokens(source), words), lambda s: s.tag != "equal"):
        if changed:
            run = list(group)
            correction = " ".join(words[run[0].dest_start : run[-1].dest_end])
            edits.append(Edit(run[0].src_start, run[-1].src_end, (correction,)))
    return edits


def apply_edits(source: str, edits: Iterable[Edit]) -> str:
    """`edits` run from left to right and do not overlap, as any subset of `word_edits` does."""
    words = tokens(source)
    for edit in reversed(list(edits)):
        words[edit.start : edit.end] = tokens(edit.corrections[0])
    return " ".join(words)
