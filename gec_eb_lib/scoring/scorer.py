"""From outputs and gold to a `Score`, for each metric."""

import json
from collections.abc import Iterator, Sequence

from gec_eb_lib.errors import GecError, naming
from gec_eb_lib.progress import progress
from gec_eb_lib.scoring import errant_counts, errant_edits, gleu, m2
from gec_eb_lib.scoring.checks import check_outputs
from gec_eb_lib.scoring.counts import Row
from gec_eb_lib.scoring.errant_edits import Pair
from gec_eb_lib.scoring.gold import prepared_gold
from gec_eb_lib.scoring.scores import METRICS, Score, Signature, TypedRows, short_digest
from gec_eb_lib.scoring.suspects import warn_if_suspect
from gec_eb_lib.scoring.time_limit import time_limit
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import Edit, Example, composed, tokens
from gec_eb_lib.text.tokenisation import retokenise

MAX_BETA = 1000
REFERENCE_MODES = ("annotated", "extracted")
# Goes up whenever a change here could move a count, so that older scores are no longer compared.
RULES = "rules=1"

# gold[sentence][annotator] is that annotator's edits.
GoldEdits = list[list[tuple[Edit, ...]]]


def score(
    metric: str,
    outputs: Sequence[str],
    gold: Sequence[Example],
    *,
    tokenisation: str = "none",
    beta: float = 0.5,
    reference_mode: str | None = None,
    max_unchanged_words: int = 2,
    ignore_whitespace_casing: bool = False,
) -> Score:
    """Scores one output for each gold example by `m2`, `errant` or `gleu`.

    `tokenisation` is the style that outputs are put back into first; "none" scores them as given.
    `reference_mode` is "annotated" for the gold's own edits, or "extracted" for edits found between its
    sentences; by default the first where the gold has edits. The last two options are M2's.
    """
    _check_options(metric, beta, reference_mode, max_unchanged_words, ignore_whitespace_casing)
    check_outputs(outputs, len(gold))
    gold = prepared_gold(gold, tokenisation)
    versions = scorer_versions(metric)
    has_edits = all(example.edits is not None for example in gold)
    if reference_mode == "annotated" and not has_edits:
        raise GecError("this gold has sentences but no annotated edits; use the reference mode `extracted`")
    annotated = has_edits and reference_mode != "extracted"
    outputs = [
        retokenise(composed(text), each.source, tokenisation)
        for text, each in zip(outputs, gold, strict=True)
    ]
    warn_if_suspect([example.source for example in gold], outputs)

    typed, options = None, ""
    if metric == "gleu":
        mode, digest = (
            "sentences",
            short_digest(json.dumps([(each.source, each.references) for each in gold])),
        )
        statistics = tuple(
            gleu.sentence_rows(each.source, text, each.references)
            for text, each in zip(outputs, gold, strict=True)
        )
    else:
        mode, edits = _gold_edits(metric, gold, annotated)
        digest = _digest(gold, edits)
        pairs = [_pair(each, text) for text, each in zip(outputs, gold, strict=True)]
        if metric == "errant":
            typed = _errant_rows(pairs, edits)
            statistics = tuple(tuple(map(errant_counts.total, rows)) for rows in typed)
        else:
            statistics = tuple(_m2_rows(pairs, edits, max_unchanged_words, ignore_whitespace_casing))
            options = (
                f"unchanged={max_unchanged_words}" + " ignore=whitespace,case" * ignore_whitespace_casing
            )
    return Score(Signature(metric, digest, mode, tokenisation, versions, beta, options), statistics, typed)


def scorer_versions(metric: str) -> str:
    return f"{RULES} {errant_edits.versions()}" if metric == "errant" else RULES


def _errant_rows(pairs: list[Pair], edits: GoldEdits) -> tuple[tuple[TypedRows, ...], ...]:
    proposed = errant_edits.extract_edits([pair] for pair in pairs)
    return tuple(
        tuple(errant_counts.typed_rows(proposed[pair], own) for own in annotators)
        for pair, annotators in zip(pairs, edits, strict=True)
    )


def _m2_rows(
    pairs: list[Pair], edits: GoldEdits, max_unchanged: int, ignore: bool
) -> Iterator[tuple[Row, ...]]:
    for index, (source, output) in enumerate(progress(pairs, label="M2", unit="sentence")):
        with naming(f"sentence {index + 1}"), time_limit():
            rows = m2.sentence_rows(list(source), list(output), edits[index], max_unchanged, ignore)
        yield rows


def _check_options(metric: str, beta: float, mode: str | None, max_unchanged: int, ignore: bool) -> None:
    if metric not in METRICS:
        raise GecError(f"unknown metric {metric!r}; choose one of {', '.join(METRICS)}")
    if mode not in (None, *REFERENCE_MODES):
        raise GecError(f"unknown reference mode {mode!r}; choose one of {', '.join(REFERENCE_MODES)}")
    if not 0 <= beta <= MAX_BETA:
        raise GecError(f"beta must be between 0 and {MAX_BETA}, not {beta}")
    if max_unchanged < 0:
        raise GecError(f"the maximum of unchanged words must be 0 or more, not {max_unchanged}")
    if metric != "m2" and (max_unchanged != 2 or ignore):
        raise GecError(f"unchanged words and ignoring whitespace and case are options of m2, not of {metric}")
    if metric == "gleu" and (beta != 0.5 or mode):
        raise GecError("beta and the reference mode are options of m2 and errant, not of gleu")


def _pair(example: Example, corrected: str) -> Pair:
    """Any white space parts tokens, as in the official scorers, unless the gold has it inside a token."""
    inside = any(tokens(text) != text.split() for text in (example.source, *example.references))
    return tuple(tokens(example.source)), tuple(tokens(corrected.strip()) if inside else corrected.split())


def _gold_edits(metric: str, gold: Sequence[Example], annotated: bool) -> tuple[str, GoldEdits]:
    """Also says where they come from, for the signature."""
    if annotated:
        # The first of equal annotators counts: for M2 the lowest id, for ERRANT the first in the file.
        by_id = [example.edits or {0: ()} for example in gold]
        return "annotated", [
            [own[name] for name in (sorted(own) if metric == "m2" else own)] for own in by_id
        ]
    pairs = [[_pair(example, reference) for reference in example.references] for example in gold]
    if metric == "m2":
        return "aligned", [[tuple(word_edits(*map(" ".join, pair))) for pair in own] for own in pairs]
    edits = errant_edits.extract_edits(pairs)
    return "extracted", [[edits[pair] for pair in own] for own in pairs]


def _digest(gold: Sequence[Example], edits: GoldEdits) -> str:
    """Of the edits that are scored against, so it also tells apart two ways of extracting them."""
    spans = [
        [[(edit.start, edit.end, edit.corrections, edit.kind) for edit in own] for own in annotators]
        for annotators in edits
    ]
    return short_digest(json.dumps([[example.source for example in gold], spans]))
