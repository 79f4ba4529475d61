import pytest

from gec_eb_lib.experiment.exposure import Question, answers, count_exposure, question
from gec_eb_lib.search.beam import beam_search
from gec_eb_lib.text.examples import Edit, Example
from tests.tiny import tiny_model


@pytest.fixture(scope="module", params=["t5", "bart"])
def model(request):
    return tiny_model(request.param)


@pytest.mark.parametrize(
    ("prefix", "edit", "asked", "ends"),
    [
        ("He", Edit(1, 2, ("goes",)), "goes to", False),
        ("He goes", Edit(2, 3, ("",)), "home", False),
        ("He go to home", Edit(4, 4, (".",)), ".", True),
    ],
)
def test_a_question_asks_for_the_correction_and_what_follows_it(model, prefix, edit, asked, ends):
    vocabulary = model.vocabulary
    _, ids, start = question(vocabulary, "She go to home", prefix, edit)
    assert ids[:start] == vocabulary.encode(prefix)[:-1]
    assert ids == vocabulary.encode(f"{prefix} {asked}")[: None if ends else -1]


def test_answers_agree_with_greedy_search(model):
    sources = [model.vocabulary.encode(text) for text in ("She go home .", "It rain on the city every day .")]
    expected = {}
    for source, (found,) in zip(sources, beam_search(model, sources, 1), strict=True):
        greedy = found.ids[:5]
        expected[Question(source, greedy, 2)] = True
        expected[Question(source, (*greedy[:-1], greedy[-1] + 1), 2)] = False
    assert answers(model, list(expected)) == expected


def test_a_model_that_copies_its_own_mistake_loses_the_later_edit(model, monkeypatch):
    # Stands in for a model that mends the verb only after it has read "Much".
    knows = model.vocabulary.encode("Much of it is here")[:-1]
    monkeypatch.setattr(
        "gec_eb_lib.experiment.exposure.answers", lambda _, asked: {q: q.ids == knows for q in asked}
    )
    examples = [Example("It rains", ("It rains",)), Example("Many of it are here", ("Much of it is here",))]
    assert count_exposure(model, examples, [example.source for example in examples]) == [[1, 2, 0, 1]]
