"""What kinds of error a system corrects, finds and misses, counted as `errant_compare` counts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.scoring import Score, score_systems
from gec_eb_lib.scoring.gold import prepared_gold
from gec_eb_lib.scoring.metrics.counts import GoldEdits, is_annotated
from gec_eb_lib.scoring.metrics.errant import edits_of, gold_edits
from gec_eb_lib.scoring.metrics.errant.matching import ERRANT_TYPE, MATCHES, counted
from gec_eb_lib.scoring.metrics.metric import Options
from gec_eb_lib.scoring.scorer import prepared_outputs
from gec_eb_lib.text.examples import Edit, Example

LEVELS = ("operation", "main", "full")  # its -cat 1, 2 and 3
RIGHT, WRONG, NEEDLESS = "right", "wrong at an error", "needless"


@dataclass(frozen=True, repr=False)
class ErrorAnalysis:
    """Of one output file."""

    gold: Sequence[Example]
    outputs: Sequence[str]  # as they were scored
    scores: dict[str, Score]  # by the keys of MATCHES
    # For each sentence: the output's edits with their outcomes, and those of the annotator that counts.
    proposed: list[list[tuple[Edit, str]]]
    wanted: list[tuple[Edit, ...]]

    def outcomes(self) -> dict[str, int]:
        counts = Counter(outcome for edits in self.proposed for _, outcome in edits)
        return {outcome: counts[outcome] for outcome in (RIGHT, WRONG, NEEDLESS)}

    def by_type(self, level: str = "main", match: str = "correction") -> dict[str, Score]:
        """Each type's counts as a score of its own, which can be resampled."""
        level, whole = level_named(level), self.scores[match]
        rows: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((len(self.gold), 3), int))
        for sentence, (annotators, chosen) in enumerate(zip(whole.typed or (), whole.chosen, strict=True)):
            for kind, *counts in annotators[chosen]:
                rows[category(kind, level)][sentence] += counts
        return {
            kind: Score(whole.signature, tuple((tuple(row),) for row in rows[kind].tolist()))
            for kind in sorted(rows)
        }


def analyse(outputs: Sequence[str], gold: Sequence[Example], **options: Any) -> ErrorAnalysis:
    """It takes the options of `analyse_systems`."""
    return analyse_systems({"": outputs}, gold, **options)[""]


def analyse_systems(
    systems: Mapping[str, Sequence[str]],
    gold: Sequence[Example],
    *,
    tokenisation: str = "none",
    beta: float = 0.5,
    reference_mode: str | None = None,
) -> dict[str, ErrorAnalysis]:
    """The gold's own edits count if they have ERRANT's types.

    Else, as on CoNLL-2014, ERRANT finds them anew.
    """
    annotated = (edit for example in gold for edits in (example.edits or {}).values() for edit in edits)
    if not reference_mode and not all(ERRANT_TYPE.fullmatch(edit.kind) for edit in annotated):
        reference_mode = "extracted"
    corrections = score_systems(
        "errant", systems, gold, tokenisation=tokenisation, beta=beta, reference_mode=reference_mode
    )
    gold = prepared_gold(gold, tokenisation)
    by_annotator = gold_edits(gold, is_annotated(gold, Options(reference_mode=reference_mode)))
    return {
        name: _analysis(correction, prepared_outputs(systems[name], gold, tokenisation), gold, by_annotator)
        for name, correction in corrections.items()
    }


def _analysis(
    correction: Score, outputs: list[str], gold: Sequence[Example], by_annotator: GoldEdits
) -> ErrorAnalysis:
    proposed = [edits for (edits,) in edits_of(gold, [[text] for text in outputs])]
    scores = {"correction": correction}
    for match in MATCHES.keys() - scores.keys():
        scores[match] = Score(
            replace(correction.signature, options=f"match={match}"), *counted(proposed, by_annotator, match)
        )
    wanted = [annotators[chosen] for annotators, chosen in zip(by_annotator, correction.chosen, strict=True)]
    judged = [_judged(ours, theirs) for ours, theirs in zip(proposed, wanted, strict=True)]
    return ErrorAnalysis(gold, outputs, scores, judged, wanted)


def level_named(level: object) -> str:
    """It also takes 1, 2 and 3."""
    names = {name: name for name in LEVELS} | {str(number): name for number, name in enumerate(LEVELS, 1)}
    if str(level) not in names:
        raise GecError(unknown("level of error types", str(level), LEVELS))
    return names[str(level)]


def category(kind: str, level: str) -> str:
    """R:VERB:SVA is R by its operation, and VERB:SVA by its main category."""
    if level == "full" or kind[1:2] != ":":
        return kind
    return kind[0] if level == "operation" else kind[2:]


def _judged(proposed: Sequence[Edit], wanted: Sequence[Edit]) -> list[tuple[Edit, str]]:
    """A wrong edit is at an error if token detection gives it a word that a gold edit has too."""
    right = {key for key, _ in MATCHES["correction"](wanted)}
    erroneous = {key for key, _ in MATCHES["token"](wanted)}

    def outcome(edit: Edit) -> str:
        if (edit.start, edit.end, edit.corrections) in right:
            return RIGHT
        return WRONG if any(key in erroneous for key, _ in MATCHES["token"]([edit])) else NEEDLESS

    return [(edit, outcome(edit)) for edit in proposed if edit.kind != "UNK"]
