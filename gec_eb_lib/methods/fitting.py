"""Fits a candidate to its target's length: surplus tokens go, and a pad stands for each missing one."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TypeVar

from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.text.alignment import Span, errant_alignments, plain_alignment

T = TypeVar("T")


def aligned(
    candidate: Sequence[T], target: Sequence[T], alignment: Sequence[Span]
) -> Iterator[tuple[Sequence[T], Sequence[T]]]:
    i = j = 0
    for span in alignment:
        yield candidate[i : i + span.n_candidate], target[j : j + span.n_target]
        i, j = i + span.n_candidate, j + span.n_target


def fit_ids(candidate: Sequence[int], target: Sequence[int], pad: int) -> Ids:
    """Substitutions and transpositions stay as generated, and so does all of an equally long candidate."""
    if len(candidate) == len(target):
        return tuple(candidate)
    spans = aligned(candidate, target, plain_alignment(candidate, target))
    return tuple(i for made, wanted in spans if wanted for i in made or [pad])


def fit_words(candidate: Sequence[Ids], target: Sequence[Ids], alignment: Sequence[Span], pad: int) -> Ids:
    """Fits subwords inside each span of a word alignment, so matched words stay in step with the labels."""
    spans = aligned(candidate, target, alignment)
    return tuple(i for made, wanted in spans for i in fit_ids([*chain(*made)], [*chain(*wanted)], pad))


def fit_candidates(pairs: Sequence[tuple[str, str]], vocabulary: Vocabulary, alignment: str) -> list[Ids]:
    """Each (candidate, target) as ids, as many as `vocabulary.encode(target)` has."""
    words, pad = vocabulary.encode_words, vocabulary.pad
    if alignment == "plain":
        fitted = [fit_ids([*chain(*words(made))], [*chain(*words(wanted))], pad) for made, wanted in pairs]
    else:
        spans = zip(pairs, errant_alignments(pairs), strict=True)
        fitted = [fit_words(words(made), words(wanted), span, pad) for (made, wanted), span in spans]
    return [vocabulary.enclose(ids) for ids in fitted]
