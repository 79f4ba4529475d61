"""Models vote on edits. Unlike an ensemble's, their vocabularies may differ."""

import math
from collections import defaultdict
from collections.abc import Sequence

from gec_eb_lib.analysis.thresholds import NBest
from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Edit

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
    shares: dict[Edit, float] = defaultdict(float)
    for text, log_share in pooled:
        for edit in word_edits(source, text):
            shares[edit] += math.exp(log_share)
    elected = apply_edits(source, [edit for edit, share in shares.items() if share > MAJORITY])
    return [(elected, NO_SHARE), *pooled]
