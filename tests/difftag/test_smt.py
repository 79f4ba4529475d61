import math
import random

import numpy as np
import pytest

from gec_eb_lib.difftag.smt import mira, ngrams
from gec_eb_lib.difftag.smt.decoder import translate
from gec_eb_lib.difftag.smt.model import FIRST_WEIGHTS, SmtModel, count_model, edit_features
from gec_eb_lib.difftag.smt.phrases import extract_table, operations, phrase_pairs
from gec_eb_lib.settings import Smt
from gec_eb_lib.text.examples import Example

PAIRS = [
    ("he go home", "he goes home"),
    ("we go to home", "we go home"),
    ("he go to shop", "he goes to the shop"),
]


def probability(model, context, word):
    state, _ = model.advance(model.start, model.encode(context.split()))
    return math.exp(model.advance(state, model.encode([word]))[1])


def test_kneser_ney_by_hand():
    model = ngrams.estimate([["a", "b"], ["a", "b"], ["b"]], order=2)
    # a, b and the end follow 1, 2 and 1 different words. Discounts free 2 of those 4, for 4 symbols.
    a, b, unseen = (0.5 + 2 / 4) / 4, (1 + 2 / 4) / 4, 2 / 4 / 4
    assert probability(model, "", "a") == pytest.approx((2 - 1 + 1.5 * a) / 3)
    assert probability(model, "a", "b") == pytest.approx((2 - 1 + 1 * b) / 2)
    assert probability(model, "a", "a") == pytest.approx(1 * a / 2)
    assert probability(model, "a", "z") == pytest.approx(1 * unseen / 2)
    assert probability(model, "z", "b") == pytest.approx(b)


def test_discounts_follow_chen_and_goodman():
    counts = np.repeat([1, 2, 3, 4, 9], [10, 5, 2, 1, 3])  # Y = 10 / (10 + 2 * 5)
    assert ngrams._discounts(counts) == pytest.approx(
        [1 - 2 * 0.5 * 0.5, 2 - 3 * 0.5 * 0.4, 3 - 4 * 0.5 * 0.5]
    )


@pytest.mark.parametrize("order", [1, 3, 5, 12])
def test_probabilities_sum_to_one_after_any_context(order):
    rng = random.Random(order)
    model = ngrams.estimate(
        [rng.choices("abcdef", range(1, 7), k=rng.randrange(8)) for _ in range(300)], order
    )
    for _ in range(30):
        state, _ = model.advance(model.start, model.encode(rng.choices("abcdefz", k=rng.randrange(7))))
        symbols = [ngrams.UNKNOWN, ngrams.END, *model.encode("abcdef")]
        assert sum(math.exp(model.advance(state, [s])[1]) for s in symbols) == pytest.approx(1, abs=1e-5)


def test_phrase_pairs_by_hand():
    aligned = operations("to shop", "to the shop")
    assert aligned == [("to", "to"), ("", "the"), ("shop", "shop")]
    expected = [("to", "to"), ("to", "to the"), ("shop", "the shop"), ("shop", "shop")]
    assert list(phrase_pairs(aligned, 1)) == expected
    assert set(phrase_pairs(aligned, 2)) == {*expected, ("to shop", "to the shop")}


def test_the_table_by_hand():
    table = extract_table([operations(*pair) for pair in PAIRS], 2, 10)
    found = {t.target: (t.n_seen, math.exp(t.log_direct), math.exp(t.log_inverse)) for t in table["go"]}
    assert found["goes"] == pytest.approx((2, 2 / 4, 2 / 3), abs=1e-3)
    assert found["go"][:2] == pytest.approx((2, 2 / 4), abs=1e-3)


def test_sparse_features_see_the_source_neighbours():
    features = edit_features([("to", "to"), ("", "the"), ("shop", "")], ["go", "to", "shop"], 1)
    inserted = {"  the ", "to  the ", "  the shop", "to  the shop"}
    deleted = {" shop  ", "to shop  ", " shop  </s>", "to shop  </s>"}
    assert features == dict.fromkeys({"insertions", "deletions", *inserted, *deleted}, 1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smt")
    count_model([Example(source, (target,)) for source, target in PAIRS], Smt()).save(folder)
    return SmtModel.load(folder)


def every_derivation(model, words, start=0):
    if start == len(words):
        yield []
    for option in model.options(words, start):
        yield from ([option, *rest] for rest in every_derivation(model, words, option.end))


def test_the_n_best_list_is_that_of_trying_everything(model):
    source, weights = (
        "he go to home now",
        FIRST_WEIGHTS | {"words": 0.3, "he go goes ": -0.7, "deletions": 0.2},
    )
    best = {}
    for options in every_derivation(model, source.split()):
        total = sum(weights.get(name, 0) * value for o in options for name, value in o.features.items())
        for name, ids in (("language", "word_ids"), ("operations", "operation_ids")):
            scorer, whole = getattr(model, name), [i for o in options for i in getattr(o, ids)]
            total += weights[name] * scorer.advance(scorer.start, [*whole, ngrams.END])[1]
        text = " ".join(word for option in options for word in option.words)
        best[text] = max(total, best.get(text, -math.inf))
    found = translate(model, weights, source, beam=1000, n=1000)
    assert len(found) == len(best) > 4 and {o.text: o.score for o in found} == pytest.approx(best)
    assert [o.score for o in found] == sorted((o.score for o in found), reverse=True)
    for output in found:
        assert sum(weights.get(k, 0) * v for k, v in output.features.items()) == pytest.approx(output.score)


@pytest.mark.parametrize("source", ["", "unheard of", "<s> </s>"])
def test_what_the_table_lacks_is_copied(model, source):
    assert [output.text for output in translate(model, FIRST_WEIGHTS, source, 4, 5)] == [source]


@pytest.mark.parametrize(("limit", "step"), [(10.0, (1 + 0.5) / 2), (0.01, 0.01)])
def test_one_step_of_mira_by_hand(limit, step):
    # The right output gains 1 and trails by 0.5, and their features lie at a squared distance of 2.
    pool = [mira.Candidate({"edit": 1}, (1, 0, 0)), mira.Candidate({"copy": 1}, (0, 0, 1))]
    tuned = mira.tune([pool], {"copy": 0.5}, Smt(runs=2, epochs=1, step_limit=limit), "seed")
    assert tuned == pytest.approx({"copy": 0.5 - step, "edit": step})


def test_mira_learns_which_edits_are_right():
    def pool(name, is_right):
        return [
            mira.Candidate({"edits": 1, name: 1}, (1, 0, 0) if is_right else (0, 1, 0)),
            mira.Candidate({}, (0, 0, int(is_right))),
        ]

    tuned = mira.tune([pool("good", True), pool("bad", False)] * 10, {"edits": 0.3}, Smt(), "seed")
    assert tuned["edits"] + tuned["good"] > 0 > tuned["edits"] + tuned["bad"]
