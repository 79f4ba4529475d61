"""What the paper measures beside M2 and GLEU. A sentence counts once for each of its references."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gec_eb_lib.difftag.tags import Change, changes
from gec_eb_lib.text.examples import Example

PUNCTUATION = {*",:.-'\";!?", "``", "''"}
ARTICLES = {"a", "an", "the"}
# The other groups, each with the least frequency in the training pairs that it takes.
BY_FREQUENCY = {"over 100": 101, "5 to 100": 5, "2 to 4": 2, "once": 1, "unseen": 0}
GROUPS = ("punctuation", "articles", *BY_FREQUENCY)

Frequencies = Mapping[tuple[str, str], int]  # by the words deleted and those inserted


def detection_counts(outputs: Sequence[str], gold: Sequence[Example]) -> list[int]:
    """[tp, fp, fn] of changing a sentence at all."""
    found = Counter(
        (output != example.source, reference != example.source)
        for output, example in zip(outputs, gold, strict=True)
        for reference in example.references
    )
    return [found[True, True], found[True, False], found[False, True]]


def replacements(source: str, target: str) -> set[Change]:
    return {change for change in changes(source, target) if change.old and change.new}


def count_replacements(pairs: Iterable[Example]) -> Counter[tuple[str, str]]:
    return Counter((old, new) for pair in pairs for _, old, new in replacements(pair.source, pair.target))


def group_of(change: Change, frequencies: Frequencies) -> str:
    if {change.old, change.new} & PUNCTUATION:
        return "punctuation"
    if {change.old.lower(), change.new.lower()} & ARTICLES:
        return "articles"
    n_seen = frequencies.get((change.old, change.new), 0)
    return next(group for group, least in BY_FREQUENCY.items() if n_seen >= least)


def replacement_counts(
    outputs: Sequence[str], gold: Sequence[Example], frequencies: Frequencies
) -> dict[str, list[int]]:
    """[tp, fp, fn] by group. A replacement is right if its place and both its sides are."""
    counts = {group: [0, 0, 0] for group in GROUPS}
    for output, example in zip(outputs, gold, strict=True):
        made = replacements(example.source, output)
        for reference in example.references:
            wanted = replacements(example.source, reference)
            for column, found in enumerate((made & wanted, made - wanted, wanted - made)):
                for change in found:
                    counts[group_of(change, frequencies)][column] += 1
    return counts
