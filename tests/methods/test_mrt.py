import math
from dataclasses import replace

import pytest
import torch

from gec_eb_lib.methods.ce import Setup
from gec_eb_lib.methods.mrt import MinimumRisk, risk
from gec_eb_lib.models.batches import Pair
from gec_eb_lib.settings import Baselines, Stage
from tests.methods.test_da_dm import bigram_model
from tests.tiny import FAMILIES, gradient_of, plain_loss, relative_error, tiny_batch, tiny_model


@pytest.mark.parametrize(
    ("target", "candidate", "expected"),
    [
        ("A b C", "A b C", 0),
        ("A b C", "A b c", 1 - 5 / 6),  # P = 1, R = 1/2
        ("A b c", "A b C", 1 - 5 / 9),  # P = 1/2, R = 1
        ("A b c", "a b c", 1),
        ("a b c", "a b C", 1),
        ("a b c", "a b c", 0),
    ],
)
def test_a_risk_by_hand(target, candidate, expected):
    assert risk("a b c", target, candidate) == pytest.approx(expected)


def test_the_loss_by_hand():
    """`a b end` has the probability 1/8, `b end` 2/8 * 4/8, and `a a a end` 4/8 * 1/8 * 1/8 * 2/8."""
    pair = Pair((2, 1), (2, 3, 1), candidates=((3, 1), (2, 2, 2, 1)), weights=(0.25, 1.0))
    setup = Setup(bigram_model(), Stage(), 1, 0, baselines=Baselines(risk_weight=2))
    expected = math.log(8) + 2 * (64 / 65 * 0.25 + 1 / 65 * 1.0)
    assert MinimumRisk(setup).loss([pair]).item() == pytest.approx(expected)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_tree_gives_the_gradient_of_one_pass_for_each_candidate(family, smoothing):
    model = tiny_model(family)
    end, batch = (model.vocabulary.end,), []
    for pair in tiny_batch(model):
        *words, _ = pair.target
        candidates = (pair.target, (*words[:-1], words[0], *end), (*words, words[-1], *end))
        batch.append(replace(pair, candidates=candidates, weights=(0.0, 0.4, 1.0)))

    def plain(pair):
        totals = torch.stack([-plain_loss(model, replace(pair, target=ids), ids) for ids in pair.candidates])
        expected_risk = totals.softmax(0) @ torch.tensor(pair.weights)
        return plain_loss(model, pair, pair.target, smoothing) + 30 * expected_risk

    method = MinimumRisk(
        Setup(model, Stage(label_smoothing=smoothing), 1, 0, baselines=Baselines(risk_weight=30))
    )
    ours, expected = method.loss(batch), sum(map(plain, batch))
    assert ours.item() == pytest.approx(expected.item(), rel=1e-5)
    assert relative_error(gradient_of(model, ours), gradient_of(model, expected)) < 1e-4
