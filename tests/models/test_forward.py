import numpy as np
import pytest
import torch
import transformers

from gec_eb_lib.models.backends.fast_families import T5
from gec_eb_lib.models.layers import drop
from gec_eb_lib.models.likelihood import token_log_probs, weighted_loss
from gec_eb_lib.models.packing import pack
from gec_eb_lib.runtime.hardware import Hardware
from tests.tiny import FAMILIES, gradient_of, native_logits, relative_error, tiny_batch, tiny_model


def gated_t5():
    """The shape of Flan-T5: a gated feed-forward block and an unscaled output."""
    plain = tiny_model("t5")
    options = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 2, "vocab_size": 60}
    config = transformers.T5Config(**options, feed_forward_proj="gated-gelu", tie_word_embeddings=False)
    return T5(transformers.T5ForConditionalGeneration(config), plain.vocabulary, plain.hardware)


@pytest.mark.parametrize("family", [*FAMILIES, "gated t5"])
def test_packed_loss_and_gradient_equal_the_back_ends_own(family):
    model = gated_t5() if family == "gated t5" else tiny_model(family)
    batch = tiny_batch(model)
    targets = [pair.target for pair in batch]
    ours = weighted_loss(
        model, model.encode([p.source for p in batch]), targets, [[t] for t in targets], [1], [0.1]
    )
    native = sum(
        torch.nn.functional.cross_entropy(
            native_logits(model, p.source, p.target),
            torch.tensor(p.target),
            reduction="sum",
            label_smoothing=0.1,
        )
        for p in batch
    )
    assert ours.item() == pytest.approx(native.item(), rel=1e-5)
    assert relative_error(gradient_of(model, ours), gradient_of(model, native)) < 1e-4


@pytest.mark.parametrize("family", FAMILIES)
def test_a_masked_pad_is_unseen_and_takes_no_position(family):
    model = tiny_model(family)
    pair, pad = tiny_batch(model)[0], model.vocabulary.pad
    padded = (pad, *pair.target[:2], pad, *pair.target[2:])
    ours = model.decode(model.encode([pair.source]), model.decoder_inputs([[padded]]))
    not_after_a_pad = [t for t in range(len(padded)) if t not in (1, 4)]
    torch.testing.assert_close(
        ours[not_after_a_pad], native_logits(model, pair.source, pair.target), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(("family", "mask_pads"), [("fairseq", True), ("t5", False), ("bart", False)])
def test_pad_slots_equal_the_back_ends_own(family, mask_pads):
    """fairseq masks inner pads, as in the authors' code; transformers reads them as tokens."""
    model = tiny_model(family)
    pair = tiny_batch(model)[0]
    padded = (*pair.target[:2], model.vocabulary.pad, *pair.target[3:])
    ours = model.decode(model.encode([pair.source]), model.decoder_inputs([[padded]], mask_pads))
    torch.testing.assert_close(ours, native_logits(model, pair.source, padded), atol=1e-4, rtol=0)


def test_sequences_share_the_nodes_of_their_common_prefix():
    grid = np.array(
        [[[9, 1, 2, 3], [9, 1, 5, 3], [9, 1, 5, 4]], [[9, 1, -1, -1], [9, 1, -1, -1], [9, 7, -1, -1]]]
    )
    packed = pack(grid, Hardware())
    assert packed.tokens.tolist() == [9, 1, 2, 3, 5, 3, 4, 9, 1, 7]
    assert packed.positions.tolist() == [0, 1, 2, 3, 2, 3, 3, 0, 1, 1]
    assert packed.layout.node_at[0].tolist() == [[0, 1, 2, 3], [0, 1, 4, 5], [0, 1, 4, 6]]
    assert packed.layout.node_at[1, :, :2].tolist() == [[7, 8], [7, 8], [7, 9]]


@pytest.mark.parametrize("family", FAMILIES)
def test_neither_padding_nor_batch_order_changes_a_probability(family):
    model = tiny_model(family)

    def log_probs(batch):
        return token_log_probs(
            model, *zip(*((p.source, p.target, p.candidates[0]) for p in batch), strict=True)
        )

    batch = tiny_batch(model)
    for pair, together, backwards in zip(batch, log_probs(batch), log_probs(batch[::-1])[::-1], strict=True):
        assert together == pytest.approx(log_probs([pair])[0], abs=1e-4)
        assert together == pytest.approx(backwards, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_dropout_acts_only_where_it_is_asked_for(family):
    model = tiny_model(family)
    pair = tiny_batch(model)[0]

    def logits():
        return model.decode(model.encode([pair.source]), model.decoder_inputs([[pair.target]]))

    before = logits()
    with model.dropping(0.3):
        assert not torch.allclose(logits(), before)
    assert torch.equal(logits(), before)


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_token_weights_scale_each_token_s_loss(family):
    model = tiny_model(family)
    sources, targets = (
        [model.vocabulary.encode(text) for text in texts] for texts in (("a b", "c"), ("a b c", "d"))
    )
    weights = [[float(t + b) for t in range(len(target))] for b, target in enumerate(targets)]
    log_probs = token_log_probs(model, sources, targets, targets)
    expected = -sum(w * p for row in zip(weights, log_probs, strict=True) for w, p in zip(*row, strict=True))
    inputs = [[target, target] for target in targets]
    found = weighted_loss(
        model, model.encode(sources), targets, inputs, [0.25, 0.75], [0, 0], token_weights=weights
    )
    assert found.item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_dropout_drops_its_share_independently_and_follows_the_seed(rate):
    values = torch.ones(501, 399, requires_grad=True)
    torch.manual_seed(1)
    first, second = drop(values, rate), drop(values, rate)
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    gone = first == 0
    shares = [gone, gone & (second == 0), gone[:, 1:] & gone[:, :-1]]
    assert [each.float().mean() for each in shares] == pytest.approx([rate, rate**2, rate**2], abs=0.004)
    assert torch.equal(torch.autograd.grad(first.sum(), values)[0], first)
    torch.manual_seed(1)
    assert torch.equal(drop(values, rate), first)
