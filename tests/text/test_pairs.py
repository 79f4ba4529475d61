import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.pairs import read_parallel
from gec_eb_lib.text.tables import read_table

pytestmark = pytest.mark.filterwarnings("error::gec_eb_lib.errors.GecWarning")

PAIRS = [("He go , too .", "He goes , too ."), ("I like it", "I like it .")]
TSV = "".join(f"{source}\t{target}\n" for source, target in PAIRS)


def rows(folder, kind, text):
    (folder / f"pairs.{kind}").write_text(text, encoding="utf-8", newline="")
    table = read_table(folder / f"pairs.{kind}", kind.replace("json", "jsonl"))
    return [(example.source, *example.references) for example in table.examples]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("tsv", "Source\tTarget\n" + TSV + "\t\n\n"),
        ("tsv", "My corpus\n\nOriginal sentence\tCorrected sentence\n" + TSV),
        ("tsv", "".join(f"src\ttgt\n{line}\n" for line in TSV.splitlines())),
        ("tsv", "id\tref_1\tsrc\tnote\n1\tHe goes , too .\tHe go , too .\tverb\n2\tI like it .\tI like it"),
        ("tsv", '"He go , too ."\t"He goes , too ."\n"I like it"\t"I like it ."'),
        ("csv", TSV.replace("\t", ";")),
        ("csv", "sep=;\nsource;target\n" + TSV.replace("\t", ";")),
        ("csv", ',input,output\n0,"He go ,\ntoo .", "He goes , too ." \n1,I like it,I like it .\n,,\n'),
        ("json", "\n".join(json.dumps({"src": source, "refs": [target, None]}) for source, target in PAIRS)),
        ("json", json.dumps([{"Target": target, "Source": source} for source, target in PAIRS], indent=2)),
    ],
)
def test_tables_as_people_save_them(tmp_path, kind, text):
    assert rows(tmp_path, kind, text) == PAIRS


def test_quotes_in_a_tsv_swallow_nothing(tmp_path):
    expected = [('"Go home', "Go home."), ('"Yes."', '"Yes!"'), ('he say"', 'he said"', "he says")]
    assert rows(tmp_path, "tsv", "\n".join(map("\t".join, expected))) == expected
    assert rows(tmp_path, "tsv", '"Yes."\t"Yes!"') == [expected[1]]


def test_a_tsv_that_a_spreadsheet_quoted(tmp_path):
    assert rows(tmp_path, "tsv", '"He say ""no"""\tHe refused') == [('He say "no"', "He refused")]


sentences = st.lists(st.sampled_from(["a", "señor", ",", ";", '"', "'s", "x\u2028y", "5\xa0€"]), max_size=5)
tables = st.lists(
    sentences.map(lambda w: (" ".join([*w, "it go ."]), " ".join([*w, "it goes ."]))), min_size=1
)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(tables, st.sampled_from(",;\t"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_any_pairs_come_back_from_each_format(tmp_path_factory, pairs, delimiter, quoting):
    folder = tmp_path_factory.getbasetemp()
    sheet = io.StringIO()
    csv.writer(sheet, delimiter=delimiter, quoting=quoting).writerows([("source", "target"), *pairs])
    records = (
        json.dumps({"source": source, "target": target}, ensure_ascii=False) for source, target in pairs
    )
    assert rows(folder, "csv", sheet.getvalue()) == pairs
    assert rows(folder, "tsv", "\n".join(map("\t".join, pairs))) == pairs
    assert rows(folder, "json", "\n".join(records)) == pairs


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("tsv", "a b,c d\ne f,g h\n", "line 1: expected a source, a tab and a reference"),
        ("tsv", "a b\tc d\ne f\tg h\ni j\tk l\nm n\to p\n", "no two columns hold sentences that resemble"),
        ("tsv", "fout\tgoed\n" + TSV, "does not say which"),
        ("tsv", TSV * 2 + "1.\tHe go\t1.\tHe goes\n", "line 5: 4 cells, but the table has 2"),
        ("csv", "source,target\nYes , sir,Yes sir\n", "line 2: 3 cells, but the table has 2"),
        ("csv", 'source,target\na b,c d\n"Go home,Go\ne f,g h\n', "line 3: not valid CSV"),
        ("json", '{"source": "a", "target": "b"}\n{"source": "a",', "line 2: expected one JSON object"),
        ("json", '{"question": "a", "answer": "b"}', "(?s)line 1: .*column 1, .question"),
        ("json", '{"source": "a", "target": "b"}\n{"source": 7, "target": "b"}', "must be a string"),
        ("json", '{"source": "a", "target": "b"}\n{"source": "a", "target": " "}', "the reference is empty"),
        ("json", '[["a", "b"]]', "record 1: expected a JSON object"),
    ],
)
def test_ambiguous_tables_name_the_cause(tmp_path, kind, text, cause):
    with pytest.raises(GecError, match=cause):
        rows(tmp_path, kind, text)


@pytest.mark.parametrize(
    ("opening", "message", "n_pairs"),
    [
        ("My corpus\n", "line 1: .* left out 1", 2),
        ("made on\tMonday\nsource\ttarget\n", "line 2: took this for the header", 2),
    ],
)
def test_no_line_is_guessed_at_silently(tmp_path, opening, message, n_pairs):
    with pytest.warns(GecWarning, match=message):
        assert len(rows(tmp_path, "tsv", opening + TSV)) == n_pairs


def test_a_column_names_the_document(tmp_path):
    (tmp_path / "pairs.tsv").write_text("essay_id\tsource\ttarget\n7\ta b\ta c\n")
    assert list(read_table(tmp_path / "pairs.tsv", "tsv").examples) == [
        Example("a b", ("a c",), document="7")
    ]


def test_a_blank_reference_is_a_missing_one(tmp_path):
    for name, text in {"src": "a  b \n\nc\n", "ref0": "a\n\n\n", "ref1": "b\n\nd\n"}.items():
        (tmp_path / name).write_text(text)
    examples = read_parallel(tmp_path / "src", [tmp_path / "ref0", tmp_path / "ref1"])
    assert examples == [Example("a b", ("a", "b")), Example("", ("",)), Example("c", ("d",))]
    with pytest.raises(GecError, match="line 3: it has no reference"):
        read_parallel(tmp_path / "src", [tmp_path / "ref0"])
