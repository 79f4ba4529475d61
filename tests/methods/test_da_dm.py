import math
from collections import Counter
from dataclasses import replace

import pytest
import torch

from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.methods.rank_distribution import RankDistribution
from gec_eb_lib.models.batches import Pair
from gec_eb_lib.settings import Augmentation, Reweighting, Stage
from gec_eb_lib.training.loop import train
from tests.tiny import FAMILIES, gradient_of, plain_loss, relative_error, tiny_batch, tiny_model

THREE = Augmentation(n_candidates=3)


def bigram_model():
    """P(next | last input) is the softmax of one row of a table, so that losses can be worked by hand.

    Symbols: 0 start and pad, 1 end, 2 a, 3 b.
    """
    model = tiny_model("t5")
    rows = [[1, 1, 4, 2], [1, 1, 1, 1], [1, 2, 1, 4], [1, 4, 2, 1]]
    model.module = torch.nn.Embedding.from_pretrained(torch.tensor(rows).log(), freeze=False)
    model.encode = lambda sources: None
    model.decode = lambda memory, inputs: model.module(inputs.tokens)
    return model


# Target: a b end. Candidates: b b end, and a <pad> end.
BIGRAM_PAIR = Pair((2, 1), (2, 3, 1), ((3, 3, 1), (2, 0, 1)))


def test_equation_5_by_hand():
    gold, first, second = (
        -math.log(4 / 8 * 4 / 8 * 4 / 8),
        -math.log(4 / 8 * 1 / 8 * 4 / 8),
        -math.log(1 / 32),
    )
    loss = DataAugmentation(Setup(bigram_model(), Stage(), 1, 0)).loss([BIGRAM_PAIR])
    assert loss.item() == pytest.approx(gold + first / 2 + second / 2)


def test_the_reward_by_hand():
    """A step from input i to label y adds softmax(row i) - onehot(y) to row i of the gradient.

    In eighths, with the dev pair `a end`:
      dev:         start (1, 1, -4, 2)   a (1, -6, 1, 4)
      gold + y_1:  start (2, 2, -8, 4)   a (1, 2, 1, -4)   b (3, -4, 6, -5)
      gold + y_2:  start (3, -5, -4, 6)  a (2, 4, 2, -8)   b (1, -4, 2, 1)
    """
    setup = Setup(bigram_model(), Stage(), 1, 0, Augmentation(n_candidates=2))
    method = DataManipulation(setup)
    method.rewards.measure_dev_gradient([Pair((2, 1), (2, 1))])
    expected = [(44 - 26) / math.sqrt(76 * (88 + 22 + 86)), (26 - 52) / math.sqrt(76 * (86 + 88 + 22))]
    assert method.rewards.of([BIGRAM_PAIR]).tolist() == pytest.approx(expected, abs=1e-6)


def test_one_scorer_step_by_hand():
    """R - P * sum(R) = (0.2, 0, -0.2), and Adam's first step is the rate times the sign."""
    scorer = RankDistribution(3, rate=0.1)
    scorer.ascend([0.45, 0.25, 0.05], n_steps=1)
    assert scorer.logits.grad.tolist() == pytest.approx([0.2, 0, -0.2])
    total = math.exp(0.1) + 1 + math.exp(-0.1)
    assert scorer.probabilities() == pytest.approx([math.exp(0.1) / total, 1 / total, math.exp(-0.1) / total])


