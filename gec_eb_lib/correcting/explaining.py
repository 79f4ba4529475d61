"""What `correct` says about its edits: how sure the model is, and the type of error."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from gec_eb_lib.correcting.correction import Correction
from gec_eb_lib.correcting.passage import Passage
from gec_eb_lib.text.alignment import load_annotator
from gec_eb_lib.text.examples import Edit, tokens


def with_confidences(
    done: Sequence[Correction], passage: Passage, proposed: dict[Edit, float]
) -> list[Correction]:
    """`done` are the passage's lines, and `proposed` the model's edits of its tokens.

    The guards may have cut or joined those, so a change gets the lowest confidence among the nearest.
    """
    spans = list(zip(passage.written_spans(list(proposed)), proposed.values(), strict=True))

    def nearest(start: int, end: int) -> float | None:
        apart = [(max(first - end, start - last, 0), confidence) for (first, last), confidence in spans]
        return min(apart)[1] if apart else None

    offsets = accumulate((len(line.source) + 1 for line in done), initial=0)
    return [
        replace(
            line,
            changes=tuple(replace(c, confidence=nearest(at + c.start, at + c.end)) for c in line.changes),
        )
        for line, at in zip(done, offsets, strict=False)
    ]


def errant_types(words: Sequence[str], edits: Sequence[Edit]) -> list[str]:
    """ERRANT classifies these edits as they are, and does not align the sentences anew."""
    from spacy.tokens import Doc

    corrected: list[str] = []
    spans, position = [], 0
    for edit in edits:
        corrected += words[position : edit.start]
        new, position = tokens(edit.corrections[0]), edit.end
        spans.append([edit.start, edit.end, len(corrected), len(corrected) + len(new)])
        corrected += new
    annotator = load_annotator()
    sides = (list(words), [*corrected, *words[position:]])
    before, after = annotator.nlp.pipe(Doc(annotator.nlp.vocab, side) for side in sides)
    return [annotator.import_edit(before, after, span, min=False).type for span in spans]
