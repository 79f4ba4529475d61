"""Aligns a candidate with its target, by ERRANT's rules or by plain Damerau-Levenshtein."""

import importlib.util
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, NamedTuple

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.text.examples import tokens
from gec_eb_lib.text.spacy_rules import RememberedRules

SPACY_MODEL = "en_core_web_sm"
PAIRS_PER_TASK = 1000
# A worker takes seconds to load spaCy, so it must have several tasks to pay that back.
MIN_TASKS_PER_WORKER = 5


class Span(NamedTuple):
    """The next `n_candidate` tokens of the candidate stand for the next `n_target` of the target."""

    n_candidate: int
    n_target: int


class Word(NamedTuple):
    """What ERRANT's alignment reads from a spaCy token; a tuple is several times faster to read."""

    text: str
    orth: int
    lower: int
    lemma: int
    pos: int


ONE_TO_ONE, SURPLUS, MISSING, SWAP = Span(1, 1), Span(1, 0), Span(0, 1), Span(2, 2)


def has_spacy_model() -> bool:
    return all(importlib.util.find_spec(name) for name in (SPACY_MODEL, "errant"))


def require_spacy_model() -> None:
    if not has_spacy_model():
        raise GecError(
            f"ERRANT needs the spaCy model {SPACY_MODEL}, which is not installed. "
            f"Install it with: python -m spacy download {SPACY_MODEL}"
        )


@cache
def load_annotator() -> Any:
    require_spacy_model()
    import errant

    annotator = errant.load("en")
    ruler = annotator.nlp.get_pipe("attribute_ruler")
    ruler.match = RememberedRules(ruler)
    return annotator


def shared_ends(first: Sequence[Hashable], second: Sequence[Hashable]) -> tuple[int, int]:
    """The lengths of the common head and of the common tail after it."""
    shorter = min(len(first), len(second))
    head = next((i for i in range(shorter) if first[i] != second[i]), shorter)
    tail = next((i for i in range(shorter - head) if first[-1 - i] != second[-1 - i]), shorter - head)
    return head, tail


def plain_alignment(candidate: Sequence[Hashable], target: Sequence[Hashable]) -> list[Span]:
    """Damerau-Levenshtein with unit costs. Ties go to a swap, then a substitution, as in ERRANT."""
    head, tail = shared_ends(candidate, target)
    left, right = candidate[head : len(candidate) - tail], target[head : len(target) - tail]
    cost = [[i + j for j in range(len(right) + 1)] for i in range(len(left) + 1)]
    last = [[SURPLUS if i else MISSING] * (len(right) + 1) for i in range(len(left) + 1)]
    for i in range(1, len(left) + 1):
        for j in range(1, len(right) + 1):
            options = [
                (cost[i - 1][j - 1] + (left[i - 1] != right[j - 1]), ONE_TO_ONE),
                (cost[i][j - 1] + 1, MISSING),
                (cost[i - 1][j] + 1, SURPLUS),
            ]
            if i > 1 and j > 1 and left[i - 1] == right[j - 2] and left[i - 2] == right[j - 1]:
                options.insert(0, (cost[i - 2][j - 2] + 1, SWAP))
            cost[i][j], last[i][j] = min(options, key=lambda option: option[0])
    middle: list[Span] = []
    i, j = len(left), len(right)
    while i or j:
        middle.append(last[i][j])
        i, j = i - middle[-1].n_candidate, j - middle[-1].n_target
    return [ONE_TO_ONE] * head + middle[::-1] + [ONE_TO_ONE] * tail


def errant_alignments(pairs: Sequence[tuple[str, str]]) -> list[list[Span]]:
    """The linguistically enhanced word alignment (Felice et al. 2016) of each (candidate, target)."""
    import joblib

    require_spacy_model()
    tasks = [pairs[i : i + PAIRS_PER_TASK] for i in range(0, len(pairs), PAIRS_PER_TASK)]
    n_workers = max(1, min(joblib.cpu_count(), len(tasks) // MIN_TASKS_PER_WORKER))
    done = joblib.Parallel(n_workers, return_as="generator")(map(joblib.delayed(_align_with_errant), tasks))
    return [
        spans for task in progress(done, total=len(tasks), label="aligning", unit="chunk") for spans in task
    ]


def _align_with_errant(pairs: Sequence[tuple[str, str]]) -> list[list[Span]]:
    """Only the part between the common ends is aligned, and most often that needs no parse."""
    ends = [shared_ends(tokens(candidate), tokens(target)) for candidate, target in pairs]
    gaps = [
        Span(len(tokens(candidate)) - sum(shared), len(tokens(target)) - sum(shared))
        for (candidate, target), shared in zip(pairs, ends, strict=True)
    ]
    is_open = [min(gap) > 0 and gap != ONE_TO_ONE for gap in gaps]
    words = _parse({text for pair, needed in zip(pairs, is_open, strict=True) if needed for text in pair})
    alignments = []
    for pair, (head, tail), gap, needed in zip(pairs, ends, gaps, is_open, strict=True):
        if needed:
            sides = [words[text][head : head + length] for text, length in zip(pair, gap, strict=True)]
            steps = load_annotator().align(*sides).align_seq
            middle = [Span(step[2] - step[1], step[4] - step[3]) for step in steps]
        else:
            middle = [gap] if gap == ONE_TO_ONE else [SURPLUS] * gap.n_candidate + [MISSING] * gap.n_target
        alignments.append([ONE_TO_ONE] * head + middle + [ONE_TO_ONE] * tail)
    return alignments


def _parse(sentences: set[str]) -> dict[str, list[Word]]:
    from spacy.tokens import Doc

    nlp, ordered = load_annotator().nlp, sorted(sentences)
    parses = nlp.pipe(Doc(nlp.vocab, tokens(sentence)) for sentence in ordered)
    return {
        sentence: [Word(word.text, word.orth, word.lower, word.lemma, word.pos) for word in parse]
        for sentence, parse in zip(ordered, parses, strict=True)
    }
