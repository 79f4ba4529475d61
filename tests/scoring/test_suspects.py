"""Outputs and gold files with the faults that other tools leave. Those in tests/cases are model-written."""

import json
import warnings
from pathlib import Path

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.scoring import score, time_limit
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.m2_format import read_m2
from gec_eb_lib.text.reading import read_lines

CASES = Path(__file__).parents[1] / "cases" / "scoring"


@pytest.fixture
def scored(capsys):
    def scored(folder, *options, hyp="hyp.txt", metric="m2", gold=("--gold", "gold.m2")):
        files = [
            word if word.startswith("--") else str(CASES / folder / word) for word in ("--hyp", hyp, *gold)
        ]
        code = main(["score", "--metric", metric, "--json", *files, *options])
        out, err = capsys.readouterr()
        return None if code else tuple(json.loads(out)[key] for key in ("tp", "fp", "fn")), err

    return scored


@pytest.mark.parametrize(("metric", "official"), [("m2", (2, 0, 0)), ("errant", (2, 0, 1))])
def test_a_span_past_the_end_counts_as_it_does_officially(scored, metric, official):
    counts, said = scored("span-past-end", metric=metric)
    assert counts == official and "gold.m2, line 3: the span 4 61" in said


def test_cherrant_s_target_lines_are_skipped(scored):
    assert scored("cherrant-t-lines") == ((1, 0, 0), "")


@pytest.mark.parametrize(
    ("folder", "hyp", "cause"),
    [
        ("fairseq-prefix", "hyp.txt", "prefix of fairseq-generate, such as 'H-0' on line 1"),
        ("model-symbols", "hyp.txt", "subword marks, such as '@@'"),
        ("partial-shift", "hyp.txt", "from line 16 on"),
        ("unsegmented-text", "joined.txt", "no word segmentation"),
    ],
)
def test_a_warning_names_the_cause_and_a_clean_file_has_none(scored, folder, hyp, cause):
    (counts, said), (clean_counts, clean_said) = scored(folder, hyp=hyp), scored(folder, hyp="clean.txt")
    assert cause in said and said.count("warning") == 1 and counts[1] > 0
    assert clean_said == "" and clean_counts[1] == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda line: "-0.1375\t" + line, "a column of scores"),
        (lambda line: "▁" + line.replace(" ", " ▁"), "subword marks"),
        (lambda line: f"<pad> {line}", "special tokens, such as '<pad>'"),
        (lambda line: f"{line}</s>", "special tokens, such as '</s>'"),
        (lambda line: f"&apos; {line}", "escaped characters"),
        (lambda line: f"Corrected sentence: {line}", "the prefix 'Corrected sentence:'"),
        (str.lower, "all in lower case"),
    ],
)
def test_other_left_overs(spoil, cause):
    lines = read_lines(CASES / "model-symbols/clean.txt")
    with pytest.warns(GecWarning, match=cause):
        score("m2", list(map(spoil, lines)), read_m2(CASES / "model-symbols/gold.m2"))


def test_an_extra_line_is_named():
    lines = read_lines(CASES / "partial-shift/clean.txt")
    with pytest.warns(GecWarning, match="from line 11 on, .* one too many"):
        score("m2", [*lines[:11], *lines[10:19]], read_m2(CASES / "partial-shift/gold.m2"))


def test_text_without_spaces_is_scored_by_character(scored):
    parallel = ("--source", "src.txt", "--refs", "ref.txt")
    counts, said = scored("unsegmented-text", gold=parallel)
    assert counts is None and "src.txt, line 1: the text has no word segmentation" in said
    assert scored("unsegmented-text", "--tokenisation", "char", gold=parallel) == ((3, 0, 3), "")
    # Spans of words become spans of characters.
    by_word = scored("unsegmented-text", hyp="clean.txt")
    assert scored("unsegmented-text", "--tokenisation", "char", hyp="joined.txt") == by_word


def test_decomposed_accents_are_no_edit(scored):
    assert scored("nfd") == scored("nfd", hyp="clean.txt") == ((2, 0, 1), "")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        gold = [Example("the cafe\u0301", ("the caf\u00e9",))]
        assert score("m2", ["the cafe\u0301"], gold).statistics == (((0, 0, 0),),)


@pytest.mark.filterwarnings("ignore::gec_eb_lib.errors.GecWarning")
@pytest.mark.parametrize("metric", ["m2", "errant"])
def test_a_sentence_that_takes_too_long_is_refused_by_number(metric, monkeypatch, gold_of):
    gold = gold_of("Fine .") + gold_of(" ".join(f"w{n}" for n in range(80)))
    monkeypatch.setattr(time_limit, "SECONDS_A_SENTENCE", -1)
    with pytest.raises(GecError, match="sentence 2: it has too little in common with its source"):
        score(metric, ["Fine .", "so we wait " * 40], gold)
