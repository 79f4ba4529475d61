import random

import pytest

from gec_eb_lib.text.edits import apply_edits, word_edits
from gec_eb_lib.text.examples import Edit


def test_a_run_of_changed_words_is_one_edit():
    assert word_edits("a b c d e", "a x y z d") == [Edit(1, 3, ("x y z",)), Edit(4, 5, ("",))]
    assert word_edits("a b", "a b") == []
    assert word_edits("", "a") == [Edit(0, 0, ("a",))]


@pytest.mark.parametrize(
    ("kept", "expected"), [([], "a b c d e f"), ([0, 2], "X a b c d e"), ([1], "a b Y Z d e f")]
)
def test_any_subset_of_edits_can_be_made(kept, expected):
    edits = word_edits("a b c d e f", "X a b Y Z d e")
    assert apply_edits("a b c d e f", [edits[i] for i in kept]) == expected


def test_making_all_edits_gives_the_output():
    rng = random.Random(0)
    for _ in range(300):
        source, output = (" ".join(rng.choices(["a", "b", "c\xa0d"], k=rng.randrange(7))) for _ in range(2))
        assert apply_edits(source, word_edits(source, output)) == output
