import pytest

from gec_eb_lib.difftag import measures
from gec_eb_lib.difftag.tags import Change
from gec_eb_lib.text.examples import Example


def test_detection_counts_a_sentence_for_each_reference():
    gold = [Example("a", ("b", "a")), Example("a", ("b", "c")), Example("a", ("a", "a"))]
    assert measures.detection_counts(["z", "a", "a"], gold) == [1, 1, 2]


@pytest.mark.parametrize(
    ("old", "new", "n_seen", "group"),
    [
        (",", "and", 500, "punctuation"),
        ("the", ";", 0, "punctuation"),
        ("The", "This", 0, "articles"),
        ("the cat", "cats", 101, "over 100"),
        *(("x", "y", n, "5 to 100") for n in (5, 100)),
        *(("x", "y", n, "2 to 4") for n in (2, 4)),
        ("x", "y", 1, "once"),
        ("x", "y", 0, "unseen"),
    ],
)
def test_the_groups_edges(old, new, n_seen, group):
    assert measures.group_of(Change(0, old, new), {(old, new): n_seen}) == group


def test_only_replacements_count_and_only_in_their_place():
    seen = measures.count_replacements([Example("he go", ("he goes",)), Example("to go", ("go",))])
    assert seen == {("go", "goes"): 1}
    gold = [Example("he go , she go and a dog bark", ("he goes , she go and the dog bark .",))]
    counts = measures.replacement_counts(["he go , she goes and the dog barks"], gold, seen)
    assert {group: row for group, row in counts.items() if any(row)} == {
        "once": [0, 1, 1],
        "articles": [1, 0, 0],
        "unseen": [0, 1, 0],
    }
