"""Whatever the model writes, the writer's numbers, markup and line breaks stay."""

import re
import textwrap
from itertools import count, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.correcting import Corrector
from gec_eb_lib.correcting.blocks import classified
from gec_eb_lib.correcting.wrapping import paragraphs
from gec_eb_lib.errors import GecWarning

CASES = Path(__file__).parents[1] / "cases" / "correcting"
MISTAKES = {"go": "goes", "is": "was", "improves": "raises", "follow": "obey", "line": "row"}
MISTAKES |= {"very": "", "rain": "rain , sadly", "year": "whole year"}


def careless(sentence):
    """As a small model: it mends words, garbles numbers and symbols, and completes what stops short."""
    sentence = re.sub(r"(\d)\.(\d)", r"\1,\2", re.sub(r"^\d \. |[*#`$\\|]", "", sentence)).replace(
        "Xyz", "XYZ"
    )
    sentence = " ".join(MISTAKES.get(word, word) for word in sentence.split())
    return (
        sentence[:1].upper() + sentence[1:] + ("" if re.search('[.!?]( ")?$', sentence) else " technology .")
    )


@pytest.fixture(scope="module")
def by(taught):
    corrector = Corrector(taught)
    corrector._can_spell = lambda word: True

    def by(model):
        corrector._decoded = lambda sources: list(map(model, sources))
        return corrector

    return by


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("code.txt", {}),
        ("doc.md", {"improves": "raises", "quoted line": "quoted row"}),
        ("doc.tex", {"follow": "obey", " is ": " was "}),
    ],
)
def test_markup_stays_and_the_prose_between_is_corrected(by, name, changes):
    expected = text = (CASES / name).read_text(encoding="utf-8")
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert by(careless).correct(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "He [go] up by 54.9% and -3.5, to $1,200.50 at 10:30.",
        "12. He [go] home.",
        "\tHe [go] home, as essays are indented.",
        "He **[go]** to <b>`a  b`</b> and ![x](a.png) &amp; _so_ on.",
        "He \\emph{[go]} in Fig.~\\ref{a:b}\\footnote{It is {so}.} with $x is$. % it is a note",
        "\\begin{itemize}\n\\item He [go] home.\n\\end{itemize}\n\\[\nx is\n\\]",
        "---\ntitle: it is\n---\n> - He [go] home.\n\n    x is y\n\n~~~\nIt is so.\n~~~\nHe [go] home.",
        "He [go] to my_file.txt, /usr/bin/is or --is-so.",
        "It cost $5 and he [go] for $6.",
        "He [go] to the cafe\u0301.",
    ],
)
def test_only_the_word_in_brackets_changes(by, text):
    assert by(careless).correct(text.replace("[go]", "go")) == text.replace("[go]", "goes")


@pytest.mark.parametrize(
    ("text", "output", "expected"),
    [
        (
            "alot of student can't afford it",
            "a lot of students n't afford it",
            "a lot of student can't afford it",
        ),
        ("They can't go.", "They ca go .", "They can't go."),
        ("He don't go.", "He does n't go .", "He doesn't go."),
        ("He have two cats.", "He has 2 cats .", "He has two cats."),
        ("It rose 54.9 percents.", "It rose 54,9 percent .", "It rose 54.9 percent."),
        ("We left in 2019.", "In 2019 we left .", None),
        ("Use a `list` here.", "Use an Xyz here .", "Use a `list` here."),
        ("It is **very** good.", "It is good .", "It is **very** good."),
        ("It is *good* but long.", "It is a good , but long .", "It is a *good*, but long."),
        ("- first item", "First item from the first item .", "- first item"),
        ("he go home", "He goes home .", "He goes home."),
    ],
)
def test_harmful_edits_are_not_made(by, text, output, expected):
    corrected = by(lambda _: output).correct(text)
    assert corrected == expected if expected else corrected.count("2019") == 1


PARAGRAPH = " ".join((CASES / "wrapped.txt").read_text().split()) + (
    " They go to Mr. Smith in the rain with a very **very old** map of `the town`, and it is very late."
)


@pytest.mark.parametrize("margin", ["", "> ", "  "])
@pytest.mark.parametrize("width", range(24, 121, 3))
def test_a_wrapped_paragraph_gets_the_words_of_the_unwrapped_one(by, width, margin):
    lines = textwrap.wrap(PARAGRAPH, width)
    corrected = by(careless).correct("".join(f"{margin}{line}\r\n" for line in lines)).split("\r\n")
    assert len(corrected) == len(lines) + 1 and all(line.startswith(margin) for line in corrected[:-1])
    words = " ".join(line.removeprefix(margin) for line in corrected).split()
    assert words == by(careless).correct(PARAGRAPH).split() != PARAGRAPH.split()


def test_the_writer_s_breaks_stay_where_they_are(by):
    text = (CASES / "wrapped.txt").read_text()
    assert by(careless).correct(text) == text.replace("the\nyear", "the whole\nyear")


@pytest.mark.parametrize(
    "text",
    [
        "he go to school every day by the old bus\nshe have two cat and one dog in her house\nit rain a lot",
        "He go to school every day by the old bus\nShe have two cat "
        "and one dog in her house.\nIt rain a lot.",
        "he go to school every day by the old bus\nshe have two cat and one dog in her house.",
        "Dear Tom,\nthank you for the letter that you sent me last week.\nBest wishes\nAnna",
        "My holiday\nLast summer we went to the sea, and it was the best trip of all.",
    ],
)
def test_files_of_one_sentence_a_line_are_not_joined(text):
    assert {len(paragraph) for paragraph in paragraphs(classified(text.split("\n")))} == {1}


PIECES = [
    "go",
    "very",
    "rain",
    "He",
    "7.5",
    "**",
    "`",
    "$",
    "\\emph{",
    "}",
    "[",
    "](a)",
    ".",
    ",",
    "\n",
    "\n- ",
]


@pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")
@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from(["", " "])), max_size=25))
def test_no_text_loses_a_line_a_number_or_a_mark(by, pieces):
    text = "".join(piece + gap for piece, gap in pieces)
    kept = re.compile(r"[\d*`$\\{}\[\]\n]|(?<=\d)[.,](?=\d)")
    assert kept.findall(by(careless).correct(text)) == kept.findall(text)
    assert by(lambda sentence: sentence).correct(text) == text


def test_an_edit_of_a_wrapped_line_is_counted_in_that_line(by):
    first, second = by(careless).corrections(
        ["> They saw that every morning at eight he would", "> go home."]
    )
    assert (first.changes, second.text) == ((), "> goes home.")
    assert [(c.start, c.end, c.replacement) for c in second.changes] == [(2, 4, "goes")]


def test_a_fence_that_never_closes_is_named(by):
    with pytest.warns(GecWarning, match="line 2 opens a block"):
        assert by(careless).correct("He go.\n```\nHe go.") == "He goes.\n```\nHe go."


def test_lines_come_out_in_order_long_before_the_input_ends(by):
    numbers = count()
    endless = (f"He go to room {number}." for number in numbers)
    corrected = [line.text for line in islice(by(careless).stream(endless), 3000)]
    assert corrected == [f"He goes to room {number}." for number in range(3000)] and next(numbers) < 5000
