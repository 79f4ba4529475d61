import io
import json
import math
import subprocess
import sys

import pytest

from gec_eb_lib.cli.main import main
from gec_eb_lib.correcting import correct, export
from gec_eb_lib.errors import GecError
from gec_eb_lib.text.alignment import has_spacy_model
from gec_eb_lib.text.m2_format import read_m2
from tests.tiny import SENTENCES, tiny_model


@pytest.fixture
def run(taught, tmp_path, capsysbinary):
    def run(content, *options, code=0):
        (tmp_path / "in.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        assert main(["correct", "--model", str(taught), str(tmp_path / "in.txt"), *options]) == code
        return tuple(stream.decode() for stream in capsysbinary.readouterr())

    return run


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a well-known shop\n", "a well-known shop\n"),
        ("a well-known shop\nShe go home .\n", "a well-known shop\nShe goes home .\n"),
        ("Set { x } are ~ 5 € , señor .\n", "Set { x } is ~ 5 € , señor .\n"),
        ("Set {x} are ~5€, señor.\n", "Set {x} is ~5€, señor.\n"),
        ("I do n't know , sorry .\n", "I do n't know , sorry .\n"),
        ("I don’t know, sorry.\n", "I don’t know, sorry.\n"),
        ("However it rain .\n", "However , it rains .\n"),
        ("  She  go\thome.  However it rain. \n", "  She  goes\thome.  However, it rains. \n"),
        ("\ufeffShe go home.\r\n \r\n\r\n", "\ufeffShe goes home.\r\n \r\n\r\n"),
        ("She go home.\rShe go\u2028home.", "She goes home.\rShe goes\u2028home."),
        ("Він іти додому.\n12 + 3\n🙂\n", "Він іде додому.\n12 + 3\n🙂\n"),
        ("", ""),
        ("\ufeff", "\ufeff"),
    ],
)
def test_only_the_errors_change(run, text, expected):
    assert run(text) == (expected, "")


@pytest.mark.parametrize(
    ("threshold", "expected"),
    [("0.5", "However, it rains."), ("0.6", "However it rains."), ("0.9", "However it rain.")],
)
def test_a_threshold_drops_the_edits_that_rivals_do_not_share(run, monkeypatch, threshold, expected):
    # The comma has 0.55 of the probability, and the verb 0.85.
    rivals = {"However , it rains .": 0.55, "However it rains .": 0.3, "However it rain .": 0.15}
    n_best = [(text, math.log(share)) for text, share in rivals.items()]
    monkeypatch.setattr("gec_eb_lib.search.decoders.ModelDecoder.n_best", lambda *_: [n_best])
    assert run("However it rain.", "--threshold", threshold) == (expected, "")


def test_a_model_s_sure_edits_pass_a_threshold(run):
    assert run("She go home.\n\nI don’t know, sorry.", "--threshold", "0.7") == (
        "She goes home.\n\nI don’t know, sorry.",
        "",
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [(["60"], "from 0 to 1"), (["nan"], "from 0 to 1"), (["0.5", "--beam", "1"], "a beam of 2 or more")],
)
def test_a_threshold_that_cannot_work_is_refused(run, options, message):
    assert message in run("She go home.", "--threshold", *options, code=1)[1]


def test_a_long_sentence_comes_out_whole(run, long_pair):
    assert len(long_pair[0].split()) > 60
    assert run(long_pair[0]) == (long_pair[1], "")


def test_no_line_vanishes_and_a_copied_one_is_named(run):
    endless = " ".join(["home"] * 2000)
    out, err = run(f"She go home .\n{endless}\n\nHowever it rain .\n")
    assert out == f"She goes home .\n{endless}\n\nHowever , it rains .\n"
    assert err.count("\n") == 1 and "warning: line 2: a sentence was copied" in err


def test_a_paragraph_beyond_the_model_is_corrected_by_sentence_unless_told_not_to(run):
    assert run("She go home. " * 600) == ("She goes home. " * 600, "")
    out, err = run("She go home. " * 600, "--no-split")
    assert out == "She go home. " * 600 and "line 1" in err


def test_an_output_that_loses_half_its_sentence_is_not_used(run):
    text = "We saw it on one of the last warm days of May."
    out, err = run(f"{text} She go home.")
    assert out == f"{text} She goes home." and "line 1" in err and "cut short" in err


def test_m2_has_a_block_for_each_line_and_reads_back(run, tmp_path):
    out, _ = run("\ufeffHowever it rain.\r\n\r\nI don’t know, sorry.\r\n", "--m2")
    assert out.splitlines()[:3] == [
        "S However it rain .",
        f"A 1 1|||M:{'PUNCT' if has_spacy_model() else 'OTHER'}|||,|||REQUIRED|||-NONE-|||0",
        f"A 2 3|||R:{'VERB:SVA' if has_spacy_model() else 'OTHER'}|||rains|||REQUIRED|||-NONE-|||0",
    ]
    (tmp_path / "out.m2").write_text(out, encoding="utf-8")
    targets = [example.target for example in read_m2(tmp_path / "out.m2")]
    assert targets == ["However , it rains .", "", "I do n’t know , sorry ."]