def test_the_scorer_converges_to_each_rewards_share():
    scorer = RankDistribution(4, rate=0.01)
    scorer.ascend([0.05, 0.1, 0.15, 0.2], n_steps=1000)
    assert scorer.probabilities() == pytest.approx([0.1, 0.2, 0.3, 0.4], abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_term_of_a_candidate_equal_to_the_target_is_the_gold_term(family):
    model = tiny_model(family)
    batch = [replace(pair, candidates=(pair.target,) * 4) for pair in tiny_batch(model)]
    setup = Setup(model, Stage(), 1, 0)
    assert DataAugmentation(setup).loss(batch).item() == 2 * CrossEntropy(setup).loss(batch).item()


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_tree_equals_separate_passes(family, released):
    model = tiny_model(family)
    batch = tiny_batch(model)
    options = Augmentation(smooth_candidates=False, loss_scale=0.5) if released else Augmentation()
    ours = DataAugmentation(Setup(model, Stage(label_smoothing=0.1), 1, 0, options)).loss(batch)
    gold = sum(plain_loss(model, pair, pair.target, 0.1) for pair in batch)
    others = sum(
        plain_loss(model, pair, c, 0.0 if released else 0.1) / 3 for pair in batch for c in pair.candidates
    )
    plain = 0.5 * gold + 0.5 * others if released else gold + others
    assert ours.item() == pytest.approx(plain.item(), rel=1e-5)
    assert relative_error(gradient_of(model, ours), gradient_of(model, plain)) < 1e-4


@pytest.mark.parametrize("accumulate", [1, 2])
@pytest.mark.parametrize("family", FAMILIES)
def test_rewards_equal_two_full_passes_for_each_rank(family, accumulate):
    model = tiny_model(family)
    *batch, dev = tiny_batch(model)
    method = DataManipulation(Setup(model, Stage(accumulate=accumulate), 1, 0, THREE))
    method.rewards.measure_dev_gradient([dev])
    of_dev, expected = gradient_of(model, plain_loss(model, dev, dev.target)), []
    for j in range(3):
        loss = sum(plain_loss(model, p, p.target) + plain_loss(model, p, p.candidates[j]) for p in batch)
        expected.append(
            torch.cosine_similarity(of_dev.double(), gradient_of(model, loss).double(), dim=0).item()
        )
    assert method.rewards.of(batch).tolist() == pytest.approx(expected, abs=1e-5)


def test_ranks_are_drawn_from_the_scorer_for_each_example():
    method = DataManipulation(Setup(bigram_model(), Stage(), 1, 0, Augmentation(n_candidates=2)))
    method.distribution.logits[:] = torch.tensor([0.2, 0.8]).log()
    drawn = Counter(pair.candidates for pair in method.prepare([BIGRAM_PAIR] * 2000, 0))
    assert set(drawn) == {(candidate,) for candidate in BIGRAM_PAIR.candidates}
    assert drawn[BIGRAM_PAIR.candidates[1:]] / 2000 == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (Reweighting(block=2, min_blocks=1), "dev reward reward loss loss dev reward loss"),
        (
            Reweighting(block=2, min_blocks=1, order="alternate"),
            "dev reward loss reward loss dev reward loss",
        ),
        (Reweighting(), "dev reward loss dev reward loss dev reward loss"),
    ],
)
def test_the_order_of_algorithm_1(options, expected):
    setup = Setup(bigram_model(), Stage(), 3, 0, Augmentation(n_candidates=2), options, [BIGRAM_PAIR])
    method, calls = DataManipulation(setup), []

    def spy(owner, name, word):
        original = getattr(owner, name)
        setattr(owner, name, lambda batch: calls.append(word) or original(batch))

    spy(method.rewards, "measure_dev_gradient", "dev"), spy(method.rewards, "of", "reward")
    spy(method, "loss", "loss")
    logs, _ = train(method, [[BIGRAM_PAIR]] * 3)
    assert calls == expected.split()
    assert [row["update"] for row in logs["scorer"]] == [1, 2, 3]


def test_the_released_draw_gives_a_whole_block_one_rank():
    setup = Setup(
        bigram_model(), Stage(), 9, 0, Augmentation(n_candidates=2), Reweighting(draw="block"), [BIGRAM_PAIR]
    )
    method, seen = DataManipulation(setup), set()
    for update in range(9):
        method.look_ahead([[BIGRAM_PAIR]], update)
        drawn = {pair.candidates for pair in method.prepare([BIGRAM_PAIR] * 20, update)}
        assert len(drawn) == 1
        seen |= drawn
    assert len(seen) == 2
