"""When a proposed edit matches a gold one, as `errant_compare` has it: by default, with -ds and with -dt."""

import re
from collections.abc import Callable, Hashable, Sequence

from gec_eb_lib.scoring.metrics.counts import GoldEdits
from gec_eb_lib.scoring.metrics.metric import Row, Rows, TypedRows
from gec_eb_lib.text.examples import Edit

ERRANT_TYPE = re.compile(r"[MRU]:[A-Z:]+|UNK")
TP, FP, FN = range(3)
# Each turns a sentence's edits into what must agree, with the edit's type. UNK marks an error but corrects
# none.
MATCHES: dict[str, Callable[[Sequence[Edit]], list[tuple[Hashable, str]]]] = {
    "correction": lambda edits: [((e.start, e.end, e.corrections), e.kind) for e in edits if e.kind != "UNK"],
    "span": lambda edits: [((e.start, e.end), e.kind) for e in edits],
    # An insertion counts for the token to its right.
    "token": lambda edits: [(at, e.kind) for e in edits for at in range(e.start, e.end + (e.start == e.end))],
    "sentence": lambda edits: [("changed", "")] * bool(edits),
}


def counted(
    proposed: Sequence[Sequence[Edit]], gold: GoldEdits, match: str = "correction"
) -> tuple[Rows, tuple[tuple[TypedRows, ...], ...]]:
    """By sentence and annotator: the counts, and the same by type."""
    typed = tuple(
        tuple(typed_rows(ours, theirs, match) for theirs in annotators)
        for ours, annotators in zip(proposed, gold, strict=True)
    )
    return tuple(tuple(map(_total, own)) for own in typed), typed


def typed_rows(proposed: Sequence[Edit], gold: Sequence[Edit], match: str = "correction") -> TypedRows:
    """Hits and misses take the annotator's type and count as often as the annotator wrote them."""
    ours, theirs = MATCHES[match](proposed), MATCHES[match](gold)
    made, wanted = dict(ours), dict(theirs)
    outcomes = [(kind, TP if key in made else FN) for key, kind in theirs]
    outcomes += [(kind, FP) for key, kind in ours if key not in wanted]
    return tuple(
        (kind, outcomes.count((kind, TP)), outcomes.count((kind, FP)), outcomes.count((kind, FN)))
        for kind in sorted(dict(outcomes))
    )


def _total(typed: TypedRows) -> Row:
    return sum(row[1] for row in typed), sum(row[2] for row in typed), sum(row[3] for row in typed)
