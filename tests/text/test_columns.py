"""Tables as people keep them. The files in tests/cases are invented and model-written."""

import csv
import unicodedata
from pathlib import Path

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.corpora.catalogue import CorpusSpec
from gec_eb_lib.corpora.loading import corpus_digest, load_corpus
from gec_eb_lib.corpora.overlap import seen_in
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.profiles import make_profile
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.m2_format import read_m2
from gec_eb_lib.text.pairs import read_parallel
from gec_eb_lib.text.reading import read_lines

pytestmark = pytest.mark.filterwarnings("error::gec_eb_lib.errors.GecWarning")

CASES = Path(__file__).parents[1] / "cases"
PAIRS = [
    ("He go to school.", "He goes to school."),
    ("She have two cat.", "She has two cats."),
    ("It rain a lot.", "It rains a lot."),
]


def spec(name, **keys):
    return CorpusSpec("mine", (str(CASES / "tables" / name),), **keys)


def pairs(name, **keys):
    return [(example.source, *example.references) for example in load_corpus(spec(name, **keys))]


def sheet(folder, header, rows):
    with (folder / "pairs.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header.split(","), *rows] if header else rows)
    return folder / "pairs.csv"


@pytest.mark.parametrize(
    "name",
    ["refno.csv", "flag.csv", "provenance.csv", "provenance.jsonl", "output.csv", "ids.csv", "ids_header.csv"]
    + ["level_header.csv", "reversed_words.csv", "nulldoc.jsonl"],
)
def test_the_contents_find_the_sentences(name):
    assert pairs(name) == PAIRS


@pytest.mark.parametrize(
    ("name", "who"), [("source-is-citation.csv", "The"), ("reference-is-code.csv", "That")]
)
def test_a_known_name_over_citations_or_codes_is_passed_over(name, who):
    found = pairs(name)
    assert len(found) == 40
    assert found[0] == (f"{who} baker open the shop early.", f"{who} baker opens the shop early.")


@pytest.mark.parametrize(
    "header",
    ["After correction,Before correction", "Correct sentence,Incorrect sentence", "targetText,sourceText"]
    + ["Korrektur,source", "Corrected,Schülersatz", "fixed,draft", "refs,src"],
)
def test_a_header_that_gives_the_direction(tmp_path, header):
    assert pairs(sheet(tmp_path, header, [pair[::-1] for pair in PAIRS])) == PAIRS


@pytest.mark.parametrize(
    "header",
    ["Text 1,Text 2", "Phrase correcte,Phrase incorrecte", "Original,Perturbed", "Answer,Sentence to correct"]
    + ["source,prediction", "What did the teacher make of it?,Which words were handed in?", "修改句,原句"],
)
def test_a_header_that_leaves_the_direction_open_is_never_guessed_at(tmp_path, header):
    path = sheet(tmp_path, header, [pair[::-1] for pair in PAIRS])
    with pytest.raises(
        GecError, match="(?s)pairs.csv: .*column 2, .*: He go to school.*source = .*target = "
    ):
        pairs(path)
    target, source = header.split(",")
    assert pairs(path, source=source, target=(target,)) == pairs(path, source="2", target=("1",)) == PAIRS


def test_the_keys_of_a_profile_name_the_columns_and_change_the_digest():
    with pytest.raises(GecError, match='column 1, "Korrigierter Satz"'):
        pairs("german.csv")
    data = {"train": str(CASES / "tables/german.csv"), "source": "fehlerhafter satz", "target": 1}
    named = make_profile(extends="demo", data=data).spec("own-train")
    assert load_corpus(named)[0] == Example("He go to school .", ("He goes to school .",))
    assert corpus_digest(spec("german.csv", source="1", target=("2",))) != corpus_digest(
        spec("german.csv", source="2", target=("1",))
    )
    with pytest.raises(GecError, match="it has no column 'Satz'"):
        pairs("german.csv", source="Satz", target=("1",))


def test_known_names_over_unrelated_sentences_are_refused(tmp_path):
    comments = ["The verb needs an ending.", "Mind the plural!", "Present simple, third person."]
    rows = [(source, comment) for (source, _), comment in zip(PAIRS, comments, strict=True)]
    with pytest.raises(GecError, match="no two columns hold sentences that resemble each other"):
        pairs(sheet(tmp_path, "sentence,correction", rows))


def test_single_words_and_text_without_spaces_are_pairs_too(tmp_path):
    for rows in (
        [("recieve", "receive"), ("wich", "which"), ("becuase", "because")],
        [
            ("我带了一个伞。", "我带了一把伞。"),
            ("她睡的很早。", "她睡得很早。"),
            ("他看见两个鸟。", "他看见两只鸟。"),
        ],
    ):
        assert pairs(sheet(tmp_path, "", [(number, "B1", *row) for number, row in enumerate(rows)])) == rows


def test_a_tsv_that_a_spreadsheet_quoted_has_whole_cells():
    assert pairs("multiline.tsv")[:2] == [
        ("Dear Tom, He go home.", "Dear Tom, He goes home."),
        ("It rain.", "It rains."),
    ]
    assert pairs("tab_inside_quoted.tsv") == [("He go home.", "He goes home."), ("It rain.", "It rains.")]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tab_inside.tsv", "line 2: 4 cells"),
        ("numbers.xlsx", "line 2: the sheet holds a cell as a date"),
        ("cp1251.csv", "line 2: this is not valid UTF-8; it is not cp1252 either"),
        ("one_bad_byte.csv", "line 3: this is not valid UTF-8"),
    ],
)
def test_what_cannot_be_read_right_names_its_line(name, message):
    with pytest.raises(GecError, match=f"{name}, {message}"):
        pairs(name)


