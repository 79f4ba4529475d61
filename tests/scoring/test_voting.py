import json
import math
import random

import pytest

from gec_eb_lib.analysis.thresholds import edit_confidences, with_confident_edits
from gec_eb_lib.analysis.voting import combine, vote
from gec_eb_lib.cli.main import main
from gec_eb_lib.scoring import load_test_set, score
from gec_eb_lib.text.reading import read_lines

SOURCE = "He go to school in monday"
BOTH, VERB, DAY = "He goes to school on Monday", "He goes to school in monday", "He go to school on Monday"


def listed(*outputs, scale=1.0):
    return [(text, math.log(scale * probability)) for text, probability in outputs]


def test_an_edit_s_confidence_is_the_mean_over_models_however_unsure_each_is_overall():
    voted = vote(SOURCE, [listed((VERB, 0.6), (BOTH, 0.4)), listed((DAY, 0.8), (BOTH, 0.2), scale=1e-200)])
    assert voted[0][0] == BOTH  # which neither model put first
    confidences = {edit.corrections[0]: share for edit, share in edit_confidences(SOURCE, voted).items()}
    assert confidences == pytest.approx({"goes": (1 + 0.2) / 2, "on Monday": (0.4 + 1) / 2})
    assert with_confident_edits(SOURCE, voted, 0.65) == DAY
    json.dumps(voted, allow_nan=False)


def test_a_tie_leaves_the_source_as_it_is_and_a_third_model_breaks_it():
    two = [listed((VERB, 0.3)), listed(("He went to school in monday", 0.7))]
    assert vote(SOURCE, two)[0][0] == SOURCE
    assert vote(SOURCE, [*two, listed((BOTH, 0.1))])[0][0] == VERB


def test_an_edit_that_all_outputs_make_passes_the_highest_threshold():
    voted = vote(SOURCE, [listed((VERB, 0.1), (BOTH, 0.07)), listed((BOTH, 0.3), (VERB, 0.11))])
    assert with_confident_edits(SOURCE, voted, 1.0) == VERB


@pytest.mark.parametrize(
    ("source", "outputs", "expected"),
    [
        ("She go school", ["She goes school", "She goes to school"], "She goes school"),
        (
            "She go school",
            ["She goes school", "She goes to school", "She goes to school"],
            "She goes to school",
        ),
        ("I ate a aple", ["I ate apples aple", "I ate apples"], "I ate a aple"),  # it is "aple" that changes
        ("in a house", ["in house", "in the house"], "in a house"),  # a deletion is no part of a replacement
        ("tea for or me", ["tea or me", "tea for me"], "tea for or me"),  # "or" is no part of "for"
        ("in to go", ["in a to go go", "in to go go"], "in to go go"),  # once, wherever it is aligned
        ("is it so", ["it is so", "it is so"], "it is so"),  # half a swap is not on the way in letters
    ],
)
def test_an_edit_gets_the_votes_of_longer_edits_that_it_is_a_part_of(source, outputs, expected):
    assert vote(source, [listed((text, 1.0)) for text in outputs])[0][0] == expected


def test_the_votes_of_longer_edits_count_toward_a_confidence():
    source = "She go school"
    voted = vote(
        source, [listed(("She goes school", 0.8), (source, 0.2)), listed(("She goes to school", 1.0))]
    )
    assert list(edit_confidences(source, voted).values()) == pytest.approx([(0.8 + 1) / 2])


def test_the_order_of_the_models_does_not_matter_and_like_models_keep_their_output():
    rng = random.Random(0)

    def sentence():
        return " ".join(rng.choices("abc", k=rng.randrange(6)))

    for _ in range(300):
        source, lists = sentence(), [[(sentence(), -rng.random()) for _ in range(2)] for _ in range(3)]
        assert vote(source, lists)[0] == vote(source, lists[::-1])[0]
        assert vote(source, [lists[0][:1]] * 2)[0][0] == lists[0][0][0]


@pytest.mark.parametrize(
    ("outputs", "votes", "expected"),
    [
        (["a x c d", "a x c y", "a b c y"], None, "a x c y"),
        (["a x c d", "a b c d"], None, "a b c d"),  # a tie is no majority
        (["a x c d", "a y c d", "a y c z"], 1, "a y c z"),  # more votes win
        (["a x d", "a y c d"], 1, "a x d"),  # and then the earlier file
        (["a x b c d", "a y c d"], 1, "a x b c d"),  # an insertion clashes with an edit beside it
    ],
)
def test_output_files_vote_on_each_edit(outputs, votes, expected):
    assert combine(["a b c d"], [[text] for text in outputs], votes) == [expected]


def test_the_command_writes_the_voted_lines(tmp_path, capsys):
    for name, text in {
        "src": "a b\n\nc\n",
        "1": "a é\r\n\r\nc\r\n",
        "2": "a e\u0301 \n\nd\n",
        "3": "a\n\nc",
    }.items():
        (tmp_path / name).write_bytes(text.encode())
    command = ["combine", "--source", str(tmp_path / "src"), "--hyp", *(str(tmp_path / n) for n in "123")]
    assert main(command) == 0 and capsys.readouterr().out == "a é\n\nc\n"
    assert main([*command, "--votes", "4"]) == 1 and "1 to 3 votes" in capsys.readouterr().err


def test_seven_published_systems_reach_their_published_vote(published, spacy_model):
    gold = load_test_set("bea.dev").examples
    systems = [
        read_lines(path) for path in sorted(published.glob("outputs/bea-dev.*")) if "ens" not in path.name
    ]
    assert len(systems) == 7
    assert score("errant", combine([e.source for e in gold], systems), gold).value >= 0.629
