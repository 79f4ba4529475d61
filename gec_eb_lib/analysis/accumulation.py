"""Error accumulation: what becomes of a sentence's later errors once an output has gone wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Edit, Example, tokens


@dataclass(frozen=True)
class LaterEdit:
    """A gold edit after an output's first mistake. Each prefix is what stands before the edit."""

    edit: Edit
    distance: int  # source words between the mistake and the edit
    own_prefix: str
    gold_prefix: str


@dataclass(frozen=True)
class Recovery:
    """Two outputs miss a sentence's first gold edit, and one of them makes more of the later ones."""

    sentence: int
    n_later: int  # gold edits after the first
    n_made: int  # of those, by the output that recovers
    n_made_by_other: int


def later_edits(source: str, target: str, output: str) -> list[LaterEdit]:
    """A mistake is a gold edit that the output misses, or an edit of its own that is not gold.

    A gold edit that an edit of the output runs into has no prefix of its own, and is left out.
    """
    wanted, made = word_edits(source, target), word_edits(source, output)
    mistakes = sorted(set(wanted) ^ set(made), key=lambda edit: (edit.start, edit.end))
    if not mistakes:
        return []
    end = mistakes[0].end
    for mistake in mistakes:  # a wrong edit and the gold one that it touches are one mistake
        end = max(end, mistake.end) if mistake.start <= end else end

    found = []
    for edit in wanted:
        if edit.start > end and not any(own.start < edit.start <= own.end for own in made):
            before = " ".join(tokens(source)[: edit.start])
            own, gold = (apply_edits(before, [e for e in s if e.end < edit.start]) for s in (made, wanted))
            if own != gold:  # they are equal if the "mistake" was only another alignment of the same words
                found.append(LaterEdit(edit, edit.start - end, own, gold))
    return found


def recoveries(examples: Sequence[Example], outputs: Sequence[str], others: Sequence[str]) -> list[Recovery]:
    """As in Tables 4 and 6: sentences where `outputs` recover and `others` less so, clearest first."""
    found = []
    for sentence, (example, *texts) in enumerate(zip(examples, outputs, others, strict=True)):
        wanted = word_edits(example.source, example.target)
        ours, theirs = (set(word_edits(example.source, text)).intersection(wanted) for text in texts)
        if len(ours) > len(theirs) and wanted[0] not in ours | theirs:
            found.append(Recovery(sentence, len(wanted) - 1, len(ours), len(theirs)))
    return sorted(found, key=lambda r: (r.n_made_by_other - r.n_made, len(examples[r.sentence].source)))
