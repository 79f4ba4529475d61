"""Checkpoints that others trained: their options, dictionaries and BPE."""

import argparse
import fractions
import os
import shutil
import subprocess
import sys
from collections import OrderedDict
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment import Experiment, base_model
from gec_eb_lib.models.backends.bpe import Codes
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.beam import beam_search, length_limit
from tests.tiny import SENTENCES, tiny_model

pytest.importorskip("fairseq")

CODES = "#version: 0.2\nl o\nlo w</w>\ne r</w>\nlo w\na a\nt h\nth e</w>\n"
WORDS = ["the", "cat", "cats", "sits", "sit", "here", "now", "."]


def written(folder, source=WORDS, target=WORDS, key="cfg", **options):
    """A model that fairseq alone built, in the layout of fairseq-train."""
    from fairseq.data import Dictionary
    from fairseq.models import ARCH_CONFIG_REGISTRY, transformer

    for language, symbols in {"bad": source, "good": target}.items():
        lines = [f"{symbol} {99 - i}\n" for i, symbol in enumerate(symbols)]
        (folder / f"dict.{language}.txt").write_text("".join(lines))
    arguments = argparse.Namespace(arch="transformer_tiny", source_lang="bad", target_lang="good", **options)
    ARCH_CONFIG_REGISTRY[arguments.arch](arguments)
    bad, good = (Dictionary.load(str(folder / f"dict.{language}.txt")) for language in ("bad", "good"))
    task = SimpleNamespace(source_dictionary=bad, target_dictionary=good)
    module = transformer.TransformerModel.build_model(arguments, task).eval()
    languages = {"source_lang": "bad", "target_lang": "good", "data": str(folder / "data-bin")}
    stored = {"model": arguments, "task": languages} if key == "cfg" else arguments
    torch.save({"model": module.state_dict(), key: stored}, folder / "checkpoint_best.pt")
    return module, bad, good


def changed(folder, change):
    with torch.serialization.safe_globals([argparse.Namespace]):
        stored = torch.load(folder / "checkpoint_best.pt")
    change(stored)
    torch.save(stored, folder / "checkpoint_best.pt")


def assert_same_logits(model, module, bad, good, source="the cats sits here .", target="the cat sits now ."):
    ids = [d.encode_line(s, add_if_not_exist=False).long()[None] for d, s in ((bad, source), (good, target))]
    theirs = module(ids[0], torch.tensor([ids[0].shape[1]]), ids[1].roll(1))[0][0]
    memory = model.encode([model.vocabulary.encode(source)])
    ours = model.decode(memory, model.decoder_inputs([[model.vocabulary.encode(target)]]))
    torch.testing.assert_close(ours[:, : len(good)], theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"key": "args", "share_all_embeddings": True, "activation_fn": "gelu", "no_scale_embedding": True},
        {"encoder_normalize_before": True, "decoder_normalize_before": True, "layernorm_embedding": True},
        {"encoder_learned_pos": True, "decoder_learned_pos": True, "decoder_layerdrop": 0.5},
    ],
)
def test_a_checkpoint_gives_fairseqs_logits_and_so_does_its_saved_copy(options, tmp_path):
    theirs = written(tmp_path, **options)
    model = open_any(tmp_path / "checkpoint_best.pt", Hardware())
    model.save(tmp_path / "copy")
    for opened in (model, open_any(tmp_path / "copy", Hardware())):
        assert_same_logits(opened, *theirs)
    sentence = "the dog </s> sits <pad> ."
    assert model.vocabulary.decode(model.vocabulary.encode(sentence), sentence) == sentence


def test_a_checkpoint_of_fairseq_0_9_loads_without_running_its_meters(tmp_path, monkeypatch):
    from fairseq import meters

    theirs = written(tmp_path, key="args", share_all_embeddings=True)
    kinds = [meters.AverageMeter, meters.TimeMeter, meters.StopwatchMeter]
    weights = theirs[0].state_dict()
    for name in [name for name in weights if ".q_proj." in name]:  # one matrix held all three
        parts = [weights.pop(name.replace("q_proj", f"{letter}_proj")) for letter in "qkv"]
        weights[name.replace("q_proj.", "in_proj_")] = torch.cat(parts)
    del weights["decoder.output_projection.weight"]
    with torch.serialization.safe_globals([argparse.Namespace]):
        stored = torch.load(tmp_path / "checkpoint_best.pt") | {"model": weights}
    stored["extra_state"] = {"train_meters": OrderedDict((kind.__name__, kind()) for kind in kinds)}
    for kind in kinds:
        monkeypatch.setattr(kind, "__module__", "fairseq.meters")
    torch.save(stored, tmp_path / "checkpoint_best.pt", _use_new_zipfile_serialization=False)
    assert b"fairseq.meters\nAverageMeter" in (tmp_path / "checkpoint_best.pt").read_bytes()
    for kind in kinds:
        monkeypatch.setattr(kind, "__setstate__", lambda *_: pytest.fail("its code ran"), raising=False)
    assert_same_logits(open_any(tmp_path, Hardware()), *theirs)


