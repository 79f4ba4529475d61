import json
import math

import pytest

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.scoring import Score, Signature, score
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.pairs import read_parallel

GOLD = [
    Example(
        "The zebra eat grass all day .", ("The zebra eats grass all day .", "The zebras eat grass all day .")
    ),
    Example("Our neighbours , however , has no garden .", ("Our neighbours , however , have no garden .",)),
    Example("Rivers freeze in a winter .", ("Rivers freeze in winter .",)),
    Example("Nobody knew the answer .", ("Nobody knew the answer .",)),
]
OUTPUTS = [GOLD[0].references[1], GOLD[1].source, GOLD[2].target, "Nobody knows the answer ."]


@pytest.fixture(params=METRICS)
def metric(request):
    if request.param == "errant":
        request.getfixturevalue("spacy_model")
    return request.param


def test_a_saved_score_comes_back_whole_and_holds_no_text(metric, tmp_path):
    result = score(metric, OUTPUTS, GOLD)
    result.save(tmp_path / "score.json")
    assert Score.load(tmp_path / "score.json") == result
    assert not any(word in (tmp_path / "score.json").read_text() for word in ("zebra", "knows", "winter"))


@pytest.mark.parametrize(
    "damage",
    [{"format": 99}, {"signature": {}}, {"statistics": [[[1, 2]]]}, {"statistics": [[]]}, {"typed": 3}],
)
def test_a_damaged_score_is_refused_by_name(damage, tmp_path):
    path = tmp_path / "score.json"
    score("m2", OUTPUTS, GOLD).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(GecError, match="score.json"):
        Score.load(path)


def test_a_subset_scores_as_those_sentences_do_alone(metric):
    whole = score(metric, OUTPUTS, GOLD)
    assert whole.subset([0, 3]).summary() == score(metric, OUTPUTS[::3], GOLD[::3]).summary()
    assert len({whole.signature, whole.subset([0, 3]).signature, whole.subset([1, 3]).signature}) == 3


def test_the_signature_follows_the_gold_and_the_settings_but_not_the_outputs():
    usual = score("m2", OUTPUTS, GOLD).signature
    assert score("m2", [example.source for example in GOLD], GOLD).signature == usual
    settings = {"tokenisation": "nltk", "beta": 1, "max_unchanged_words": 3, "ignore_whitespace_casing": True}
    others = [score("m2", OUTPUTS, GOLD, **{name: value}) for name, value in settings.items()]
    others.append(score("m2", OUTPUTS, [*GOLD[:3], Example(GOLD[3].source, (OUTPUTS[3],))]))
    assert len({str(usual), *(str(other.signature) for other in others)}) == 6


def test_the_annotator_is_chosen_on_the_corpus_score_so_far():
    rows = ((1, 1, 0), (2, 0, 20))  # alone, F0.5 is 0.556 and 0.333
    assert METRICS["m2"].choose([rows], 0.5) == (0,)
    assert METRICS["m2"].choose([((1, 99, 99),), rows], 0.5) == (0, 1)


def test_only_errant_rounds_before_it_chooses():
    statistics = [((100_000, 100_000, 0),), ((0, 0, 0), (1, 3, 0))]
    assert METRICS["m2"].choose(statistics, 0.5) == (0, 0)
    assert METRICS["errant"].choose(statistics, 0.5) == (0, 1)


def test_nothing_proposed_and_nothing_wanted_is_perfect():
    signature = Signature("m2", "", "annotated", "none", "")
    assert Score(signature, (((0, 0, 0),),)).value == 1
    assert list(Score(signature, (((0, 0, 2),),)).summary().values()) == [0, 0, 2, 1, 0, 0]


def test_gleu_by_hand():
    # Of the n-grams with x, which only the source has, one of each order is kept and so subtracted.
    gold = [Example("a b c d e f x", ("a b c d e f y z",))]
    by_hand = math.exp(1 - 8 / 7) * (5 / 7 * 4 / 6 * 3 / 5 * 2 / 4) ** 0.25
    assert score("gleu", [gold[0].source], gold).value == pytest.approx(by_hand)
    assert score("gleu", [gold[0].target], gold).value == 1
    assert score("gleu", ["a b"], gold).value == 0


def test_a_blank_reference_is_missing_and_not_a_deletion(metric, tmp_path):
    for name, text in {"src": GOLD[1].source, "ref0": GOLD[1].target, "ref1": ""}.items():
        (tmp_path / name).write_text(text + "\n")
    gold = read_parallel(tmp_path / "src", [tmp_path / "ref0", tmp_path / "ref1"])
    assert score(metric, [GOLD[1].target], gold).value == 1
    with pytest.warns(GecWarning, match="blank"):
        assert score(metric, [""], gold).value < 0.5


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        (OUTPUTS[::-1], "another test set"),
        ([text.replace(" .", ".") for text in OUTPUTS], "look untokenised"),
    ],
)
def test_the_wrong_file_draws_a_warning(outputs, cause):
    with pytest.warns(GecWarning, match=cause):
        score("m2", outputs, GOLD)


@pytest.mark.filterwarnings("error")
def test_untokenised_outputs_score_the_same_when_the_style_is_named():
    joined = [text.replace(" .", ".").replace(" ,", ",") for text in OUTPUTS]
    assert score("m2", joined, GOLD, tokenisation="spacy").statistics == score("m2", OUTPUTS, GOLD).statistics


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "bleu"}, "unknown metric"),
        ({"outputs": OUTPUTS[:2]}, "2 outputs, but the gold has 4"),
        ({"outputs": "abcd"}, "not one string"),
        ({"outputs": [], "gold": []}, "no sentences"),
        ({"outputs": [*OUTPUTS[:3], "so " * 3000]}, "line 4 of the outputs: the sentence has 3,000 tokens"),
        ({"gold": [*GOLD[:3], Example("Hi", ())]}, "sentence 4 has no reference"),
        ({"tokenisation": "moses"}, "unknown tokenisation"),
        ({"reference_mode": "annotated"}, "no annotated edits"),
        ({"reference_mode": "human"}, "unknown reference mode"),
        ({"beta": math.nan}, "beta"),
        ({"beta": 1e200}, "beta"),
        ({"max_unchanged_words": -1}, "0 or more"),
        ({"metric": "gleu", "beta": 1}, "not of gleu"),
        ({"metric": "errant", "ignore_whitespace_casing": True}, "not of errant"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(GecError, match=message):
        score(**{"metric": "m2", "outputs": OUTPUTS, "gold": GOLD} | change)
