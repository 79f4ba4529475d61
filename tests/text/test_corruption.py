import itertools
import random

import pytest
from rapidfuzz.distance import OSA

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.corruption import corrupt, synthetic_pairs

CLEAN = "The children are playing in the garden , and their mother watches them ."


def sources(seed, n, **settings):
    pairs = synthetic_pairs(itertools.repeat(CLEAN), seed, **settings)
    return [example.source for example in itertools.islice(pairs, n)]


def test_the_seed_alone_decides():
    assert sources(1, 50) == sources(1, 50) != sources(2, 50)


@pytest.mark.parametrize("density", [0, 0.1, 0.3])
def test_density_is_about_the_share_of_tokens_changed(density):
    distances = [OSA.distance(source.split(), CLEAN.split()) for source in sources(1, 500, density=density)]
    assert sum(distances) / (500 * len(CLEAN.split())) == pytest.approx(density, rel=0.25)


def test_errors_are_those_of_learners():
    text = "\n".join(sources(1, 1000))
    for error in (
        "children is",
        "at the garden",
        "in garden",
        "there mother",
        "played",
        "garden and",
        "gardens",
    ):
        assert error in text


def test_the_clean_sentence_is_the_target_and_no_source_is_empty():
    pairs = list(synthetic_pairs(["", " the \n"] * 20, seed=1, density=1))
    assert [pair.references for pair in pairs] == [("the",)] * 20
    assert all(pair.source for pair in pairs)


def test_a_percentage_is_refused():
    with pytest.raises(GecError, match="from 0 to 1"):
        corrupt(CLEAN, random.Random(1), 15)
