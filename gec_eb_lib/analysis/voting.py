"""Models, or their output files, vote on edits. Unlike an ensemble's, their vocabularies may differ."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from rapidfuzz.distance import Levenshtein

from gec_eb_lib.analysis.thresholds import NBest
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Edit, composed, tokens
from gec_eb_lib.text.tokenisation import retokenise, tokenise

MAJORITY = 0.5 + 1e-9  # a tie is no majority, however its sum rounds
NO_SHARE = -1e9  # the log of 0, in a form that JSON holds


def vote(source: str, n_bests: Sequence[NBest]) -> list[tuple[str, float]]:
    """First the source with the edits of the majority, then every output's ballot with its log share.

    A ballot is the source with those of the majority's edits that the output backs. So an edit's
    confidence in the list that comes out is the share that voted for all of it.
    """
    outputs, log_shares = zip(*_pooled(n_bests), strict=True)
    edits_of = {output: word_edits(source, output) for output in outputs}
    backers: dict[Edit, list[bool]] = {}  # for each edit that is made, whether each output backs it
    for edit in sorted({edit for edits in edits_of.values() for edit in edits}, key=_longest_first):
        if any(_clash(edit, other) for other in backers):
            continue
        before, after = apply_edits(source, backers), apply_edits(source, [*backers, edit])
        backs = [_backs(output, before, after, edit in edits_of[output]) for output in outputs]
        if math.fsum(map(math.exp, compress(log_shares, backs))) >= MAJORITY:
            backers[edit] = backs
    ballots = (apply_edits(source, (e for e in backers if backers[e][i])) for i in range(len(outputs)))
    return [(apply_edits(source, backers), NO_SHARE), *zip(ballots, log_shares, strict=True)]


def combine(
    sources: Sequence[str],
    systems: Sequence[Sequence[str]],
    votes: int | None = None,
    tokenisation: str = "none",
) -> list[str]:
    """Each source with the edits that at least `votes` systems make; by default a majority."""
    votes = len(systems) // 2 + 1 if votes is None else votes
    if not 1 <= votes <= len(systems):
        raise GecError(
            f"with {len(systems)} systems an edit can need 1 to {len(systems)} votes, and not {votes}"
        )
    for number, outputs in enumerate(systems, 1):
        if isinstance(outputs, str) or len(outputs) != len(sources):
            raise GecError(f"system {number} must be a list of {len(sources)} outputs, one for each source")
    corrected = []
    for source, *outputs in zip(progress(sources, label="voting", unit="sentence"), *systems, strict=True):
        source = tokenise(source, "char") if tokenisation == "char" else composed(source)
        ballots = [retokenise(composed(text.strip()), source, tokenisation) for text in outputs]
        corrected.append(_elected(source, ballots, votes))
    return corrected


def _pooled(n_bests: Sequence[NBest]) -> Iterator[tuple[str, float]]:
    """Each model has an equal share, which it spreads over its outputs by their probability."""
    for n_best in n_bests:
        top = max(total for _, total in n_best)
        whole = top + math.log(len(n_bests) * sum(math.exp(total - top) for _, total in n_best))
        yield from ((text, total - whole) for text, total in n_best)


def _backs(output: str, before: str, after: str, is_own: bool) -> bool:
    """Whether an output makes the edit that turns `before` into `after`, whole or as a part of a longer one.

    Words alone would take "a" -> "apples" for a part of "a aple" -> "apples", so the letters must agree too.
    """
    in_words = _is_on_the_way(tokens(before), tokens(after), tokens(output))
    return in_words and (is_own or _is_on_the_way(before, after, output))


def _is_on_the_way(start: Sequence[str], step: Sequence[str], end: Sequence[str]) -> bool:
    distance = Levenshtein.distance
    return distance(start, step) + distance(step, end) == distance(start, end)


def _longest_first(edit: Edit) -> tuple[int, int, int, tuple[str, ...]]:
    """So a whole edit goes before its parts. The rest keeps the order of the models from mattering."""
    n_changes = max(edit.end - edit.start, len(tokens(edit.corrections[0])))
    return -n_changes, edit.start, edit.end, edit.corrections


def _elected(source: str, ballots: Iterable[str], least: int) -> str:
    """Each ballot is an output. Of edits that clash, the one with more votes wins, and then the earlier."""
    votes = Counter(edit for text in ballots for edit in word_edits(source, text))
    made: list[Edit] = []
    for edit, n_votes in votes.most_common():
        if n_votes >= least and not any(_clash(edit, other) for other in made):
            made.append(edit)
    return apply_edits(source, made)


def _clash(one: Edit, other: Edit) -> bool:
    """They share a word, or one inserts at the other's edge, which may mend the same error twice."""
    if one.start == one.end or other.start == other.end:
        return one.start <= other.end and other.start <= one.end
    return one.start < other.end and other.start < one.end
