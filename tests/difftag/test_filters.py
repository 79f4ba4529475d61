from collections import Counter

import pytest

from gec_eb_lib.difftag.filters import filtered, rules_for
from gec_eb_lib.settings import DiffTag
from gec_eb_lib.text.examples import Example

SETTINGS = DiffTag(lang8=("chat",), max_source_words=79, max_target_words=100)


def counted(corpus, *pairs):
    counts = Counter()
    kept = list(filtered((Example(s, (t,)) for s, t in pairs), rules_for(corpus, SETTINGS), counts))
    assert len(kept) == counts["kept"]
    return counts


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("It was fun :) .", "emoticon"),
        ("Thanks ( ^ _ ^ ) .", "emoticon"),
        ("Hahaha , no .", "informal word"),
        ("It was fun lol .", "informal word"),
        ("Yay !", "informal word"),
        ("The café is shut .", "not ASCII"),
        ("it is shut .", "no capital first"),
        ("It is shut . ( or closed )", "parenthesis last"),
        ("It is shut", "no final mark"),
        ("He said `` no . ''", "kept"),
        ("Lola has a hat : ( a ) red one ?", "kept"),
    ],
)
def test_each_filter_of_lang8(target, reason):
    assert counted("chat", ("x", target)) == {reason: 1}
    assert counted("essays", ("x", target)) == {"kept": 1}


def test_a_duplicate_is_the_same_pair():
    assert counted("chat", ("a", "A ."), ("a", "A ."), ("b", "A .")) == {"kept": 2, "duplicate": 1}


def test_the_limits_hold_for_every_corpus():
    pairs = [("a " * 79, "b " * 100), ("a " * 80, "b"), ("a", "b " * 101)]
    assert counted("essays", *pairs) == {"kept": 1, "long source": 1, "long target": 1}
