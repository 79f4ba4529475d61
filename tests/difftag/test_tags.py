import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.difftag.tags import TAGS, apply_tags, make_tags, repair_tags, undo_tags

WORDS = st.sampled_from(["a", "b", "c", "é", "x\u00a0y", "<del>", "</ins>", "\\<ins>", "\\", "<unk>"])
SENTENCES = st.lists(WORDS, max_size=9).map(" ".join)
QUICK = settings(max_examples=200, derandomize=True, deadline=None)


@pytest.mark.parametrize(
    ("source", "target", "tagged"),
    [
        ("He go home", "He goes home", "He <del> go </del> <ins> goes </ins> home"),
        ("go to home", "go home .", "go <del> to </del> home <ins> . </ins>"),
        ("a b", "a b", "a b"),
        ("a", "", "<del> a </del>"),
        ("", "a", "<ins> a </ins>"),
        ("type <del>", "type <ins>", "type <del> \\<del> </del> <ins> \\<ins> </ins>"),
    ],
)
def test_tags_by_hand(source, target, tagged):
    assert make_tags(source, target) == tagged


def test_a_common_word_of_a_long_sentence_still_matches():
    assert make_tags("x " + "a " * 300 + "y", "z " + "a " * 300 + "w").count("a") == 300


@QUICK
@given(SENTENCES, SENTENCES)
def test_applying_gives_the_target_and_undoing_the_source(source, target):
    tagged = make_tags(source, target)
    assert (apply_tags(tagged), undo_tags(tagged)) == (target, source)
    assert repair_tags(tagged, source) == tagged


@pytest.mark.parametrize(
    ("written", "repaired"),
    [
        ("a X c", "a b c"),
        ("a", "a b c"),
        ("a b c d e", "a b c"),
        ("a </ins> b </del> c", "a b c"),
        ("a <del> X", "a <del> b </del> c"),
        ("a <del> b <ins> X", "a <del> b </del> <ins> X </ins> c"),
        ("<ins> </ins> a b c <del> d </del>", "a b c"),
    ],
)
def test_repair_by_hand(written, repaired):
    assert repair_tags(written, "a b c") == repaired


@QUICK
@given(SENTENCES, st.lists(st.sampled_from([*TAGS, "a", "z"]), max_size=14).map(" ".join))
def test_any_output_is_repaired_to_one_that_holds_the_source(source, written):
    repaired = repair_tags(written, source)
    assert undo_tags(repaired) == source and repair_tags(repaired, source) == repaired
