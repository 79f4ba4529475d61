import pytest
import torch
from torch.nn import functional

from gec_eb_lib.runtime import hardware, products
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.runtime.products import OneDnnProducts, has_onednn
from tests.tiny import (
    FAMILIES,
    gradient_of,
    native_logits,
    plain_loss,
    relative_error,
    tiny_batch,
    tiny_model,
)

pytestmark = pytest.mark.skipif(not has_onednn(), reason="this build of torch has no oneDNN")


@pytest.fixture
def calls(monkeypatch):
    """Sends every product through oneDNN, however small, and on any maker's processor."""
    made, multiply = [], products.onednn_linear
    monkeypatch.setattr(products, "MIN_WORK", 1)
    monkeypatch.setattr(products, "onednn_linear", lambda *args: made.append(1) or multiply(*args))
    monkeypatch.setattr(hardware, "onednn_beats_mkl", lambda: True)
    return made


@pytest.mark.parametrize("shape", [(6,), (5, 6), (2, 3, 6)])
@pytest.mark.parametrize("n_operands", [2, 3])
@pytest.mark.parametrize("frozen", [None, 0, 1])
def test_a_product_and_its_gradients_are_torchs_own(calls, shape, n_operands, frozen):
    torch.manual_seed(0)
    every_other = torch.randn(*shape, 2)[..., 0]
    operands = [every_other, torch.randn(6, 4).T, torch.randn(4)][:n_operands]
    trained = [each.requires_grad_() for i, each in enumerate(operands) if i != frozen]
    expected = functional.linear(*operands)
    with OneDnnProducts():
        ours = functional.linear(*operands)
    torch.testing.assert_close(ours, expected)
    gradients = [torch.autograd.grad(output.square().sum(), trained) for output in (ours, expected)]
    torch.testing.assert_close(*gradients)
    assert len(calls) == (3 if frozen is None else 2)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_models_gradient_is_that_of_its_own_forward_pass(calls, family):
    model = tiny_model(family)
    pair = tiny_batch(model)[0]
    logits = native_logits(model, pair.source, pair.target)
    loss = functional.cross_entropy(logits, torch.tensor(pair.target), reduction="sum")
    expected = gradient_of(model, loss)
    assert not calls
    assert relative_error(gradient_of(model, plain_loss(model, pair, pair.target)), expected) < 1e-5
    assert calls


def test_decoding_and_bfloat16_keep_torchs_kernels(calls):
    layer, rows = torch.nn.Linear(4, 4), torch.ones(2, 4)
    with torch.no_grad(), Hardware().autocast():
        layer(rows)
    with Hardware(dtype=torch.bfloat16).autocast():
        assert layer(rows).dtype == torch.bfloat16
    assert not calls
