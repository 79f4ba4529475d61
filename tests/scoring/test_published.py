"""Published systems' outputs, against what the official scorers answered for them."""

import csv

import pytest

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.scoring import score
from gec_eb_lib.text.m2_format import read_m2
from gec_eb_lib.text.pairs import read_parallel
from gec_eb_lib.text.reading import read_lines

TEAMS = ("AMU", "CAMB", "CUUI", "IITB", "INPUT", "IPN", "PKU", "POST", "UFC")
RECENT = ("ens_m7", "GECToR-2024", "T5-11B")

# None of these files may draw a warning, except for POST's blank line.
pytestmark = pytest.mark.filterwarnings("error::gec_eb_lib.errors.GecWarning", "ignore:blank outputs. 1 of")


def table(path):
    return list(csv.DictReader(read_lines(path), delimiter="\t"))


@pytest.fixture(scope="module")
def expected(published):
    return {row["file"]: row for row in table(published / "expected.tsv")}


@pytest.fixture(scope="module")
def conll(corpora_dir):
    return read_m2(corpora_dir / "conll14st-test-data/noalt/official-2014.combined.m2")


def assert_as_listed(result, row):
    assert result.metric == row["metric"]
    listed = [float(row[name]) for name in ("tp", "fp", "fn", "precision", "recall", "score")]
    assert [round(value, 4) for value in result.summary().values()] == listed


def test_no_listed_file_is_left_out(published, expected):
    on_conll = [f"conll14.{name}" for name in TEAMS + RECENT]
    covered = [*on_conll, *(f"bea-dev.{name}" for name in RECENT), "jfleg.bert-gec"]
    assert set(expected) == {f"{name}.txt" for name in covered}
    assert {path.stem for path in (published / "m2-per-sentence").iterdir()} == set(on_conll)


@pytest.mark.parametrize("system", TEAMS + RECENT)
def test_m2_in_total_and_on_every_sentence(system, published, expected, conll):
    result = score("m2", read_lines(published / f"outputs/conll14.{system}.txt"), conll)
    assert_as_listed(result, expected[f"conll14.{system}.txt"])
    ours = []
    for example, rows, index in zip(conll, result.statistics, result.chosen, strict=True):
        tp, fp, fn = rows[index]
        ours.append([sorted(example.edits)[index], tp, tp + fp, tp + fn])
    official = table(published / f"m2-per-sentence/conll14.{system}.tsv")
    assert ours == [list(map(int, row.values())) for row in official]


def test_m2_on_the_output_that_stalls_the_official_scorer(published, conll):
    summary = score("m2", read_lines(published / "outputs/conll14.mlconv.txt"), conll).summary()
    assert [round(summary[name], 4) for name in ("precision", "recall", "f")] == [0.6549, 0.3314, 0.5479]


@pytest.mark.parametrize(
    "system", [RECENT[0], *(pytest.param(name, marks=pytest.mark.slow) for name in RECENT[1:])]
)
def test_errant(system, published, expected, corpora_dir, spacy_model):
    gold = read_m2(corpora_dir / "wi+locness/m2/ABCN.dev.gold.bea19.m2")
    result = score("errant", read_lines(published / f"outputs/bea-dev.{system}.txt"), gold)
    assert_as_listed(result, expected[f"bea-dev.{system}.txt"])


def test_gleu(published, expected, corpora_dir):
    folder = corpora_dir / "jfleg/test"
    gold = read_parallel(folder / "test.src", [folder / f"test.ref{n}" for n in range(4)])
    result = score("gleu", read_lines(published / "outputs/jfleg.bert-gec.txt"), gold)
    assert f"{result.value:.6f}" == expected["jfleg.bert-gec.txt"]["score"]
    assert f"{score('gleu', [example.source for example in gold], gold).value:.6f}" == "0.405430"


def test_another_test_sets_outputs_are_noticed(published, conll):
    outputs = read_lines(published / "outputs/bea-dev.T5-11B.txt")
    with pytest.warns(GecWarning, match="another test set"):
        score("m2", outputs[:60], conll[:60])
