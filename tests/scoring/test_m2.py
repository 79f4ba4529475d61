import pytest

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.scoring import score
from gec_eb_lib.scoring.metrics.m2 import dense
from gec_eb_lib.text.examples import Example


def counts(output, gold, **options):
    summary = score("m2", [output], gold, **options).summary()
    return summary["tp"], summary["fp"], summary["fn"]


@pytest.mark.parametrize(
    ("source", "edits", "output", "official"),
    [
        ("The bus are late .", [(2, 3, "is")], "The bus is late" + " , so we wait" * 10, (1, 1, 0)),
        ("a b c d e", [], "x b c y e", (0, 1, 0)),
        ("a b c d e", [], "x b c d y", (0, 2, 0)),
        ("rains today .", [(0, 0, "I think it")], "I think it rains today .", (1, 0, 0)),
        ("She go home .", [(1, 2, "goes||went")], "She went home .", (1, 0, 0)),
        ("We like tea .", [(2, 2, "the"), (-1, -1, "-NONE-", 1, "noop")], "We like tea .", (0, 0, 0)),
        ("We like tea .", [(2, 2, "the")], "We like tea .", (0, 0, 1)),
    ],
    ids=["loop", "merged", "apart", "insertion first", "alternatives", "noop", "no noop"],
)
def test_official_answers(source, edits, output, official, gold_of):
    assert counts(output, gold_of(source, *edits)) == official


def test_a_blank_output_deletes_the_sentence_and_is_counted_in_a_warning(gold_of):
    with pytest.warns(GecWarning, match="blank outputs: 1 of 1"):
        assert counts("", gold_of("She go home .", (1, 2, "goes||went"))) == (0, 1, 1)


@pytest.mark.parametrize("ignoring", [False, True])
def test_a_long_loop(ignoring, gold_of):
    gold = gold_of("The bus are late .", (2, 3, "is"))
    output = "The bus is late" + " , so we wait" * 200
    assert counts(output, gold, ignore_whitespace_casing=ignoring) == (1, 1, 0)


def test_a_long_sentence_with_nothing_in_common_needs_no_quadratic_search(gold_of, monkeypatch):
    monkeypatch.setattr(dense, "MAX_VERTICES", 0)
    gold = gold_of(" ".join(f"w{n}" for n in range(227)), (100, 101, "so"))
    assert counts("and so on " * 170, gold) == (1, 2, 0)


def test_a_lattice_beyond_the_limit_is_refused_with_its_line(gold_of):
    gold = gold_of("Fine .") + gold_of(" ".join(f"w{n}" for n in range(400)))
    with pytest.raises(GecError, match="sentence 2: .* too little in common"):
        score("m2", ["Fine .", "x " * 400], gold, ignore_whitespace_casing=True)


def test_max_unchanged_words(gold_of):
    gold = gold_of("a b c d e")
    assert counts("x b c d y", gold, max_unchanged_words=3) == (0, 1, 0)
    assert counts("x b y d e", gold, max_unchanged_words=0) == (0, 2, 0)
    assert counts("x b c d y", gold, max_unchanged_words=10**9) == (0, 1, 0)


def test_ignoring_whitespace_and_case(gold_of):
    gold = gold_of("i see it is a key board")
    assert counts("I see it is a keyboard", gold) == (0, 2, 0)
    assert counts("I see it is a keyboard", gold, ignore_whitespace_casing=True) == (0, 0, 0)


def test_beta(gold_of):
    gold = gold_of("a b c d e", (0, 1, "x"), (4, 5, "y"))
    assert score("m2", ["x b c d e"], gold).value == pytest.approx(5 / 6)
    assert score("m2", ["x b c d e"], gold, beta=1).value == pytest.approx(2 / 3)


def test_sentence_pairs_are_aligned_word_by_word_in_any_language():
    gold = [Example("Er gehen gestern in der große Schule", ("Er ging gestern in die kleine Schule",))]
    assert counts(gold[0].target, gold) == (2, 0, 0)
    assert counts("Er ging gestern in der große Schule", gold) == (1, 0, 1)
    assert score("m2", [gold[0].target], gold).signature.references == "aligned"


def test_respacing_is_no_edit_once_the_output_is_retokenised(gold_of):
    gold = gold_of("a well-known shop")
    assert counts("a well - known shop", gold) == (0, 1, 0)
    assert counts("a well - known shop", gold, tokenisation="nltk") == (0, 0, 0)


def test_odd_spaces_part_tokens_unless_the_gold_has_them_inside_one(gold_of):
    assert counts("It\tcosts\u00a05 .", gold_of("It cost 5 .", (1, 2, "costs"))) == (1, 0, 0)
    assert counts("5\u00a0km is far", gold_of("5\u00a0km are far", (1, 2, "is"))) == (1, 0, 0)
