"""The plain model calls transformers' own forward pass. The fast path must agree with it."""

import pytest
import torch
import transformers

from gec_eb_lib.methods.ce import gold_loss
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.models.backends.plain import PlainModel
from gec_eb_lib.models.likelihood import weighted_loss
from gec_eb_lib.search.beam import beam_search
from gec_eb_lib.search.decoding import decode
from tests.tiny import SENTENCES, gradient_of, native_logits, relative_error, tiny_batch, tiny_model


def da_loss(model, batch):
    inputs, memory = [[p.target, *p.candidates] for p in batch], model.encode([p.source for p in batch])
    return weighted_loss(
        model, memory, [p.target for p in batch], inputs, [1, 0.5, 0.3, 0.2], [0.1] * 4, False
    )


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_the_fast_path_gives_the_plain_loss_gradient_and_beams(family):
    fast = tiny_model(family)
    plain, batch = PlainModel(fast.module, fast.vocabulary, fast.hardware), tiny_batch(fast)
    losses = [da_loss(model, batch) for model in (fast, plain)]
    assert losses[0].item() == pytest.approx(losses[1].item(), rel=1e-5)
    assert relative_error(*(gradient_of(fast, loss) for loss in losses)) < 1e-4
    found = [beam_search(model, [pair.source for pair in batch], 3) for model in (fast, plain)]
    assert [[h.ids for h in row] for row in found[0]] == [[h.ids for h in row] for row in found[1]]


def test_a_family_without_a_fast_path_trains_and_decodes(tmp_path):
    like = tiny_model("t5")
    sides = {
        f"{side}_{key}": 2
        for side in ("encoder", "decoder")
        for key in ("layers", "attention_heads", "ffn_dim")
    }
    symbols = {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0, "forced_eos_token_id": None}
    module = transformers.MarianMTModel(
        transformers.MarianConfig(vocab_size=60, d_model=16, **sides, **symbols)
    )
    PlainModel(module, like.vocabulary, like.hardware).save(tmp_path)
    model, (pair, *_) = open_any(tmp_path, like.hardware), tiny_batch(like)
    logits = native_logits(model, pair.source, pair.target)
    own = torch.nn.functional.cross_entropy(logits, torch.tensor(pair.target), reduction="sum").item()
    with model.dropping(0.5):
        assert gold_loss(model, [pair], 0.0).item() != pytest.approx(own, rel=1e-5)
    assert gold_loss(model, [pair], 0.0).item() == pytest.approx(own, rel=1e-5)
    assert decode(model, SENTENCES, 2, best_only=True) == decode(model, SENTENCES, 2)
