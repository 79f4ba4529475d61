"""The plain model calls transformers' own forward pass. The fast path must agree with it."""

import pytest

from gec_eb_lib.models.backends.plain import PlainModel
from gec_eb_lib.models.likelihood import weighted_loss
from gec_eb_lib.search.beam import beam_search
from tests.tiny import gradient_of, relative_error, tiny_batch, tiny_model


def da_loss(model, batch):
    inputs, memory = [[p.target, *p.candidates] for p in batch], model.encode([p.source for p in batch])
    return weighted_loss(
        model, memory, [p.target for p in batch], inputs, [1, 0.5, 0.3, 0.2], [0.1] * 4, False
    )


@pytest.mark.parametrize("family", ["t5", "bart"])
@pytest.mark.parametrize("uses_cache", [True, False])
def test_the_fast_path_gives_the_plain_loss_gradient_and_beams(family, uses_cache):
    fast = tiny_model(family)
    plain, batch = PlainModel(fast.module, fast.vocabulary, fast.hardware), tiny_batch(fast)
    plain.steps_by_cache = uses_cache
    losses = [da_loss(model, batch) for model in (fast, plain)]
    assert losses[0].item() == pytest.approx(losses[1].item(), rel=1e-5)
    assert relative_error(*(gradient_of(fast, loss) for loss in losses)) < 1e-4
    found = [beam_search(model, [pair.source for pair in batch], 3) for model in (fast, plain)]
    assert [[h.ids for h in row] for row in found[0]] == [[h.ids for h in row] for row in found[1]]


def test_beams_that_trail_by_the_margin_are_dropped_and_a_wide_one_drops_none():
    fast = tiny_model("t5")
    plain, sources = (
        PlainModel(fast.module, fast.vocabulary, fast.hardware),
        [p.source for p in tiny_batch(fast)],
    )
    ids = lambda found: [[h.ids for h in row] for row in found]  # noqa: E731
    assert ids(beam_search(plain, sources, 3, margin=1e3)) == ids(beam_search(plain, sources, 3))
    assert ids(beam_search(plain, sources, 3, margin=0.0)) == ids(beam_search(plain, sources, 1))