@pytest.mark.parametrize("tied", [False, True])
def test_two_dictionaries_are_joined_and_the_old_symbols_keep_their_logits(tied, tmp_path):
    theirs = written(tmp_path, ["teh", *WORDS[:1:-1]], share_decoder_input_output_embed=tied)
    with pytest.warns(GecWarning, match="joined into one of 13 symbols"):
        model = open_any(tmp_path, Hardware())
    assert_same_logits(model, *theirs, source="teh cat sit here .")


def reordered(folder, keep_counts):
    for path in folder.glob("dict.*.txt"):
        symbols, counts = zip(*map(str.split, path.read_text().splitlines()), strict=True)
        rows = zip(symbols[::-1], counts if keep_counts else counts[::-1], strict=True)
        path.write_text("".join(f"{symbol} {count}\n" for symbol, count in rows))


def reordered_after_training(folder):
    shutil.copytree(folder, folder / "data-bin")
    reordered(folder, keep_counts=True)


def with_options(**options):
    return lambda folder: changed(folder, lambda stored: vars(stored["cfg"]["model"]).update(options))


def with_file(name, text):
    return lambda folder: (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            with_file("dict.good.txt", " 1\n".join([*"abcdefghij", ""])),
            "12 embedding rows, but .*good.* 14 symbols",
        ),
        (lambda folder: reordered(folder, keep_counts=False), "not in the order .* falling count"),
        (reordered_after_training, "not in the order .* differs from .*data-bin"),
        (with_file("dict.bad.txt", "a 1\nb\n"), "dict.bad.txt, line 2: a dictionary has a symbol"),
        (with_file("dict.bad.txt", "a 1\na 1\n"), "line 2: 'a' is in the dictionary already"),
        (lambda folder: [path.unlink() for path in folder.glob("dict*")], "no dictionary beside it"),
        (with_file("bpecodes", CODES), "bpecodes is not the BPE of .* such as 'cat'"),
        (with_file("bpecodes", "a b\nc\n"), "bpecodes, line 2"),
        (with_file("spm.model", ""), "not a sentencepiece model"),
        (with_file("checkpoint_best.pt", "version 1 of a pointer"), "was not loaded: it is damaged"),
        (lambda f: changed(f, lambda s: s.update(x=fractions.Fraction(1, 2))), "holds a fractions.Fraction"),
        (lambda f: changed(f, lambda s: s.pop("cfg")), "is no fairseq checkpoint"),
        (lambda f: changed(f, lambda s: s["model"].update(copy=torch.ones(1))), "plain Transformer.*copy"),
        (with_options(arch="lstm"), "is a lstm model"),
        (with_options(cross_self_attention=True), "--cross-self-attention, which is not supported"),
    ],
)
def test_what_would_give_wrong_outputs_is_refused(change, message, tmp_path):
    written(tmp_path)
    change(tmp_path)
    with pytest.raises(GecError, match=message):
        open_any(tmp_path, Hardware())


def test_equal_models_are_saved_as_equal_bytes(tmp_path):
    for junk in (1, 2):
        model = tiny_model("fairseq")
        model.module.encoder.embed_positions._float_tensor.fill_(junk)
        model.save(tmp_path / str(junk))
    assert (tmp_path / "1/checkpoint.pt").read_bytes() == (tmp_path / "2/checkpoint.pt").read_bytes()


def test_our_own_checkpoint_knows_its_symbols_order(tmp_path):
    tiny_model("fairseq").save(tmp_path)
    reordered(tmp_path, keep_counts=True)
    with pytest.raises(GecError, match="not in the order .* records other symbols"):
        open_any(tmp_path, Hardware())


@pytest.mark.parametrize(
    ("codes", "expected"),  # as subword-nmt 0.3.8 cuts them
    [
        (CODES, "low low@@ er s@@ low@@ l@@ y aa@@ aa@@ a the th@@ e@@ m I"),
        (
            "l o\nlo w\nlow </w>\ne r\na a\n",
            "low low@@ er s@@ low@@ l@@ y aa@@ aa@@ a t@@ h@@ e t@@ h@@ e@@ m I",
        ),
    ],
)
def test_codes_cut_as_subword_nmt_does(codes, expected, tmp_path):
    (tmp_path / "codes").write_text(codes)
    bpe, words = Codes(tmp_path / "codes"), ["low", "lower", "slowly", "aaaaa", "the", "them", "I"]
    pieces = [piece for word in words for piece in bpe.cut(word)]
    assert pieces == expected.split() and bpe.join(pieces).split() == words


