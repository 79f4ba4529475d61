import pytest
import torch
from bs4 import BeautifulSoup

from gec_eb_lib.correcting import Corrector
from gec_eb_lib.notebook.playground import differences, sentence, widgets
from gec_eb_lib.settings import Augmentation
from gec_eb_lib.text.alignment import has_spacy_model
from gec_eb_lib.text.examples import Example
from tests.tiny import native_logits, tiny_model

OPTIONS = Augmentation(alignment="plain", n_candidates=3, mask_pads=False)
EXAMPLES = [Example(text, (text,)) for text in ("He go to shop .", "It rains .", "We <b> saw the the cat .")]
OUTPUTS = {
    "CE": ["He goes to the shop .", "It rains .", "We <b> saw the cat ."],
    "DM": ["He goes to shop .", "It rains .", "We <b> saw the the cat ."],
}


def text_of(pane):
    return " ".join(BeautifulSoup(pane.value, "html.parser").get_text(" ").split())


@pytest.fixture(scope="module")
def correctors(tmp_path_factory):
    folder, models = tmp_path_factory.mktemp("models"), {"Base": tiny_model("t5"), "DM": tiny_model("t5", 1)}
    found = {}
    for label, model in models.items():
        model.save(folder / label)
        found[label] = Corrector(folder / label, beam=2, tokenised=True)
        found[label].models = [model]  # in float32 on any machine
    return found


def test_probabilities_are_each_models_own_under_each_prefix(correctors):
    found = sentence.study(correctors, OPTIONS, "It rain.", "It rains.")
    assert (found.source, list(found.candidates)) == ("It rain .", ["BS-1", "BS-2", "BS-3"])
    for label, corrector in correctors.items():
        model = corrector.models[0]
        source, gold = map(model.vocabulary.encode, ("It rain .", "It rains ."))
        candidate = model.vocabulary.tokenizer.convert_tokens_to_ids(found.fitted["BS-2"])
        assert tuple(candidate) != gold
        for prefix, ids in {"gold": gold, "BS-2": candidate}.items():
            expected = native_logits(model, source, ids).softmax(-1)[range(len(gold)), gold]
            torch.testing.assert_close(torch.tensor(found.probabilities[label, prefix]), expected)


def test_the_sentence_panel_follows_its_controls_and_shows_text_as_text(correctors):
    typed, target, status, above, prefix, below = widgets.sentence_panel(
        correctors, OPTIONS, "It rain", "It rains"
    ).children
    assert "Target It rains" in text_of(above) and "DM after its own output" in text_of(below)
    prefix.value = "BS-3"
    assert "DM after BS-3" in text_of(below)
    typed.value = "<img src=x>"
    assert (target.value, status.value) == ("", "") and "rains" not in target.placeholder
    assert "<img" not in above.value and "&lt;" in above.value
    for value, message in ((" ", "Type a sentence"), ("rain " * 200, "at most 120 subwords")):
        typed.value = value
        assert message in status.value and not above.value


def test_several_sentences_are_studied_one_by_one_and_a_typed_target_stays(correctors):
    def panes(text, wanted):
        panel = widgets.sentence_panel(correctors, OPTIONS, "It rain")
        typed, target, status, _, _, below = panel.children
        target.value, typed.value = wanted, text
        assert target.value == wanted and "A saved view" in panel._repr_mimebundle_()["text/html"]
        return text_of(status) + text_of(below)

    alone = [panes("He go.", "He goes."), panes("It rain.", "It rains.")]
    assert panes("He go. It rain.", "He goes. It rains.") == " ".join(alone)
    assert "2 sentences and the target 1" in panes("He go. It rain.", "He goes.")


def test_differences_are_browsed_by_the_edits_that_only_one_system_makes():
    systems, choice, pane = widgets.differences_panel(EXAMPLES, OUTPUTS, use_errant=False).children
    kind = choice.children[0]
    assert [label for label, _ in kind.options] == ["all types (2)", "M:OTHER (1)", "U:OTHER (1)"]
    kind.value = "U:OTHER"
    assert "Sentence 2 Only CE: U:OTHER [the → ]" in text_of(pane) and "We <b> saw" in text_of(pane)
    assert "Sentence 0" not in text_of(pane)
    systems.children[1].value = "CE"
    assert text_of(pane) == "0 of 3 sentences; page 1 of 1"


@pytest.mark.slow
@pytest.mark.skipif(not has_spacy_model(), reason="ERRANT needs its spaCy model")
def test_errant_names_the_types():
    groups = differences.by_type(EXAMPLES[:1], OUTPUTS["CE"][:1], OUTPUTS["DM"][:1], use_errant=True)
    assert list(groups) == [differences.ALL, "M:DET"]
