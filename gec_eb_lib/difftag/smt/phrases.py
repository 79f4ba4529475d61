"""The phrase table. Word alignments come from edit distance, so a phrase pair is a run of operations."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.text.examples import tokens

Operation = tuple[str, str]  # a source word and its target word; "" on one side inserts or deletes
MAX_INSERTED = 2  # words, in one phrase pair


class Translation(NamedTuple):
    target: str
    n_seen: int
    log_direct: float  # log p(target | source)
    log_inverse: float


# By source phrase. A phrase that stays as it is has an entry only if it is one word.
PhraseTable = dict[str, list[Translation]]


def operations(source: str, target: str) -> list[Operation]:
    old, new = tokens(source), tokens(target)
    return [
        (
            old[step.src_start + k] if step.tag != "insert" else "",
            new[step.dest_start + k] if step.tag != "delete" else "",
        )
        for step in Levenshtein.opcodes(old, new)
        for k in range(max(step.src_end - step.src_start, step.dest_end - step.dest_start))
    ]


def phrase_pairs(aligned: Sequence[Operation], length: int) -> Iterator[tuple[str, str]]:
    """Every run with one to `length` source words."""
    for start in range(len(aligned)):
        source: list[str] = []
        target: list[str] = []
        for n_operations, (old, new) in enumerate(aligned[start : start + length + MAX_INSERTED], 1):
            source, target = [*source, old] if old else source, [*target, new] if new else target
            if len(source) > length or n_operations - len(source) > MAX_INSERTED:
                break
            if source:
                yield " ".join(source), " ".join(target)


def extract_table(alignments: Sequence[Sequence[Operation]], length: int, n_options: int) -> PhraseTable:
    changed: Counter[tuple[str, str]] = Counter()
    kept: Counter[str] = Counter()
    for aligned in progress(alignments, label="phrases", unit="sentence"):
        for source, target in phrase_pairs(aligned, length):
            if source == target:
                kept[source] += 1
            else:
                changed[source, target] += 1
    # Every phrase counts as kept once more than it was, so that a change seen once is no certainty.
    as_source, as_target = Counter[str](), Counter[str]()
    for (source, target), count in changed.items():
        as_source[source] += count
        as_target[target] += count

    def translation(source: str, target: str, count: int) -> Translation:
        totals = as_source[source] + kept[source] + 1, as_target[target] + kept[target] + 1
        return Translation(target, count, *(round(math.log(count / total), 4) for total in totals))

    table: PhraseTable = defaultdict(list)
    for (source, target), count in changed.most_common():
        if len(table[source]) < n_options:
            table[source].append(translation(source, target, count))
    for word in (phrase for phrase in as_source | as_target if phrase and " " not in phrase):
        table[word].append(translation(word, word, kept[word] + 1))
    return dict(table)
