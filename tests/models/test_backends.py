import argparse
import fractions
import os
import subprocess
import sys

import pytest
import torch

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.opening import create_model, open_any
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.beam import beam_search, length_limit
from gec_eb_lib.settings import ModelSettings
from tests.tiny import FAMILIES, SENTENCES, native_logits, tiny_batch, tiny_model


@pytest.mark.parametrize("family", FAMILIES)
def test_a_saved_model_loads_unchanged(family, tmp_path):
    model = tiny_model(family)
    model.save(tmp_path)
    loaded = open_any(str(tmp_path), Hardware())
    pair = tiny_batch(model)[1]
    assert loaded.vocabulary.encode(SENTENCES[1]) == pair.target
    assert torch.equal(
        native_logits(loaded, pair.source, pair.target), native_logits(model, pair.source, pair.target)
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "sentence", [SENTENCES[1], "Set { x } are ~ 5 € , señor .", "a </s> b <pad> c\u00a0d"]
)
def test_any_sentence_survives_the_vocabulary(family, sentence):
    vocabulary = tiny_model(family).vocabulary
    ids = vocabulary.encode(sentence)
    assert vocabulary.decode(ids, sentence) == sentence
    assert vocabulary.pad not in ids and ids.index(vocabulary.end) == len(ids) - 1


def test_unspellable_words_come_back_in_a_corrected_sentence():
    vocabulary = tiny_model("t5").vocabulary
    output = vocabulary.encode("Set { a } is ~ .")
    assert vocabulary.decode(output, "Set { a } are ~ .") == "Set { a } is ~ ."


def test_stock_fairseq_generate_reads_our_checkpoint(tmp_path):
    model = tiny_model("fairseq")
    model.save(tmp_path)
    source = model.vocabulary.encode(SENTENCES[0])
    for side in ("source", "target"):
        (tmp_path / f"test.source-target.{side}").write_text(
            " ".join(model.vocabulary.pieces(source[:-1])) + "\n"
        )
    options = (
        f"--dataset-impl raw -s source -t target --cpu --beam 3 --max-len-b {length_limit(model, source) - 1}"
    )
    command = ["-m", "fairseq_cli.generate", tmp_path, "--path", tmp_path / "checkpoint.pt", *options.split()]
    printed = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True).stdout
    (theirs,) = [line.split("\t")[2] for line in printed.splitlines() if line.startswith("H-0")]
    best = beam_search(model, [source], 3)[0][0]
    assert theirs.split() == [piece for piece in model.vocabulary.pieces(best.ids[:-1]) if piece != "<s>"]


def resaved(folder, change):
    tiny_model("fairseq").save(folder)
    checkpoint = torch.load(folder / "checkpoint.pt", weights_only=True)
    change(checkpoint)
    torch.save(checkpoint, folder / "checkpoint.pt")
    return str(folder)


def test_options_stored_as_fairseq_train_stores_them_load(tmp_path):
    folder = resaved(tmp_path, lambda c: c["cfg"].update(model=argparse.Namespace(**c["cfg"]["model"])))
    assert len(open_any(folder, Hardware()).decoder.layers) == 2


def test_a_pickle_with_any_other_class_is_refused(tmp_path):
    folder = resaved(tmp_path, lambda checkpoint: checkpoint.update(extra=fractions.Fraction(1, 2)))
    with pytest.raises(GecError, match="checkpoint.pt was not loaded"):
        open_any(folder, Hardware())


def test_a_dictionary_of_another_size_is_refused(tmp_path):
    tiny_model("fairseq").save(tmp_path)
    with (tmp_path / "dict.target.txt").open("a") as dictionary:
        dictionary.write("more 1\nstill_more 1\n")
    with pytest.raises(GecError, match="60 embedding rows, but .* 62 symbols"):
        open_any(str(tmp_path), Hardware())


def test_a_byte_order_mark_inside_the_training_text_stays_a_symbol(tmp_path):
    pytest.importorskip("fairseq")
    settings, marked = ModelSettings(backend="fairseq", vocabulary_size=60), "It \ufeffrains ."
    model = create_model(settings, [*SENTENCES, marked], Hardware())
    model.save(tmp_path)
    vocabulary = open_any(str(tmp_path), Hardware()).vocabulary
    assert vocabulary.decode(vocabulary.encode(marked)) == marked


def test_more_characters_than_subwords_is_one_clear_error():
    pytest.importorskip("fairseq")
    sentences = [" ".join(chr(0x4E00 + 10 * i + j) for j in range(10)) for i in range(10)]
    with pytest.raises(GecError, match="raise `vocabulary_size`"):
        create_model(ModelSettings(backend="fairseq", vocabulary_size=60), sentences, Hardware())


def test_a_folder_without_a_model_is_one_clear_error(tmp_path):
    with pytest.raises(GecError, match=f"cannot load the model {tmp_path}"):
        open_any(str(tmp_path), Hardware())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small", "facebook/bart-base"])
def test_a_pretrained_model_gives_its_own_logits(name):
    if os.environ.get("HF_HUB_OFFLINE"):
        pytest.skip("needs the model hub")
    model = open_any(name, Hardware())
    sentence, odd = "I do n't know , sorry .", "Set { x } are ~ 5 € , señor </s> ."
    ids = model.vocabulary.encode(sentence)
    assert list(ids) == model.vocabulary.tokenizer(sentence).input_ids
    assert model.vocabulary.decode(ids) == sentence
    assert model.vocabulary.decode(model.vocabulary.encode(odd), odd) == odd
    ours = model.decode(model.encode([ids]), model.decoder_inputs([[ids]]))
    torch.testing.assert_close(ours, native_logits(model, ids, ids), atol=2e-3, rtol=0)
