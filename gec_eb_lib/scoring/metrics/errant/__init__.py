"""ERRANT (Bryant et al. 2017), counted as `errant_compare` counts: an edit is its span and its correction."""

from collections.abc import Sequence
from contextlib import suppress

from gec_eb_lib.errors import GecError
from gec_eb_lib.scoring.metrics.counts import (
    EditMetric,
    GoldEdits,
    digest_of_edits,
    is_annotated,
    pair_of,
    precision_recall_f,
)
from gec_eb_lib.scoring.metrics.errant.edits import extract_edits, versions
from gec_eb_lib.scoring.metrics.errant.matching import counted
from gec_eb_lib.scoring.metrics.metric import RULES, Options, Statistics
from gec_eb_lib.text.examples import Edit, Example


class Errant(EditMetric):
    name, label, needs_english = "errant", "ERRANT", True
    reads = ("beta", "reference_mode")

    def statistics(self, outputs: Sequence[str], gold: Sequence[Example], options: Options) -> Statistics:
        annotated = is_annotated(gold, options)
        edits, proposed = gold_edits(gold, annotated), edits_of(gold, [[text] for text in outputs])
        rows, typed = counted([own for (own,) in proposed], edits)
        return Statistics(
            rows, digest_of_edits(gold, edits), "annotated" if annotated else "extracted", "", typed
        )

    def prepare(self, systems: Sequence[Sequence[str]], gold: Sequence[Example]) -> None:
        """A sentence's outputs are parsed together, so that its source is parsed once.

        The cache keeps the edits.
        """
        with suppress(GecError):  # scoring meets it again, and can name the system
            edits_of(gold, list(zip(*systems, strict=True)))

    def versions(self) -> str:
        return f"{RULES} {versions()}"

    def merit(self, tp: int, fp: int, fn: int, beta: float) -> tuple[float, ...]:
        return round(precision_recall_f(tp, fp, fn, beta)[2], 4), tp, -fp, -fn


def edits_of(gold: Sequence[Example], texts: Sequence[Sequence[str]]) -> list[list[tuple[Edit, ...]]]:
    """ERRANT's typed edits from each source to each of its `texts`."""
    pairs = [[pair_of(example, text) for text in own] for example, own in zip(gold, texts, strict=True)]
    found = extract_edits(pairs)
    return [[found[pair] for pair in own] for own in pairs]


def gold_edits(gold: Sequence[Example], annotated: bool) -> GoldEdits:
    if annotated:  # of equal annotators, the first in the file counts
        return [list((example.edits or {0: ()}).values()) for example in gold]
    return edits_of(gold, [example.references for example in gold])