def test_a_merged_cell_names_all_its_rows_and_a_blank_one_none(tmp_path):
    assert [example.document for example in load_corpus(spec("merged_docs.xlsx"))] == ["E1", "E1", "E2", "E2"]
    blank = sheet(tmp_path, "essay,source,target", [(" ", *pair) for pair in PAIRS])
    for name in ("nulldoc.jsonl", blank):
        assert [example.document for example in load_corpus(spec(name))] == [None] * 3


def test_the_language_chooses_the_code_page():
    keys = {"extends": "smoke", "language": "uk", "data": {"train": str(CASES / "tables/cp1251.csv")}}
    with pytest.warns(GecWarning, match="read as cp1251"):
        assert load_corpus(make_profile(**keys).spec("own-train"))[0].source.startswith("Я іду")


def test_utf8_is_never_read_as_a_code_page(tmp_path):
    line = "We paid 15€/person for the Escape™ bouquet"
    (tmp_path / "short.txt").write_text(line, encoding="utf-8")
    assert read_lines(tmp_path / "short.txt") == [line]
    (tmp_path / "long.txt").write_bytes(b"It is plain.\n" * 5000 + "don’t café\n".encode() + b"\xa35\n")
    with pytest.raises(GecError, match="line 5002: this is not valid UTF-8"):
        read_lines(tmp_path / "long.txt")


def test_decomposed_accents_are_the_same_text():
    (example,) = load_corpus(spec("nfd.csv"))
    assert example.source == example.target == unicodedata.normalize("NFC", "Її край мій.")
    decomposed = Example(unicodedata.normalize("NFD", example.source), ())
    assert seen_in([example], [decomposed], short_too=True) == [0]


def test_a_cell_may_be_as_long_as_a_line(tmp_path):
    assert pairs(sheet(tmp_path, "source,target,note", [(*PAIRS[0], "x" * 200_000)])) == PAIRS[:1]


def test_public_readers_take_a_string():
    folder = CASES / "scoring/unsegmented-text"
    assert len(read_m2(f"{folder}/gold.m2")) == len(read_lines(f"{folder}/clean.txt")) == 4
    assert len(read_parallel(f"{folder}/src.txt", [f"{folder}/ref.txt"])) == 3


def test_data_check_shows_the_columns_and_two_pairs(tmp_path, capsys):
    rows = [(n, f"She like bus {n}.", f"She likes bus {n}.") for n in range(200)]
    sheet(tmp_path, "Ref,Sentence,Correction", rows)
    (tmp_path / "mine.toml").write_text('extends = "demo"\n[data]\ntrain = "pairs.csv"')
    assert main(["data", "check", "--profile", str(tmp_path / "mine.toml")]) == 0
    shown = capsys.readouterr().out
    assert 'source: column 2, "Sentence"; target: column 3, "Correction"' in shown
    assert "source: She like bus 1.\n  target: She likes bus 1." in shown and "bus 2." not in shown
