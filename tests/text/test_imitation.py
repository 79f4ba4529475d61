from collections import Counter

import pytest

from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.imitation import PRIOR, imitated_pairs, learn_habits


@pytest.mark.parametrize(
    ("source", "target", "slips"),
    [
        ("er hat ein Hund", "er hat einen Hund", {"einen": ("ein",)}),
        ("ich weiß dass", "ich weiß , dass", {",": ()}),
        ("er ist sehr so alt", "er ist alt", {"alt": ("sehr", "so", "alt")}),
        ("er kommt ja doch", "er kommt", {"kommt": ("kommt", "ja", "doch")}),
        ("alles gut", "alles gut", {}),
        ("weg", "", {}),
    ],
)
def test_each_slip_is_charged_to_one_correct_word(source, target, slips):
    expected = {word: {written: 1 / (1 + PRIOR)} for word, written in slips.items()}
    assert learn_habits([Example(source, (target,))]) == expected


def test_errors_come_at_twice_their_rate_and_only_in_the_corpus_s_own_letters():
    habits = learn_habits(
        [Example("це - дім", ("це — дім",))] * 20 + [Example("це — дім", ("це — дім",))] * 75
    )
    pairs = list(imitated_pairs(["він — учитель"] * 2000, habits, seed=0))
    words = Counter(word for pair in pairs for word in pair.source.split())
    assert words["-"] == pytest.approx(2000 * 2 * 20 / 100, abs=80)
    assert 5 < 2000 - words["учитель"] < 40
    assert set("".join(words)) == set("він—учитель-") and {pair.target for pair in pairs} == {"він — учитель"}
    assert pairs == list(imitated_pairs(["він — учитель"] * 2000, habits, seed=0))
