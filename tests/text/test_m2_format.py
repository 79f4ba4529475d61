import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text.edits import apply_edits
from gec_eb_lib.text.examples import Edit, Example
from gec_eb_lib.text.m2_format import format_m2, read_m2


def annotation(span, correction, annotator=0, kind="X"):
    return f"A {span}|||{kind}|||{correction}|||REQUIRED|||-NONE-|||{annotator}"


def parsed(folder, *lines):
    (folder / "gold.m2").write_text("\n".join(lines), encoding="utf-8")
    return read_m2(folder / "gold.m2")


def test_annotators_and_edits_stay_in_file_order(tmp_path):
    (example,) = parsed(
        tmp_path,
        "S She go to home .",
        annotation("2 3", "-NONE-", 2),
        annotation("1 2", "goes||went", 2),
        annotation("-1 -1", "-NONE-", 1, "noop"),
        annotation("3 4", "house", 0, "UNK"),
        annotation("0 2", "", 0, "Um"),
    )
    assert list(example.edits.items()) == [
        (2, (Edit(2, 3, ("",), "X"), Edit(1, 2, ("goes", "went"), "X"))),
        (1, ()),
        (0, (Edit(3, 4, ("house",), "UNK"), Edit(0, 2, ("",), "Um"))),
    ]
    assert example.references == ("She go to home .", "She go to home .", "She goes home .")


def test_blocks_need_no_edits_and_no_blank_line(tmp_path):
    assert parsed(tmp_path, "S Fine .", "S") == [
        Example("Fine .", ("Fine .",), {0: ()}),
        Example("", ("",), {0: ()}),
    ]


def test_a_duplicated_edit_is_kept(tmp_path):
    (example,) = parsed(tmp_path, "S so good", annotation("1 1", "very"), annotation("1 1", "very"))
    assert len(example.edits[0]) == 2


def test_unusual_spaces_shift_no_offsets(tmp_path):
    (example,) = parsed(tmp_path, "S 5\xa0€ a\u2028b c\x0cd are", annotation("3 4", "is"))
    assert example.target == "5\xa0€ a\u2028b c\x0cd is"


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([(1, 2, "x"), (1, 1, "y")], "a y x c"),
        ([(3, 3, "x"), (3, 3, "y")], "a b c x y"),
        ([(0, 1, "x"), (0, 2, "y"), (1, 1, "z")], "y c"),
        ([(0, 2, "x"), (1, 3, "y")], "x c"),
        ([(0, 3, "")], ""),
    ],
)
def test_edits_that_touch_or_overlap(edits, expected):
    assert apply_edits("a b c", [Edit(start, end, (text,)) for start, end, text in edits]) == expected


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["She go home ."], 'line 1: .* starts with "S "'),
        ([annotation("0 1", "x")], "line 1"),
        (["S a b", "A 0 1|||X|||cut off"], "line 2: expected A start end"),
        ([""], "no sentences"),
    ],
)
def test_faults_name_their_line(tmp_path, lines, cause):
    with pytest.raises(GecError, match=cause):
        parsed(tmp_path, *lines)


@st.composite
def blocks(draw):
    words = draw(st.lists(st.sampled_from(["a", "S", "A", "|", "ñ", "5\xa0€"]), max_size=6))
    spans = st.lists(st.integers(0, len(words)), min_size=2, max_size=2).map(sorted)
    corrections = st.sampled_from([("",), ("x",), ("|",), ("x y", ""), ("", "z")])
    edits = st.builds(lambda span, texts: Edit(*span, texts, "R:X"), spans, corrections)
    annotators = st.dictionaries(st.integers(0, 3), st.lists(edits, max_size=3).map(tuple), min_size=1)
    return Example(" ".join(words), (), draw(annotators))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(blocks(), min_size=1, max_size=3))
def test_what_is_written_is_read_back(tmp_path_factory, examples):
    again = parsed(tmp_path_factory.getbasetemp(), format_m2(examples))
    assert [(e.source, list(e.edits.items())) for e in again] == [
        (e.source, list(e.edits.items())) for e in examples
    ]


@pytest.mark.parametrize("span", ["1 3", "2 1"])
def test_a_span_that_does_not_fit_is_named_and_changes_no_reference(tmp_path, span):
    (tmp_path / "gold.m2").write_text(f"S a b\nA {span}|||R|||c|||REQUIRED|||-NONE-|||0\n")
    with pytest.warns(GecWarning, match=f"line 2: the span {span} does not fit a sentence of 2"):
        assert read_m2(tmp_path / "gold.m2")[0].references == ("a b",)
