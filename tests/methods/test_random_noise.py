import random
from operator import ne
from types import SimpleNamespace

import pytest

from gec_eb_lib.methods.random_noise import with_random_noise
from gec_eb_lib.models.batches import Pair

PAD, END = 0, 1


@pytest.mark.parametrize("opening", [(), (2,)])
def test_noise_is_as_dense_as_the_candidates_but_elsewhere(opening):
    rng, pairs = random.Random(0), []
    for length in range(30):
        words = rng.choices(range(3, 7), k=length)
        candidates = [words, [PAD, 99, *words[2:]][:length]]
        target, *enclosed = ((*opening, *ids, END) for ids in (words, *candidates))
        pairs.append(Pair((3,), target, candidates=tuple(enclosed)))
    vocabulary = SimpleNamespace(pad=PAD, opening=opening)
    noisy = with_random_noise(pairs, vocabulary, 1)
    for before, after in zip(pairs, noisy, strict=True):
        target, (right, wrong) = before.target, after.candidates
        assert after.target == right == target and len(wrong) == len(target)
        assert wrong[: len(opening)] == opening and wrong[-1] == END and 99 not in wrong
        assert wrong.count(PAD) == before.candidates[1].count(PAD)
        assert sum(map(ne, wrong, target)) == sum(map(ne, before.candidates[1], target))
    assert len({pair.candidates[1].index(PAD) for pair in noisy[1:]}) > 5
    assert noisy == with_random_noise(pairs, vocabulary, 1) != with_random_noise(pairs, vocabulary, 2)
