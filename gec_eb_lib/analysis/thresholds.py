"""A confidence for each edit, and the scores of a system that makes only its confident edits."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.scoring.scorer import score
from gec_eb_lib.scoring.scores import Score
from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Edit, Example

# The search gives up rivals with under 8% of the leader's probability, so little lies between 0.9 and 1.
THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)

NBest = Sequence[tuple[str, float]]  # (output, total log-probability), the chosen output first


@dataclass(frozen=True)
class Sweep:
    """How a score's statistics change as the threshold rises."""

    thresholds: list[float]
    # For each threshold, [sentence, *its new rows] wherever they differ from those at the one before.
    changes: list[list[list]]

    def at(self, threshold: float, unthresholded: Score) -> Score:
        """Threshold 0 keeps every edit. At any other, the score has no counts by error type."""
        if threshold == 0:
            return unthresholded
        if threshold not in self.thresholds:
            stored = ", ".join(f"{each:g}" for each in (0, *self.thresholds))
            raise GecError(f"no statistics are stored for the threshold {threshold}; use one of {stored}")
        statistics = list(unthresholded.statistics)
        for changes in self.changes[: self.thresholds.index(threshold) + 1]:
            for sentence, *rows in changes:
                statistics[sentence] = tuple(map(tuple, rows))
        return Score(unthresholded.signature, tuple(statistics))


def edit_confidences(source: str, n_best: NBest) -> dict[Edit, float]:
    """For each edit of the first output, the share of the list's probability on outputs that make it too."""
    top = max(total for _, total in n_best)
    weighted = [(word_edits(source, text), math.exp(total - top)) for text, total in n_best]
    whole = sum(weight for _, weight in weighted)
    return {edit: sum(w for edits, w in weighted if edit in edits) / whole for edit in weighted[0][0]}


def with_confident_edits(source: str, n_best: NBest, threshold: float) -> str:
    confidences = edit_confidences(source, n_best)
    return apply_edits(source, [edit for edit, confidence in confidences.items() if confidence >= threshold])


def sweep(unthresholded: Score, n_bests: Sequence[NBest], gold: Sequence[Example]) -> Sweep:
    """`unthresholded` scores the first outputs. All outputs must be in the gold's tokenisation already."""
    steps = []  # (threshold, sentence, its output), wherever a threshold takes away another edit
    for sentence, (example, n_best) in enumerate(zip(gold, n_bests, strict=True)):
        confidences = edit_confidences(example.source, n_best)
        n_kept = len(confidences)
        for threshold in THRESHOLDS:
            kept = [edit for edit, confidence in confidences.items() if confidence >= threshold]
            if len(kept) < n_kept:
                steps.append((threshold, sentence, apply_edits(example.source, kept)))
            n_kept = len(kept)

    changes: dict[float, list[list]] = {threshold: [] for threshold in THRESHOLDS}
    if steps:
        rescored = _score_like(unthresholded, [text for *_, text in steps], [gold[i] for _, i, _ in steps])
        latest = list(unthresholded.statistics)
        for (threshold, sentence, _), rows in zip(steps, rescored.statistics, strict=True):
            if rows != latest[sentence]:
                changes[threshold].append([sentence, *map(list, rows)])
            latest[sentence] = rows
    return Sweep(list(changes), list(changes.values()))


def _score_like(model: Score, outputs: Sequence[str], gold: Sequence[Example]) -> Score:
    mode = {"annotated": "annotated", "sentences": None}.get(model.signature.references, "extracted")
    with warnings.catch_warnings():
        # Scoring all the outputs has given the warnings, with the right line numbers.
        warnings.simplefilter("ignore", GecWarning)
        return score(model.metric, outputs, gold, reference_mode=mode)