def test_subwords_need_their_codes_under_whatever_name(tmp_path):
    symbols = ["low", "low@@", "er", "the", "s@@"]
    written(tmp_path, symbols, symbols)
    with pytest.raises(GecError, match="such as 'low@@', but no BPE lies beside it"):
        open_any(tmp_path, Hardware())
    (tmp_path / "dict.bpe10000.txt").write_text(CODES)  # as the authors' scripts name theirs
    assert open_any(tmp_path, Hardware()).vocabulary.encode("the slower") == (7, 8, 5, 6, 2)


def starting_from(name):
    profile = load_profile("smoke")
    finetune = replace(profile.finetune, max_sentences=8, max_updates=2)
    augmentation = replace(profile.augmentation, alignment="plain", n_candidates=2)
    model = replace(profile.model, name=str(name), backend="transformers")  # the name alone decides
    return replace(profile, model=model, base=(), finetune=finetune, augmentation=augmentation)


def test_the_cache_key_follows_the_files_content_and_nothing_else(tmp_path):
    def key(name):
        return base_model.initial_model(Experiment(starting_from(name), tmp_path / "run", "ce").space).folder

    (folder := tmp_path / "first").mkdir()
    written(folder)
    before, moved = key(folder / "checkpoint_best.pt"), shutil.copytree(folder, tmp_path / "second")
    (moved / "checkpoint3.pt").write_text("another epoch")
    assert key(moved) == before
    written(folder)
    (moved / "dict.bad.txt").write_text("other 1\n")
    assert len({before, key(folder / "checkpoint_best.pt"), key(moved)}) == 3


@pytest.mark.slow
def test_stage_3_starts_from_what_fairseq_train_wrote(tmp_path):
    def fairseq(command, options, **variables):
        arguments = [sys.executable, "-m", f"fairseq_cli.{command}", *options.split(), "--cpu"]
        done = subprocess.run(arguments, cwd=tmp_path, env=os.environ | variables, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    def first_output(checkpoint, data, languages, **variables):
        options = f"{data} --path {checkpoint} {languages} --input first --beam 3 --max-len-b {limit - 1}"
        (line,) = (
            line for line in fairseq("interactive", options, **variables).splitlines() if line[:2] == "H-"
        )
        return line.split("\t")[2].split()

    def ours(model):
        ids = beam_search(model, [model.vocabulary.encode(SENTENCES[0])], 3)[0][0].ids
        return [piece for piece in model.vocabulary.pieces(ids[:-1]) if piece != "<s>"]

    (models := tmp_path / "models").mkdir()
    (models / "bpecodes").write_text(CODES)
    cut = Codes(models / "bpecodes").cut
    lines = [
        " ".join(piece for word in sentence.split() for piece in cut(word)) + "\n" for sentence in SENTENCES
    ]
    for name, text in {"train.src": lines, "train.tgt": lines, "first": lines[:1]}.items():
        (tmp_path / name).write_text("".join(text))
    fairseq("preprocess", "-s src -t tgt --trainpref train --validpref train --joined-dictionary")
    fairseq(
        "train",
        "data-bin --save-dir models --arch transformer_tiny --share-all-embeddings --optimizer adam "
        "--lr 3e-3 --lr-scheduler inverse_sqrt --warmup-updates 4 --criterion label_smoothed_cross_entropy "
        "--label-smoothing 0.1 --max-tokens 100 --max-update 30 --no-epoch-checkpoints --num-workers 0 "
        "--save-interval 100 --validate-interval 100",
    )
    for path in tmp_path.glob("data-bin/dict.*"):
        shutil.copy(path, models)

    experiment = Experiment(starting_from(models / "checkpoint_last.pt"), tmp_path / "run", methods="dm")
    start = experiment.model()
    limit = length_limit(start, start.vocabulary.encode(SENTENCES[0]))
    own_file = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}  # fairseq cannot read what it wrote a moment ago
    assert ours(start) == first_output("models/checkpoint_last.pt", "data-bin", "-s src -t tgt", **own_file)

    assert len(experiment.fine_tune("dm", 1).logs["updates"]) == 2
    tuned, folder = experiment.model("dm", 1), experiment.model_folder("dm", 1).relative_to(tmp_path)
    assert not torch.equal(*(model.module.decoder.embed_tokens.weight for model in (start, tuned)))
    assert ours(tuned) == first_output(folder / "checkpoint.pt", folder, "-s source -t target")
