"""What a model reads around a source, held against its tokenizer's own encoding of the whole text."""

import pytest
import transformers

from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.models.prompt import Prompt, own_prompt
from gec_eb_lib.profiles import load_profile, make_profile
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.beam import length_limit
from gec_eb_lib.search.decoding import decode
from tests.models.tiny_hub import saved
from tests.tiny import SENTENCES, tiny_model

SOURCE, TARGET = SENTENCES[0], SENTENCES[3]


def whole_text(vocabulary):
    return [*vocabulary.encode_source(SOURCE), vocabulary.start, *vocabulary.encode(TARGET)]


@pytest.mark.parametrize("family", ["t5", "bart", "fairseq"])
@pytest.mark.parametrize("prefix", ["the park :", "the park : "])
def test_a_prefix_is_read_as_if_typed_and_travels_with_the_model(family, prefix, tmp_path):
    plain = tiny_model(family)
    plain.save(tmp_path / "plain")
    open_any(tmp_path / "plain", Hardware(), Prompt(prefix)).save(tmp_path / "prompted")
    model = open_any(tmp_path / "prompted", Hardware())
    source = model.vocabulary.encode_source(SOURCE)
    assert source == plain.vocabulary.encode(f"the park : {SOURCE}")
    assert model.vocabulary.encode(TARGET) == plain.vocabulary.encode(TARGET)
    assert length_limit(model, source) == length_limit(plain, plain.vocabulary.encode(SOURCE))
    with pytest.raises(GecError, match="same vocabulary and prompt"):
        decode([plain, model], [SOURCE], 2)


@pytest.mark.parametrize(
    ("prompt", "asked"), [(Prompt(), "Correct the errors in this sentence: "), (Prompt("Mend:\n"), "Mend:\n")]
)
def test_a_chat_model_reads_its_own_template_and_ends_on_its_turns_symbol(prompt, asked, tmp_path):
    vocabulary = open_any(saved("llama", tmp_path), Hardware(), prompt).vocabulary
    turns = [{"role": "user", "content": asked + SOURCE}, {"role": "assistant", "content": TARGET}]
    assert whole_text(vocabulary) == vocabulary.tokenizer.apply_chat_template(turns)["input_ids"][:-1]
    assert vocabulary.pieces([vocabulary.end]) == ["<|done|>"]


@pytest.mark.parametrize(
    ("family", "template", "text"),
    [
        ("gpt2", "", f"Correct the errors in this sentence: {SOURCE}\nCorrected: {TARGET}</s>"),
        ("mistral", "{source} => ", f"{SOURCE} => {TARGET}</s>"),  # its tokenizer opens every text
        ("llama", "A {b}: {source}\nC:{target}\n", f"A {{b}}: {SOURCE}\nC:{TARGET}\n"),
    ],
)
def test_a_template_is_the_whole_text_and_is_saved(family, template, text, tmp_path):
    open_any(saved(family, tmp_path / "hub"), Hardware(), Prompt(template=template)).save(tmp_path / "ours")
    vocabulary = open_any(tmp_path / "ours", Hardware()).vocabulary
    assert whole_text(vocabulary) == vocabulary.tokenizer(text).input_ids


def test_without_a_pad_a_byte_that_no_text_has_is_one(tmp_path):
    vocabulary = open_any(saved("gpt2", tmp_path), Hardware()).vocabulary
    assert vocabulary.pieces([vocabulary.pad]) == ["ÿ"]
    odd = "L'Haÿ </s> <|done|> пише ."
    ids = vocabulary.encode(odd)
    assert not {vocabulary.pad, vocabulary.end} & set(ids[:-1]) and vocabulary.decode(ids) == odd


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({"template": "Fix:"}, "needs {source} once"),
        ({"template": "{target} {source}"}, "needs {source} once"),
        ({"prefix": "Fix {source}"}, "as the `template`"),
        ({"template": "Fix: {source}"}, "needs text after"),
        ({"template": "{source} = {target}."}, "only a special token or a line end"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(prompt, message, tmp_path):
    with pytest.raises(GecError, match=message):
        open_any(saved("gpt2", tmp_path), Hardware(), Prompt(**prompt))


@pytest.mark.parametrize(
    ("output", "source", "kept"),
    [
        ("Fix the grammar: It rains .", "It rain .", "It rains ."),
        ("fix the grammar : It rains .", "It rain .", "It rains ."),
        ("Grammar: It rains .", "It rain .", "It rains ."),
        ("Grammar : it matters .", "Grammar : it matter .", "Grammar : it matters ."),
        ("The grammar is hard .", "Grammar is hard .", "The grammar is hard ."),
    ],
)
def test_an_echo_of_the_prefix_is_no_part_of_the_output(output, source, kept):
    assert Prompt("Fix the grammar:").without_echo(output, source).strip() == kept


def test_well_known_correctors_get_their_prefix_unless_told_otherwise():
    known = own_prompt("vennify/t5-base-grammar-correction")
    assert Prompt().over(known).parts()[0] == "grammar: "
    assert Prompt(template="{source}").over(known).parts()[0] == ""
    assert not own_prompt("google-t5/t5-small")


def test_a_prefix_set_on_the_command_line_stays_text():
    assert (
        load_profile("demo", "model.prefix=Fix spelling, then grammar:").model.prefix
        == "Fix spelling, then grammar:"
    )


def own_pairs(folder, written):
    rows = [(written(n).format(f"The {n} cats sits here ."), f"The {n} cats sit here .") for n in range(30)]
    (folder / "pairs.tsv").write_text("source\ttarget\n" + "".join("\t".join(row) + "\n" for row in rows))
    profile = make_profile(extends="demo", data={"train": folder / "pairs.tsv"})
    return [example for name in profile.used_corpora for example in load_corpus(profile.spec(name))]


@pytest.mark.parametrize(
    ("written", "key"),
    [
        (lambda n: "gec: {}", 'prefix = "gec:"'),
        (lambda n: "gec:{}" if n else "{}", 'prefix = "gec:"'),
        (
            lambda n: ("Fix grammar: {}", "Please correct this: {}", "Improve it: {}")[n % 3],
            'prefix = "Fix grammar:"',
        ),
        (lambda n: "<gec> {}", 'prefix = "<gec>'),
        (lambda n: "{} =>", 'template = "{source}'),
    ],
)
def test_a_prompt_typed_into_the_sources_stops_the_run_and_names_the_key(written, key, tmp_path):
    with pytest.raises(GecError, match=rf"pairs.tsv, line 2: .*write {key}.* under \[model\]"):
        own_pairs(tmp_path, written)


def test_sources_that_now_and_then_lose_their_opening_are_read(tmp_path):
    assert len(own_pairs(tmp_path, lambda n: "Well : {}" if n % 2 else "{}")) == 30


def test_a_configuration_that_the_fast_path_would_get_wrong_takes_the_plain_one(tmp_path, monkeypatch):
    tiny_model("bart").save(tmp_path)
    assert type(open_any(tmp_path, Hardware())).__name__ == "Bart"
    # As if a later transformers gave BART an option that the list of its layers knows nothing of.
    layer = transformers.models.bart.modeling_bart.BartEncoderLayer
    forward = layer.forward
    monkeypatch.setattr(
        layer, "forward", lambda self, states, *a, **k: forward(self, states.flip(-1), *a, **k)
    )
    assert type(open_any(tmp_path, Hardware())).__name__ == "PlainModel"
