"""LoRA, held against peft's own models."""

import json

import pytest
import torch
import transformers

from gec_eb_lib.correcting import export
from gec_eb_lib.errors import GecError
from gec_eb_lib.methods.ce import Setup
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.models.backends.opening import open_any, open_with_new_adapters
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import Augmentation, Reweighting, Stage
from gec_eb_lib.training import loop
from gec_eb_lib.training.checkpoints import load_checkpoint
from tests.models.tiny_hub import saved
from tests.tiny import gradient_of, plain_loss, tiny_batch, tiny_model

peft = pytest.importorskip("peft")


def adapted(family, folder):
    """An adapter folder as peft alone writes it, and the model that it stands for."""
    tiny_model("t5").save(folder / "base") if family == "t5" else saved(family, folder / "base")
    auto = transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModelForCausalLM
    config = peft.LoraConfig(
        r=2, target_modules="all-linear", init_lora_weights=False, fan_in_fan_out=family == "gpt2"
    )
    theirs = peft.get_peft_model(auto.from_pretrained(folder / "base"), config).eval()
    theirs.save_pretrained(folder / "adapter")
    return theirs


@pytest.mark.parametrize("family", ["t5", "gpt2", "llama"])
def test_an_adapter_folder_and_its_merged_export_give_pefts_logits(family, tmp_path):
    theirs = adapted(family, tmp_path)
    export(tmp_path / "adapter", tmp_path / "merged")
    assert not list(tmp_path.glob("merged/adapter*"))
    for name in ("adapter", "merged"):
        model = open_any(tmp_path / name, Hardware())
        (pair, *_), start = tiny_batch(model), model.vocabulary.start
        source, read = torch.tensor([pair.source]), torch.tensor([[start, *pair.target[:-1]]])
        inputs = (
            {"input_ids": source, "decoder_input_ids": read}
            if family == "t5"
            else {"input_ids": torch.cat([source, read], 1)}
        )
        ours = model.decode(model.encode([pair.source]), model.decoder_inputs([[pair.target]]))
        torch.testing.assert_close(ours, theirs(**inputs).logits[0, -len(pair.target) :], atol=1e-3, rtol=0)


def test_adapters_that_lack_weights_are_refused(tmp_path):
    adapted("llama", tmp_path)
    path = tmp_path / "adapter/adapter_config.json"
    config = json.loads(path.read_text())
    path.write_text(json.dumps(config | {"target_modules": [*config["target_modules"], "lm_head"]}))
    with pytest.raises(GecError, match="missing adapter keys"):
        open_any(tmp_path / "adapter", Hardware())


def dm_of(folder, n_updates):
    model = open_with_new_adapters(folder, 2, seed=0)
    options = (
        Augmentation(n_candidates=3),
        Reweighting(block=2, min_blocks=1, dev_sentences=0, scorer_steps=3),
    )
    return DataManipulation(
        Setup(model, Stage(learning_rate=1e-2), n_updates, 1, *options, tiny_batch(model)[3:])
    )


def test_dms_cosine_is_over_the_adapters(tmp_path):
    method = dm_of(saved("llama", tmp_path), 1)
    model, batch, dev = method.model, tiny_batch(method.model)[:3], method.setup.dev
    assert all("lora_" in name for name in model.trained_parameters())
    method.rewards.measure_dev_gradient(dev)
    of_dev = gradient_of(model, sum(plain_loss(model, pair, pair.target) for pair in dev))
    losses = (
        sum(plain_loss(model, p, p.target) + plain_loss(model, p, p.candidates[j]) for p in batch)
        for j in range(3)
    )
    expected = [torch.cosine_similarity(of_dev, gradient_of(model, loss), 0).item() for loss in losses]
    assert method.rewards.of(batch).tolist() == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_holds_no_frozen_weight_and_resumes_to_the_same_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "READ_EVERY", 1)
    folder, checkpoint = saved("llama", tmp_path / "base"), tmp_path / "resume.pt"
    unbroken, broken, resumed = (dm_of(folder, 4) for _ in range(3))
    batches = [tiny_batch(unbroken.model, seed=seed)[:3] for seed in range(4)]
    expected, _ = loop.train(unbroken, batches)
    loop.train(broken, batches[:2], checkpoint=checkpoint)
    assert set(load_checkpoint(checkpoint)["model"]) == set(broken.model.trained_parameters())
    assert loop.train(resumed, batches, checkpoint=checkpoint)[0] == expected


def test_under_bfloat16_frozen_weights_take_half_the_room_and_adapters_stay_exact(tmp_path):
    adapted("llama", tmp_path)
    model = open_any(tmp_path / "adapter", Hardware(dtype=torch.bfloat16))
    kinds = {(each.requires_grad, each.dtype) for each in model.module.parameters()}
    assert kinds == {(False, torch.bfloat16), (True, torch.float32)} and model.shares_prefix
