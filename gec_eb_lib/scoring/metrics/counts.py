"""What M2 and ERRANT share: a row is (tp, fp, fn) against one annotator's edits."""

import json
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import short_digest
from gec_eb_lib.scoring.metrics.metric import Metric, Options, Rows
from gec_eb_lib.text.examples import Edit, Example, tokens

Pair = tuple[tuple[str, ...], tuple[str, ...]]  # the tokens of a source and of its correction
GoldEdits = list[list[tuple[Edit, ...]]]  # by sentence and annotator


class EditMetric(Metric):
    key, row_length, counts_edits = "f", 3, True

    @abstractmethod
    def merit(self, tp: int, fp: int, fn: int, beta: float) -> tuple[float, ...]:
        """Ranks annotators. It keeps the official order of operations, as a last bit can decide a tie."""

    def measure(self, beta: float) -> str:
        return f"F{beta:g}"

    def choose(self, rows: Rows, beta: float) -> tuple[int, ...]:
        """For each sentence in turn, the first of the rows that do most for the corpus score so far."""
        tp = fp = fn = 0
        chosen = []
        for own in rows:
            merits = [self.merit(tp + row[0], fp + row[1], fn + row[2], beta) for row in own]
            best = merits.index(max(merits))
            chosen.append(best)
            tp, fp, fn = tp + own[best][0], fp + own[best][1], fn + own[best][2]
        return tuple(chosen)

    def quantities(self, totals: np.ndarray, beta: float) -> dict[str, np.ndarray]:
        (tp, fp, fn), weight = np.moveaxis(totals, -1, 0), beta**2
        return {
            "value": ratio((1 + weight) * tp, weight * (tp + fn) + tp + fp),
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, tp + fn),
        }

    def summary(self, rows: Rows, table: np.ndarray, beta: float) -> dict[str, float]:
        tp, fp, fn = map(int, table.sum(0))
        return summarise(tp, fp, fn, beta)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Nothing of nothing is 1."""
    return np.divide(part, whole, out=np.ones_like(part), where=whole != 0)


def precision_recall_f(tp: int, fp: int, fn: int, beta: float) -> tuple[float, float, float]:
    """As in both official scorers, a ratio of nothing to nothing is 1."""
    precision = tp / (tp + fp) if tp + fp else 1.0
    recall = tp / (tp + fn) if tp + fn else 1.0
    denominator = beta**2 * precision + recall
    return precision, recall, (1 + beta**2) * precision * recall / denominator if denominator else 0.0


def summarise(tp: int, fp: int, fn: int, beta: float) -> dict[str, float]:
    precision, recall, f = precision_recall_f(tp, fp, fn, beta)
    return {"tp": tp, "fp": fp, "fn": fn, "precision": precision, "recall": recall, "f": f}


def is_annotated(gold: Sequence[Example], options: Options) -> bool:
    """Whether the gold's own edits are scored against, and not those found between its sentences."""
    has_edits = all(example.edits is not None for example in gold)
    if options.reference_mode == "annotated" and not has_edits:
        raise GecError("this gold has sentences but no annotated edits; use the reference mode `extracted`")
    return has_edits and options.reference_mode != "extracted"


def pair_of(example: Example, corrected: str) -> Pair:
    """Any white space parts tokens, as in the official scorers, unless the gold has it inside a token."""
    inside = any(tokens(text) != text.split() for text in (example.source, *example.references))
    return tuple(tokens(example.source)), tuple(tokens(corrected.strip()) if inside else corrected.split())


def digest_of_edits(gold: Sequence[Example], edits: GoldEdits) -> str:
    """Of the edits that are scored against, so it also tells apart two ways of extracting them."""
    spans = [
        [[(edit.start, edit.end, edit.corrections, edit.kind) for edit in own] for own in annotators]
        for annotators in edits
    ]
    return short_digest(json.dumps([[example.source for example in gold], spans]))
