import subprocess
import sys

import pytest
from bs4 import BeautifulSoup

from gec_eb_lib.errors import GecError
from gec_eb_lib.notebook import views
from gec_eb_lib.runtime.ownership import write_files
from gec_eb_lib.scoring import score
from gec_eb_lib.text.alignment import MISSING, ONE_TO_ONE, SURPLUS, SWAP
from gec_eb_lib.text.examples import Example


def parsed(view):
    return BeautifulSoup(view._repr_html_(), "html.parser")


def grid(view):
    return [[cell.text for cell in row(["th", "td"])] for row in parsed(view)("tr")]


def marks(view):
    """Read from the cues that need no colour."""
    cues = {"line-through": "struck", "underline": "underlined", "bold": "bold"}
    spans = parsed(view).select("td span")
    return [(span.text, name) for span in spans for cue, name in cues.items() if cue in span["style"]]


def test_edits_mark_the_changed_words_alone():
    view = views.edits({"one": ("She go to to school", "She goes to to school ."), "two": ("Hi !", "Hi !")})
    assert grid(view) == [["one", "She go goes to to school ."], ["two", "Hi !"]]
    assert marks(view) == [("go", "struck"), ("goes", "underlined"), (".", "underlined")]


def test_an_alignment_shows_drops_pads_and_kept_errors_under_the_target():
    spans = [[ONE_TO_ONE, MISSING, SWAP, SURPLUS], [MISSING] * 4]
    view = views.alignments(["a d c e", ""], "a b c d", spans)
    assert grid(view)[:2] == [["Target", "a", "b", "c d", ""], ["BS-1", "a", "[pad]", "d c", "e"]]
    assert grid(view)[3] == ["BS-2", *["[pad]"] * 4]
    assert marks(view)[:3] == [("[pad]", "underlined"), ("d c", "bold"), ("e", "struck")]


def test_decoder_inputs_are_shifted_right_under_the_gold_labels():
    labels = ["a", "b", "c", "d", "</s>"]
    view = views.decoder_inputs(labels, {"gold": labels, "BS-1": ["a", "<pad>", "c", "x", "</s>"]}, "<pad>")
    assert grid(view) == [
        ["Label", "a", "b", "c", "d", "</s>"],
        ["gold", "[start]", "a", "b", "c", "d"],
        ["BS-1", "[start]", "a", "[pad]", "c", "x"],
    ]
    assert marks(view) == [("[pad]", "underlined"), ("x", "bold")]


def test_text_stays_text_and_keeps_the_colour_of_the_theme(tmp_path):
    text = "<i>$5&amp;$6</i>"
    for view in (
        views.sentences({text: text}),
        views.edits({text: (text, f"{text} {text}!")}),
        views.alignments([text], f"{text}!", [[ONE_TO_ONE]]),
        views.decoder_inputs([text, "."], {text: [f"{text}!", "."]}, "<pad>"),
        views.skipped("table7", text, tmp_path),
    ):
        page = parsed(view)
        assert text in page.text and not page("i")
        assert "mathjax_ignore" in page.div["class"]
        assert not any(
            rule.startswith("color") for tag in page(style=True) for rule in tag["style"].split(";")
        )


def test_a_skipped_part_takes_its_earlier_files_away(tmp_path):
    write_files({tmp_path / "figure2.png": b"ours"})
    (tmp_path / "figure2.pdf").write_text("the user's")
    assert parsed(views.skipped("figure2", "No DM.", tmp_path)).text == "Skipped. No DM."
    assert [path.name for path in tmp_path.glob("figure2.*")] == ["figure2.pdf"]


def test_scores_are_in_per_cent_under_their_own_measure():
    gold = [Example("He go home and she go out .", ("He goes home and she goes out .",))]
    scores = {
        ("mine", "ce"): score("m2", ["He goes home and she go out ."], gold),
        ("fluent", "dm"): score("gleu", [gold[0].target], gold),
    }
    half, perfect = (row.dropna().to_dict() for _, row in views.score_table(scores).iterrows())
    assert half == {"P": 100, "R": 50, "F0.5": 83.3}
    assert perfect == {"GLEU": 100}


EXAMPLES = [
    Example("No pad here , is it ?", ("No pad here , is there ?",)),
    Example("This longer one have both a drop and a pad .", ("This longer one has both a drop and a pad .",)),
    Example("Go !", ("Go .",)),
    Example("It do n't rain much here .", ("It does n't rain much here .",)),
]
CANDIDATES = [[f"{EXAMPLES[0].target} ?"]] + [[f"{e.target} .", e.target[:-2]] for e in EXAMPLES[1:]]


@pytest.mark.parametrize(("wanted", "index"), [("", 3), (0, 0), ("2", 2), ("longer ONE", 1), ("don't", 3)])
def test_a_sentence_is_picked_by_number_by_words_or_for_its_drop_and_pad(wanted, index):
    assert views.pick_sentence(EXAMPLES, CANDIDATES, wanted) == index


def test_a_sentence_is_picked_even_if_none_has_a_drop_or_a_pad():
    assert views.pick_sentence(EXAMPLES[:2], [[e.target] for e in EXAMPLES[:2]], "") == 0


@pytest.mark.parametrize(("wanted", "cause"), [(4, "0 to 3"), (-1, "0 to 3"), ("snow", "contains 'snow'")])
def test_a_sentence_that_is_not_there_is_refused(wanted, cause):
    with pytest.raises(GecError, match=cause):
        views.pick_sentence(EXAMPLES, CANDIDATES, wanted)


def test_views_need_no_torch():
    code = "import sys, gec_eb_lib.notebook.views; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
