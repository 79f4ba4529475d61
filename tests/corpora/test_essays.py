import json

import pytest

from gec_eb_lib.corpora.essays import read_essays, with_documents
from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example


def essay_file(folder, *essays):
    (folder / "essays.json").write_text("".join(json.dumps(essay) + "\n" for essay in essays))
    return folder / "essays.json"


@pytest.mark.parametrize(
    ("text", "edits", "expected"),
    [
        ("Hi\n\nHe go. I don’t.", [[7, 9, "goes", "AGV"]], ["Hi", "He goes .", "I do n't ."]),
        ("We met. Because it rained.", [[6, 15, " because"]], ["We met because it rained ."]),
        ("It are bad", [[0, 10, None], [3, 6, "is"]], ["It is bad"]),
        ("It are bad", [[0, 10, None, "X", [[3, 6, "is"]]]], ["It is bad"]),
        ("It are bad", [[3, 6, "is"], [3, 10, "hurts"]], ["It hurts"]),
        ("I saw cat", [[6, 6, "a"], [9, 9, "."]], ["I saw a cat ."]),
        ("go to the bed", [[5, 10, ""]], ["go to bed"]),
        ("every day cats", [[5, 6, ""]], ["everyday cats"]),
        ("recieve", [[3, 5, "ei"]], ["receive"]),
        ('He left. "Stay," I said.', [], ["He left .", '" Stay , " I said .']),
    ],
)
def test_character_edits_become_sentences(tmp_path, text, edits, expected):
    examples = read_essays(essay_file(tmp_path, {"id": "e1", "text": text, "edits": [[0, edits]]}))
    assert [example.target for example in examples] == expected
    assert {example.document for example in examples} == {"e1"}


def test_each_annotator_gives_a_reference(tmp_path):
    essay = {"text": "He go.", "edits": [[1, [[3, 5, "went"]]], [0, [[3, 5, "goes"]]]]}
    (example,) = read_essays(essay_file(tmp_path, essay))
    assert (example.source, example.references) == ("He go .", ("He goes .", "He went ."))


@pytest.mark.parametrize("edits", [[[0, [[1, 99, "x"]]]], [[0, [["1", "2", "x"]]]], [[1, 2, "x"]], None])
def test_faulty_edits_name_their_line(tmp_path, edits):
    with pytest.raises(GecError, match="line 1: an essay has"):
        read_essays(essay_file(tmp_path, {"text": "He go.", "edits": edits}))


def test_sentences_find_their_essays(tmp_path):
    path = essay_file(tmp_path, {"id": "a", "text": "Hi. I don’t!!"}, {"id": "b", "text": "Hi."})
    examples = [Example(source, ()) for source in ("Hi .", "I do n't !", "!", "Hi .")]
    assert [example.document for example in with_documents(examples, [path])] == list("aaab")
    with pytest.raises(GecError, match="sentence 1 is not where"):
        with_documents(examples[1:], [path])
