import random
import sys

import pytest

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.scoring import score
from gec_eb_lib.scoring.metrics.errant import edits as errant_edits
from gec_eb_lib.text import alignment
from gec_eb_lib.text.examples import Edit, Example
from gec_eb_lib.text.m2_format import format_m2

SENTENCES = (
    "Yesterday my friend 's brother have eat the the apples , and he did not liked them .",
    "the cat and The dog was sleeping on a sub - way train very very often",
    "We is looking forward to see you , we hope that you can came early .",
)
PAIR = Example("She go to school .", ("She goes to school .",))


def scrambled(sentence, rng):
    words = sentence.split()
    for _ in range(rng.randint(0, 3)):
        place = rng.randrange(len(words))
        near = words[max(0, place - 1) : place + 2]
        any_word = rng.choice(rng.choice(SENTENCES).split())
        choices = [
            near[::-1],
            near + near[-1:],
            [any_word, *near],
            near[1:],
            [near[0].title(), *near],
            [any_word],
        ]
        words[max(0, place - 1) : place + 2] = rng.choice(choices)
    return " ".join(words)


def package_edits(source, corrected):
    annotator = alignment.load_annotator()
    edits = annotator.annotate(annotator.parse(source), annotator.parse(corrected))
    return tuple(Edit(edit.o_start, edit.o_end, (edit.c_str,), edit.type) for edit in edits)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch, spacy_model):
    monkeypatch.setenv("GEC_EB_CACHE", str(tmp_path))
    return tmp_path


def test_edits_are_the_packages_own(spacy_model):
    rng = random.Random(0)
    pairs = [(source, scrambled(source, rng)) for source in SENTENCES * 40] + [("", "Hi"), ("Hi", "")]
    split = [(tuple(source.split()), tuple(output.split())) for source, output in pairs]
    ours = errant_edits.extract_edits([split])
    assert [ours[pair] for pair in split] == [package_edits(*pair) for pair in pairs]


@pytest.mark.parametrize("beta", [0.5, 1.0])
def test_counts_by_type_are_those_of_errant_compare(beta, spacy_model, tmp_path, monkeypatch, capsys):
    from errant.commands import compare_m2

    rng = random.Random(1)
    outputs, gold, proposed = [], [], []
    for source in SENTENCES * 8:
        outputs.append(scrambled(source, rng))
        edits = package_edits(source, outputs[-1])
        pool = [*edits, *package_edits(source, scrambled(source, rng)), Edit(0, 1, ("x",), "UNK")]
        by_annotator = {name: tuple(rng.choices(pool, k=rng.randint(0, 3))) for name in (2, 0, 1)}
        gold.append(Example(source, (source,), by_annotator))
        proposed.append(Example(source, (source,), {0: edits}))
    (tmp_path / "ref").write_text(format_m2(gold))
    (tmp_path / "hyp").write_text(format_m2(proposed))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", f"errant_compare -hyp hyp -ref ref -cat 3 -b {beta}".split())
    compare_m2.main()
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    official = {line[0]: list(map(float, line[1:])) for line in lines if len(line) == 7 and ":" in line[0]}
    official["all"] = list(map(float, lines[-3]))
    result = score("errant", outputs, gold, beta=beta)
    ours = {**result.by_type(), "all": result.summary()}
    assert len(official) > 5
    assert {kind: [round(value, 4) for value in row.values()] for kind, row in ours.items()} == official


def test_human_spans_against_extracted_ones(gold_of, spacy_model):
    gold = gold_of("He have eat lunch .", (1, 3, "has eaten"))
    human = score("errant", ["He has eaten lunch ."], gold)
    extracted = score("errant", ["He has eaten lunch ."], gold, reference_mode="extracted")
    assert (human.statistics, extracted.statistics) == ((((0, 2, 1),),), (((2, 0, 0),),))
    assert "refs=annotated" in str(human.signature) and "refs=extracted" in str(extracted.signature)


def test_a_duplicated_gold_edit_counts_twice(gold_of, spacy_model):
    gold = gold_of("It is good .", (2, 2, "very"), (2, 2, "very"))
    assert score("errant", ["It is very good ."], gold).statistics == (((2, 0, 0),),)


def test_a_missing_model_stops_even_a_score_that_needs_no_parse(monkeypatch):
    monkeypatch.setattr(alignment, "has_spacy_model", lambda: False)
    with pytest.raises(GecError, match="spacy download en_core_web_sm"):
        score("errant", [PAIR.source], [PAIR])


def test_edits_are_cached_under_the_versions_that_made_them(empty_cache, monkeypatch):
    first = score("errant", [PAIR.target], [PAIR])
    monkeypatch.setattr(errant_edits, "load_annotator", lambda: 1 / 0)
    assert score("errant", [PAIR.target], [PAIR]) == first
    monkeypatch.setattr(errant_edits, "version", lambda name: "99")
    with pytest.raises(ZeroDivisionError):
        score("errant", [PAIR.target], [PAIR])


def test_a_damaged_cache_costs_only_a_warning(empty_cache):
    (empty_cache / errant_edits.CACHE_FILE).write_text("not a database" * 100)
    with pytest.warns(GecWarning, match="could not be cached"):
        assert score("errant", [PAIR.target], [PAIR]).value == 1