def test_json_counts_characters_of_the_line(run):
    first, blank = map(json.loads, run(" She  go home.\n\n", "--json")[0].splitlines())
    edit = {"start": 6, "end": 8, "original": "go", "replacement": "goes"}
    edit |= {
        "type": "R:VERB:SVA" if has_spacy_model() else "R:OTHER",
        "confidence": pytest.approx(1, abs=0.2),
    }
    assert first == {
        "format": 1,
        "source": " She  go home.",
        "corrected": " She  goes home.",
        "edits": [edit],
    }
    assert (blank["corrected"], blank["edits"]) == ("", [])


@pytest.mark.parametrize("text", ["However it rain.", "> `a` is **so**. However *it* rain."])
def test_json_gives_each_edit_the_share_of_the_rivals_that_make_it(run, monkeypatch, text):
    shares = {"However it rains .": 0.6, "However , it rains .": 0.25, "However it rain .": 0.15}

    def n_best(_, sources, beam, label, rivals):
        # The wider search prefers another output, which must not reach the text.
        found = [(t, math.log(p)) for t, p in shares.items()] if rivals else [("However , it rains .", 0.0)]
        return [found if source.startswith("However") else [(source, 0.0)] for source in sources]

    monkeypatch.setattr("gec_eb_lib.search.decoders.ModelDecoder.n_best", n_best)
    record = json.loads(run(text, "--json")[0])
    assert record["corrected"] == run(text)[0]
    confidences = {edit["replacement"].strip(" *"): edit["confidence"] for edit in record["edits"]}
    assert confidences == pytest.approx({",": 0.25, "rains": 0.85})


def test_diff_shows_the_edits_in_place_and_colours_only_a_terminal(run, monkeypatch):
    text = "However it rain.\r\nI don’t know, sorry.\n"
    plain = "However{+,+} it [-rain-]{+rains+}.\r\nI don’t know, sorry.\n"
    assert run(text, "--diff")[0] == plain
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "it \x1b[31;9mrain\x1b[0m\x1b[32;4mrains\x1b[0m." in run(text, "--diff")[0]
    monkeypatch.setenv("NO_COLOR", "1")
    assert run(text, "--diff")[0] == plain


def test_a_sentence_that_comes_back_with_words_of_the_prefix_is_copied(run, monkeypatch):
    said = [[("gec says she goes home .", 0.0)]]
    monkeypatch.setattr("gec_eb_lib.search.decoders.ModelDecoder.n_best", lambda *_: said)
    out, err = run("She go home.", "--prefix", "gec:")
    assert out == "She go home." and "words of the prompt" in err


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_other_encodings_come_out_as_utf8(run, encoding):
    out, err = run("I don’t know, sorry.\r\n".encode(encoding))
    assert out == "I don’t know, sorry.\r\n" and ("read as cp1252" in err) == (encoding != "utf-16")


def test_a_binary_file_and_a_beam_of_none_are_refused(run):
    assert "in.txt is not text" in run(b"\x7fELF\x02\x01\x00\x00", code=1)[1]
    assert "beam must be" in run("a", "--beam", "0", code=1)[1]


def test_a_pipe_an_ensemble_and_the_python_call(taught, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"She go home.\n\n")))
    assert main(["correct", "--model", str(taught), "--model", str(taught)]) == 0
    assert capsys.readouterr().out == correct("She go home.\n\n", taught) == "She goes home.\n\n"


def test_an_ensemble_needs_one_vocabulary(run, tmp_path):
    tiny_model("t5").save(tmp_path / "other")
    assert "same vocabulary" in run("She go home.", "--model", str(tmp_path / "other"), code=1)[1]


def test_plain_transformers_generates_a_whole_sentence_from_an_export(taught, long_pair, tmp_path):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    assert main(["export", "--model", str(taught), "--out", str(tmp_path / "new" / "model")]) == 0
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "new" / "model")
    model = AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "new" / "model")
    ids = model.generate(**tokenizer(long_pair[0], return_tensors="pt"))
    assert tokenizer.decode(ids[0], skip_special_tokens=True) == long_pair[1]
    with pytest.raises(GecError, match="is in use"):
        export(taught, tmp_path / "new")


@pytest.mark.slow
def test_plain_fairseq_loads_an_export(tmp_path):
    from gec_eb_lib.search.beam import beam_search, length_limit

    model = tiny_model("fairseq")
    model.save(tmp_path / "trained")
    export(tmp_path / "trained", tmp_path / "model")
    source = model.vocabulary.encode(SENTENCES[0])
    limit = length_limit(model, source) - 1
    code = (
        "from fairseq.models.transformer import TransformerModel\n"
        "hub = TransformerModel.from_pretrained('model', 'checkpoint.pt', bpe='sentencepiece',"
        " sentencepiece_model='model/sentencepiece.model').eval()\n"
        f"found = hub.generate(hub.encode({SENTENCES[0]!r}), beam=3, max_len_a=0, max_len_b={limit})\n"
        "print(found[0]['tokens'].tolist())"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == list(beam_search(model, [source], 3)[0][0].ids)
