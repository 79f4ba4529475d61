"""A control for DA: noise as dense as the candidates', but unlike the model's own mistakes."""

import random
from collections.abc import Sequence
from dataclasses import replace

from gec_eb_lib.models.batches import Pair
from gec_eb_lib.models.vocabulary import Ids, Vocabulary

MAX_DRAWS = 100  # for a token other than the gold one, which a corpus of one word lacks


def with_random_noise(pairs: Sequence[Pair], vocabulary: Vocabulary, seed: int) -> list[Pair]:
    """Each candidate keeps its numbers of pads and wrong tokens. Tokens are drawn from all the targets."""
    rng, first = random.Random(f"noise {seed}"), len(vocabulary.opening)
    pool = [token for pair in pairs for token in pair.target[first:-1]]

    def other_than(gold: int) -> int:
        return next((token for _ in range(MAX_DRAWS) if (token := rng.choice(pool)) != gold), vocabulary.pad)

    def noisy(candidate: Ids, target: Ids) -> Ids:
        inner, ids = range(first, len(target) - 1), list(target)
        wrong = [candidate[place] for place in inner if candidate[place] != target[place]]
        for place, token in zip(rng.sample(inner, len(wrong)), wrong, strict=True):
            ids[place] = token if token == vocabulary.pad else other_than(target[place])
        return tuple(ids)

    return [replace(p, candidates=tuple(noisy(each, p.target) for each in p.candidates)) for p in pairs]
