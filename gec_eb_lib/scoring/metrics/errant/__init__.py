"""ERRANT (Bryant et al. 2017), counted as `errant_compare` counts: an edit is its span and its correction."""

from collections.abc import Sequence

from gec_eb_lib.scoring.metrics.counts import (
    EditMetric,
    digest_of_edits,
    is_annotated,
    pair_of,
    precision_recall_f,
)
from gec_eb_lib.scoring.metrics.errant.edits import extract_edits, versions
from gec_eb_lib.scoring.metrics.metric import RULES, Options, Row, Statistics, TypedRows
from gec_eb_lib.text.examples import Edit, Example

TP, FP, FN = range(3)


class Errant(EditMetric):
    name, label, needs_english = "errant", "ERRANT", True
    reads = ("beta", "reference_mode")

    def statistics(self, outputs: Sequence[str], gold: Sequence[Example], options: Options) -> Statistics:
        if annotated := is_annotated(gold, options):  # of equal annotators, the first in the file counts
            edits = [list((example.edits or {0: ()}).values()) for example in gold]
        else:
            edits = edits_of(gold, [example.references for example in gold])
        typed = tuple(
            tuple(typed_rows(proposed, own) for own in annotators)
            for (proposed,), annotators in zip(
                edits_of(gold, [[text] for text in outputs]), edits, strict=True
            )
        )
        rows = tuple(tuple(map(_total, own)) for own in typed)
        return Statistics(
            rows, digest_of_edits(gold, edits), "annotated" if annotated else "extracted", "", typed
        )

    def versions(self) -> str:
        return f"{RULES} {versions()}"

    def merit(self, tp: int, fp: int, fn: int, beta: float) -> tuple[float, ...]:
        return round(precision_recall_f(tp, fp, fn, beta)[2], 4), tp, -fp, -fn


def edits_of(gold: Sequence[Example], texts: Sequence[Sequence[str]]) -> list[list[tuple[Edit, ...]]]:
    """ERRANT's typed edits from each source to each of its `texts`."""
    pairs = [[pair_of(example, text) for text in own] for example, own in zip(gold, texts, strict=True)]
    found = extract_edits(pairs)
    return [[found[pair] for pair in own] for own in pairs]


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


def _total(typed: TypedRows) -> Row:
    return sum(row[1] for row in typed), sum(row[2] for row in typed), sum(row[3] for row in typed)
