from dataclasses import replace

import pytest
import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.models.batches import count_tokens
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import Augmentation, Reweighting, Stage
from gec_eb_lib.training import loop
from tests.tiny import native_logits, relative_error, tiny_batch, tiny_model


def weights(model):
    return torch.nn.utils.parameters_to_vector(model.module.parameters()).detach()


def method_of(kind, n_updates, **stage):
    model = tiny_model("t5")
    options = (
        Augmentation(n_candidates=3),
        Reweighting(block=2, min_blocks=1, dev_sentences=2, scorer_steps=3),
    )
    return kind(Setup(model, Stage(learning_rate=1e-3, **stage), n_updates, 1, *options, tiny_batch(model)))


def batches_for(method):
    return [tiny_batch(method.model, seed=seed)[:3] for seed in range(method.setup.n_updates)]


def test_the_schedules_by_hand():
    linear = Stage(learning_rate=1.0, warmup=2)
    assert [loop.learning_rate(linear, update, 6) for update in range(1, 7)] == [0.5, 1, 1, 0.75, 0.5, 0.25]
    root = replace(linear, warmup=4, schedule="inverse_sqrt")
    assert [loop.learning_rate(root, update, 99) for update in (1, 4, 16, 64)] == [0.25, 1, 0.5, 0.25]


def test_updates_equal_a_plain_torch_loop():
    method, plain = method_of(CrossEntropy, 3), tiny_model("t5")
    before, batches = weights(plain), batches_for(method)
    logs, _ = loop.train(method, batches)
    optimiser = torch.optim.Adam(plain.module.parameters(), betas=(0.9, 0.98))
    for batch, rate, row in zip(batches, [1e-3, 2e-3 / 3, 1e-3 / 3], logs["updates"], strict=True):
        logits = torch.cat([native_logits(plain, pair.source, pair.target) for pair in batch])
        loss = torch.nn.functional.cross_entropy(
            logits, torch.tensor([i for pair in batch for i in pair.target])
        )
        parameters = list(plain.module.parameters())
        for parameter, gradient in zip(parameters, torch.autograd.grad(loss, parameters), strict=True):
            parameter.grad = gradient.to_dense()
        assert torch.nn.utils.clip_grad_norm_(parameters, 1.0) > 1
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        assert row["loss"] == pytest.approx(loss.item(), abs=1e-4)
    assert relative_error(weights(method.model) - before, weights(plain) - before) < 1e-2


def test_scaled_adam_moves_each_tensor_by_a_share_of_its_size():
    """Adam's first step is the rate times the gradient's sign."""
    method = method_of(CrossEntropy, 1, optimiser="scaled-adam")
    attention = method.model.module.encoder.block[0].layer[0].SelfAttention
    tensors = [attention.q.weight.data, attention.k.weight.data, attention.v.weight.data]
    for tensor, size in zip(tensors, (0.05, 2.0, 0.001), strict=True):
        tensor.copy_(tensor.sign() * size)
    before = [tensor.clone() for tensor in tensors]
    loop.train(method, batches_for(method))
    steps = [(new - old).abs().max().item() for new, old in zip(tensors, before, strict=True)]
    assert steps == pytest.approx([1e-3 * 0.05, 1e-3 * 2.0, 1e-3 * 0.02], rel=0.01)


@pytest.mark.parametrize("kind", [CrossEntropy, DataAugmentation, DataManipulation])
def test_accumulation_changes_no_loss(kind):
    methods = [method_of(kind, 4, accumulate=parts) for parts in (1, 2, 7)]
    whole, *parted = ([row["loss"] for row in loop.train(m, batches_for(m))[0]["updates"]] for m in methods)
    assert parted == [pytest.approx(whole, abs=1e-4)] * 2


def test_bfloat16_stays_close_to_float32():
    gradients = []
    for dtype in (torch.float32, torch.bfloat16):
        method = method_of(DataAugmentation, 1)
        method.model.hardware = Hardware(dtype=dtype)
        updater = loop.Updater(method)
        updater.step(tiny_batch(method.model), 0.0)
        gradients.append(updater.gradient.vector)
    assert 1e-4 < relative_error(gradients[1], gradients[0]) < 0.15


@pytest.mark.parametrize("optimiser", ["adam", "scaled-adam"])
def test_an_interrupted_run_ends_with_the_numbers_of_an_unbroken_one(optimiser, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "READ_EVERY", 1)
    unbroken, broken, resumed = (
        method_of(DataManipulation, 6, dropout=0.2, optimiser=optimiser) for _ in range(3)
    )
    batches, checkpoint = batches_for(unbroken), tmp_path / "resume.pt"
    expected, _ = loop.train(unbroken, batches)

    def interrupted():
        yield from batches[:5]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.train(broken, interrupted(), checkpoint=checkpoint)
    logs, _ = loop.train(resumed, [None] * 4 + batches[4:], checkpoint=checkpoint)
    assert logs == expected
    assert torch.equal(weights(resumed.model), weights(unbroken.model))


def test_a_damaged_checkpoint_starts_the_stage_again(tmp_path):
    (tmp_path / "resume.pt").write_bytes(b"PK\x03\x04 and no more")
    method = method_of(CrossEntropy, 2)
    with pytest.warns(GecWarning, match="damaged"):
        logs, _ = loop.train(method, batches_for(method), checkpoint=tmp_path / "resume.pt")
    assert [row["update"] for row in logs["updates"]] == [1, 2]


@pytest.mark.parametrize("kind", [CrossEntropy, DataManipulation])
def test_a_loss_that_is_not_finite_stops_the_run(kind):
    method = method_of(kind, 2)
    method.model.module.lm_head.weight.data[5] = torch.nan
    with pytest.raises(GecError, match="not finite at update 1; lower .*learning_rate"):
        loop.train(method, batches_for(method))


def test_running_out_of_memory_names_the_setting():
    class Greedy(CrossEntropy):
        def loss(self, batch):
            raise torch.OutOfMemoryError(f"tried to allocate {count_tokens(batch)} GiB")

    method = method_of(Greedy, 1)
    with pytest.raises(GecError, match="out of memory: raise .*accumulate"):
        loop.train(method, batches_for(method))
