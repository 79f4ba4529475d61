"""Every member of the T5 and BART families works or is refused, with or without a connection."""

import json
import os
import socket

import pytest
import torch
import transformers
from huggingface_hub import constants

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.locating import cached_config
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoding import decode
from tests.tiny import SENTENCES, native_logits, tiny_model

T5_SHAPE = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_heads": 2, "decoder_start_token_id": 0}


def saved(folder, config, tokenizer):
    torch.manual_seed(0)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """An empty download cache, and a hub at a port of ours on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        settings = {"ENDPOINT": endpoint, "HUGGINGFACE_CO_URL_TEMPLATE": template, "HF_HUB_OFFLINE": False}
        for name, value in {**settings, "HF_HUB_CACHE": str(tmp_path)}.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("time.sleep", lambda _: pytest.fail("it waited to try again"))
        yield tmp_path


def downloaded(hub):
    (hub / "models--some--model/refs").mkdir(parents=True)
    (hub / "models--some--model/refs/main").write_text("0" * 40)
    tiny_model("t5").save(snapshot := hub / "models--some--model/snapshots" / ("0" * 40))
    return snapshot


@pytest.mark.parametrize("kind", ["mt5", "byt5"])
def test_a_relative_of_t5_gives_its_own_logits(kind, tmp_path):
    if kind == "mt5":
        tokenizer = tiny_model("t5").vocabulary.tokenizer
        config = transformers.MT5Config(vocab_size=64, num_layers=1, **T5_SHAPE)
    else:
        tokenizer = transformers.ByT5Tokenizer()
        more = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 1}
        config = transformers.T5Config(vocab_size=384, num_layers=3, **more, **T5_SHAPE)
    model = open_any(saved(tmp_path, config, tokenizer), Hardware())
    ids = model.vocabulary.encode(SENTENCES[1])
    assert list(ids) == tokenizer(SENTENCES[1]).input_ids and model.vocabulary.decode(ids) == SENTENCES[1]
    odd = "señor </s> пише ."
    assert model.vocabulary.decode(model.vocabulary.encode(odd), odd) == odd
    ours = model.decode(model.encode([ids]), model.decoder_inputs([[ids]]))
    torch.testing.assert_close(ours, native_logits(model, ids, ids), atol=1e-4, rtol=0)
    assert len(decode(model, ["It rain ."], 2)[0]) == 2


def configured(**changes):
    def change(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (configured(model_type="bert", is_encoder_decoder=False), "is a bert model, which is not supported"),
        (configured(num_decoder_layers=3), "not a whole model: it lacks"),
        (configured(decoder_start_token_id=None), "must give one number as decoder_start_token_id"),
        (configured(vocab_size=30), "30 embedding rows, but its tokenizer 60 symbols"),
        (configured(eos_token_id=2), "does not end a sentence with"),
        (lambda folder: [p.unlink() for p in folder.glob("tokenizer*")], "tokenizer's files are missing"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "cannot load the model"),
        (lambda folder: (folder / "config.json").write_text("{"), "cannot load the model"),
    ],
)
def test_what_cannot_work_is_refused(change, message, tmp_path):
    tiny_model("t5").save(tmp_path)
    change(tmp_path)
    with pytest.raises(GecError, match=message):
        open_any(tmp_path, Hardware())


def test_without_a_connection_a_missing_model_is_one_message_at_once(hub, monkeypatch):
    with pytest.raises(GecError, match=r"not on this machine, and http://127.0.0.1:\d+ is not reachable"):
        open_any("some/model", Hardware())
    with pytest.raises(GecError, match="there is no such folder$"):
        open_any(hub / "gone", Hardware())
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(GecError, match="not on this machine, and HF_HUB_OFFLINE is set"):
        open_any("some/model", Hardware())


def test_a_downloaded_model_loads_without_asking_the_hub(hub, monkeypatch):
    downloaded(hub)
    monkeypatch.setattr(socket, "create_connection", lambda *_, **__: pytest.fail("it asked the hub"))
    assert len(open_any("some/model", Hardware()).decoder.layers) == 2


@pytest.mark.parametrize("lost", ["model.safetensors", "tokenizer*"])
def test_a_download_that_was_cut_short_needs_the_hub_again(hub, lost):
    for path in downloaded(hub).glob(lost):
        path.unlink()
    with pytest.raises(GecError, match="is not reachable"):
        open_any("some/model", Hardware())


@pytest.mark.parametrize("kind", ["t5", "bart", "gpt2", "llama", "qwen2", "marian"])
def test_settings_that_were_fetched_to_check_a_model_are_not_taken_for_the_model(hub, kind):
    for path in (snapshot := downloaded(hub)).iterdir():
        path.unlink()
    transformers.AutoConfig.for_model(kind).save_pretrained(snapshot)
    with pytest.raises(GecError, match="is not reachable"):
        open_any("some/model", Hardware())


def test_a_downloaded_model_that_cannot_work_is_refused_for_its_own_fault(hub):
    configured(vocab_size=30)(downloaded(hub))
    with pytest.raises(GecError, match="30 embedding rows"):
        open_any("some/model", Hardware())


def generated(folder, sentence):
    """As a user of plain transformers would."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    module = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    ids = module.generate(**tokenizer(sentence, return_tensors="pt"), num_beams=3, early_stopping=True)
    return tokenizer.decode(ids[0], skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_plain_transformers_generates_our_whole_output_from_a_saved_folder(family, tmp_path):
    model, sentence = tiny_model(family), SENTENCES[2]
    ids = model.vocabulary.encode(sentence)
    optimiser = torch.optim.Adam(model.module.parameters(), lr=3e-3)
    for _ in range(60):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(native_logits(model, ids, ids), torch.tensor(ids)).backward()
        for parameter in model.module.parameters():
            parameter.grad = parameter.grad.to_dense()
        optimiser.step()
    model.save(tmp_path)
    assert (
        len(ids) > 20 and generated(tmp_path, sentence) == decode(model, [sentence], 3)[0][0][0] == sentence
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google/flan-t5-small", "facebook/bart-base"])
def test_a_saved_hub_model_generates_our_output(name, tmp_path):
    if os.environ.get("HF_HUB_OFFLINE") and not cached_config(name):
        pytest.skip("needs the model hub")
    model, sentence = open_any(name, Hardware()), "He said that it is late and she said that it is not ."
    model.save(tmp_path)
    theirs = generated(tmp_path, sentence)
    (tmp_path / "model.safetensors").unlink()
    assert theirs == decode(model, [sentence], 3)[0][0][0]
