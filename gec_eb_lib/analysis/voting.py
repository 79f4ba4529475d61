"""Models, or their output files, vote on edits. Unlike an ensemble's, their vocabularies may differ."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from gec_eb_lib.analysis.thresholds import NBest
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Edit, composed
from gec_eb_lib.text.tokenisation import retokenise, tokenise

# A tie is no majority, however its sum rounds. Two edits with a majority share an output, so never clash.
MAJORITY = 0.5 + 1e-9
NO_SHARE = -1e9  # the log of 0, in a form that JSON holds


def vote(source: str, n_bests: Sequence[NBest]) -> list[tuple[str, float]]:
    """First the source with the edits of the majority, then every model's outputs with their log shares.

    Each model has an equal share, which it spreads over its outputs by their probability. So an edit's
    confidence in the list that comes out is the mean of the models' confidences.
    """
    pooled = []
    for n_best in n_bests:
        top = max(total for _, total in n_best)
        whole = top + math.log(len(n_bests) * sum(math.exp(total - top) for _, total in n_best))
        pooled += [(text, total - whole) for text, total in n_best]
    ballots = [(text, math.exp(log_share)) for text, log_share in pooled]
    return [(_elected(source, ballots, MAJORITY), NO_SHARE), *pooled]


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
        ballots = [(retokenise(composed(text.strip()), source, tokenisation), 1.0) for text in outputs]
        corrected.append(_elected(source, ballots, votes))
    return corrected


def _elected(source: str, ballots: Iterable[tuple[str, float]], least: float) -> str:
    """Each ballot is an output and its weight. Of edits that clash the heavier wins, and then the earlier."""
    weights: dict[Edit, float] = defaultdict(float)
    for text, weight in ballots:
        for edit in word_edits(source, text):
            weights[edit] += weight
    made: list[Edit] = []
    for edit in sorted(weights, key=lambda edit: -weights[edit]):
        if weights[edit] >= least and not any(_clash(edit, other) for other in made):
            made.append(edit)
    return apply_edits(source, made)


def _clash(one: Edit, other: Edit) -> bool:
    """They share a word, or one inserts at the other's edge, which may mend the same error twice."""
    if one.start == one.end or other.start == other.end:
        return one.start <= other.end and other.start <= one.end
    return one.start < other.end and other.start < one.end
