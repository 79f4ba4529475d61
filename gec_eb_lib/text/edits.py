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
    """Makes each edit's first correction. Of edits that overlap, the earliest and then the longest wins."""
    words = tokens(source)
    corrected: list[str] = []
    position = 0
    corrective = (edit for edit in edits if fits(edit, len(words)) and not _only_marks(edit))
    for edit in sorted(corrective, key=lambda edit: (edit.start, edit.end > edit.start, -edit.end)):
        if edit.start >= position:
            corrected += words[position : edit.start] + tokens(edit.corrections[0])
            position = edit.end
    return " ".join(corrected + words[position:])


def fits(edit: Edit, n_tokens: int) -> bool:
    return edit.start <= edit.end <= n_tokens


def _only_marks(edit: Edit) -> bool:
    """UNK and an empty Um (unclear meaning) point at an error without correcting it."""
    return edit.kind == "UNK" or (edit.kind == "Um" and not edit.corrections[0])
