"""One sentence's counts as `errant_compare` makes them: an edit is its span and its correction."""

from collections.abc import Sequence

from gec_eb_lib.scoring.counts import Row
from gec_eb_lib.scoring.scores import TypedRows
from gec_eb_lib.text.examples import Edit

TP, FP, FN = range(3)


def typed_rows(proposed: Sequence[Edit], gold: Sequence[Edit]) -> TypedRows:
    """Hits and misses take the annotator's type and count as often as the annotator wrote them."""
    ours, theirs = (
        [((edit.start, edit.end, edit.corrections), edit.kind) for edit in side if edit.kind != "UNK"]
        for side in (proposed, gold)
    )
    made, wanted = dict(ours), dict(theirs)
    outcomes = [(kind, TP if key in made else FN) for key, kind in theirs]
    outcomes += [(kind, FP) for key, kind in ours if key not in wanted]
    return tuple(
        (kind, outcomes.count((kind, TP)), outcomes.count((kind, FP)), outcomes.count((kind, FN)))
        for kind in sorted(dict(outcomes))
    )


def total(typed: TypedRows) -> Row:
    return sum(row[1] for row in typed), sum(row[2] for row in typed), sum(row[3] for row in typed)
