import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from gec_eb_lib.errors import GecError
from gec_eb_lib.methods import rn_sent, schedules
from gec_eb_lib.methods.ad_bridge import AdaptiveBridge
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.da import DataAugmentation
from gec_eb_lib.methods.dm import DataManipulation
from gec_eb_lib.methods.re_dp import CandidatesAlone, DeltaWeighting, candidate_log_probs, delta_weights
from gec_eb_lib.methods.rn_sent import SentenceNoise, bleu, oracle
from gec_eb_lib.methods.rn_word import WordNoise
from gec_eb_lib.methods.ss import ScheduledSampling
from gec_eb_lib.methods.two_pass import Marked
from gec_eb_lib.models.batches import Pair
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.beam import Hypothesis
from gec_eb_lib.settings import Augmentation, Baselines, Reweighting, Stage
from gec_eb_lib.training import loop
from tests.tiny import FAMILIES, gradient_of, native_logits, relative_error, tiny_batch, tiny_model

END, A, B = 1, 2, 3
# At update 0 of any run, 1 - p and alpha are 1/2; then both rise.
OFTEN = Baselines(decay=1, decay_updates=2, bridge_warmup=0, bridge_similarity=0)
NOISY = [ScheduledSampling, WordNoise, SentenceNoise, AdaptiveBridge]


def bigram_model():
    """P(next | last input) in eighths, over start, end, a, b. Its best output is a b end."""
    model = tiny_model("t5")
    table = torch.tensor([[1, 1, 4, 2], [2, 2, 2, 2], [1, 2, 1, 4], [1, 4, 2, 1]]).log()
    model.encode = lambda sources: None
    model.decode = lambda memory, inputs: table[inputs.tokens]
    return model


def method_of(kind, model, n_updates=1, baselines=OFTEN, **stage):
    return kind(Setup(model, Stage(learning_rate=1e-3, **stage), n_updates, 1, baselines=baselines))


def batch_for(method, seed=0):
    batch = tiny_batch(method.model, seed=seed)[::3]
    if isinstance(method, DeltaWeighting | CandidatesAlone):
        return [replace(pair, weights=(0.5, 0.3, 0.2)) for pair in batch]
    return [replace(pair, candidates=()) for pair in batch]


def test_the_decay_gives_table_8_in_the_middle_of_each_epoch():
    shares = [schedules.decay(Baselines(), (epoch + 0.5) / 7) for epoch in range(7)]
    assert [round(share, 2) for share in shares] == [0.01, 0.02, 0.03, 0.05, 0.07, 0.11, 0.17]
    assert round(schedules.decay(Baselines(decay_updates=690), 6.5 / 7), 2) == 0.86
    assert schedules.decay(Baselines(decay=1, decay_updates=10**6), 1) == 1


def test_alpha_by_hand():
    alphas = [schedules.bridge(Baselines(), n / 7) for n in (0, 4, 7)]
    assert alphas == pytest.approx([1 - 1 / (1 + math.exp(-4)), 0.5, 1 - 1 / (1 + math.exp(3))])


def test_ss_by_hand():
    """Target b a a end. The first pass reads start b a, and so proposes a, end and b.

    With tokens 0 and 2 switched, the second reads start a a b, and gives the labels 2, 1, 1 and 4 eighths.
    """
    method = method_of(ScheduledSampling, bigram_model())
    batch = [Marked((), (A, END)), Marked((), (B, A, A, END), positions=(0, 2))]
    assert method.first_pass(batch, None) == [(A, END), (A, A, B, END)]
    assert method.summary(batch)["changed"] == 2
    assert method.loss(batch[1:]).item() == pytest.approx(-math.log(2 * 1 * 1 * 4 / 8**4))


def test_a_switch_to_the_gold_token_is_no_change():
    method = method_of(ScheduledSampling, bigram_model())
    batch = [Marked((), (A, B, END), positions=(0, 1))]
    method.loss(batch)
    assert method.summary(batch) == {"tokens": 3, "changed": 0, "p_switch": 0.0}


def test_ss_has_a_coin_a_token_and_ad_bridge_a_coin_a_sentence():
    model, batch = bigram_model(), [Pair((), (A, B, END))] * 4000
    for kind, outcomes in (ScheduledSampling, [(), (0,), (1,), (0, 1)]), (AdaptiveBridge, [(), (0, 1)]):
        seen = Counter(pair.positions for pair in method_of(kind, model).prepare(batch, 0))
        assert seen == pytest.approx(dict.fromkeys(outcomes, 4000 / len(outcomes)), abs=100)


def test_rn_word_draws_from_the_first_pass():
    """The arg max of logits plus Gumbel noise is a sample of their softmax: 1, 1, 4 and 2 eighths."""
    batch = [Marked((), (B, END), positions=(0,), seed=seed) for seed in range(4000)]
    seen = Counter(ids[0] for ids in method_of(WordNoise, bigram_model()).first_pass(batch, None))
    assert [seen[symbol] / 4000 for symbol in range(4)] == pytest.approx(
        [1 / 8, 1 / 8, 4 / 8, 2 / 8], abs=0.02
    )


@pytest.mark.parametrize(("alpha", "expected"), [(0.1, A), (0.3, B)])
def test_ad_bridge_by_hand(alpha, expected):
    """The model proposes a for the gold b, and their cosine is 0.8. Beta is 0.775, or 0.825."""
    model = bigram_model()
    table = model.module.decoder.embed_tokens.weight.data.zero_()
    table[A, 0], table[B, :2] = 2, torch.tensor([4.0, 3.0])
    table[END, 2] = 1
    method = method_of(AdaptiveBridge, model, baselines=Baselines())
    method.p_switch = alpha
    batch = [Marked((), (B, END), positions=(0,)), Marked((), (B, A, END), positions=(0, 1))]
    # In the second, the proposed a is a gold token elsewhere, and the proposed end is like no gold token.
    assert method.first_pass(batch, None) == [(expected, END), (A, A, END)]


def test_the_two_choices_of_rn_sent_by_hand():
    """Two scattered edits break nearly every n-gram; three edits in a row leave a run of four."""
    target, scattered, in_a_row = (2, 3, 4, 5, 6, 7, 8, 1), (2, 3, 9, 5, 9, 7, 8, 1), (2, 3, 4, 5, 9, 9, 9, 1)
    assert bleu(scattered[:-1], target[:-1]) == pytest.approx((5 / 7 * 3 / 7 * 1 / 6 * 1 / 5) ** 0.25)
    assert bleu(in_a_row[:-1], target[:-1]) == pytest.approx((4 / 7 * 4 / 7 * 3 / 6 * 2 / 5) ** 0.25)
    assert oracle([in_a_row, scattered], target, "edits") == scattered
    assert oracle([scattered, in_a_row], target, "bleu") == in_a_row


def test_bleu_equals_sacrebleu():
    sacrebleu, rng = pytest.importorskip("sacrebleu"), random.Random(0)
    peer = sacrebleu.BLEU(smooth_method="add-k", smooth_value=1, tokenize="none", effective_order=True)
    for length in [*range(1, 12)] * 5:
        made, wanted = (tuple(rng.choices(range(3), k=length)) for _ in range(2))
        expected = peer.sentence_score(" ".join(map(str, made)), [" ".join(map(str, wanted))]).score
        assert 100 * bleu(made, wanted) == pytest.approx(expected)


def test_rn_sent_by_hand(monkeypatch):
    """Of b a and a a, the second is one edit from the target a b. It is read, with no gold term."""
    found = [[Hypothesis((B, A, END), -1.0), Hypothesis((A, A, END), -2.0)]]
    monkeypatch.setattr(rn_sent, "beam_search", lambda *_, **__: found)
    method = method_of(SentenceNoise, bigram_model(), baselines=Baselines(decay=1, decay_updates=99))
    method.model.vocabulary.decode = lambda ids: " ".join(map(str, ids[:-1]))
    prepared = method.prepare([Pair((A, END), (A, B, END))], 1)
    assert method.loss(prepared).item() == pytest.approx(-math.log(4 * 4 * 2 / 8**3))
    assert method.summary(prepared) == {"tokens": 3, "changed": 1, "p_switch": 1.0}
    assert method.logs["sentences"] == [{"update": 2, "n_sentences": 1, "n_erroneous": 1, "n_edits": 1}]


def test_rn_sent_replaces_whole_batches_by_noisy_outputs_of_the_targets_lengths(monkeypatch):
    monkeypatch.setattr(rn_sent, "SEARCH_TOKENS", 10)
    method = method_of(SentenceNoise, tiny_model("t5"), 10**6)
    batch, vocabulary = batch_for(method), method.model.vocabulary
    replaced = [b for b in (method.prepare(batch, update) for update in range(8)) if b != batch]
    assert 2 <= len(replaced) == len(method.logs["sentences"]) < 8
    assert len({tuple(noisy) for noisy in replaced}) == len(replaced)
    for noisy in replaced:
        assert {replace(pair, decoder_input=()) for pair in noisy} == set(batch)
        assert all(pair.decoder_input.index(vocabulary.end) == len(pair.target) - 1 for pair in noisy)


def test_delta_weights_by_hand():
    """The deltas -3, 1, 1 and 2 stand at percentiles 1/8, 1/2, 1/2 and 7/8: weights 7, 4, 4 and 1 eighths."""
    minus, plus = np.array([[-5.0, -1.0], [-2.0, -4.0]]), np.array([[-2.0, -2.0], [-4.0, -5.0]])
    np.testing.assert_allclose(delta_weights(minus, plus), [[7 / 11, 4 / 11], [1 / 5, 4 / 5]])


def test_re_dp_by_hand():
    """Target a b end. Reading gold gives it 4 * 4 * 4, b b gives 4 * 1 * 4, and a a gives 4 * 4 * 2."""
    model, pair = bigram_model(), Pair((), (A, B, END), ((B, B, END), (A, A, END)))
    gold, first, second = (math.log(n / 8**3) for n in (64, 16, 32))
    log_probs = candidate_log_probs(model, [pair, Pair((), (END,), ((END,), (END,)))], True)
    np.testing.assert_allclose(log_probs, [[first, second], [math.log(1 / 8)] * 2], rtol=1e-6)
    loss = method_of(DeltaWeighting, model).loss([replace(pair, weights=w) for w in [(0.9, 0.1), (0.3, 0.7)]])
    assert loss.item() == pytest.approx(-(2 * gold + 1.2 * first + 0.8 * second))


def test_re_dp_with_equal_weights_is_da():
    model = tiny_model("t5")
    options = Augmentation(mask_pads=False, smooth_candidates=False, loss_scale=0.5)
    setup = Setup(model, Stage(label_smoothing=0.1), 1, 0, options)
    batch = [replace(pair, weights=(1 / 3,) * 3) for pair in tiny_batch(model)]
    assert DeltaWeighting(setup).loss(batch).item() == pytest.approx(
        DataAugmentation(setup).loss(batch).item()
    )


def test_theta_minus_reads_one_candidate_and_never_gold():
    method = method_of(CandidatesAlone, bigram_model())
    prepared = method.prepare([Pair((), (A, B, END), ((B, B, END), (A, A, END)))] * 50, 0)
    n_first = sum(pair.decoder_input == (B, B, END) for pair in prepared)
    expected = -n_first * math.log(16 / 8**3) - (50 - n_first) * math.log(32 / 8**3)
    assert 15 < n_first < 35 and method.loss(prepared).item() == pytest.approx(expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_ss_equals_two_passes_of_the_back_end(family):
    method = method_of(ScheduledSampling, model := tiny_model(family))
    batch, expected = method.prepare(batch_for(method), 0), 0
    for pair in batch:
        proposed = native_logits(model, pair.source, pair.target).argmax(-1).tolist()
        mixed = [proposed[t] if t in pair.positions else gold for t, gold in enumerate(pair.target)]
        logits = native_logits(model, pair.source, mixed)
        expected += torch.nn.functional.cross_entropy(logits, torch.tensor(pair.target), reduction="sum")
    assert relative_error(gradient_of(model, method.loss(batch)), gradient_of(model, expected)) < 1e-4
    assert method.summary(batch)["changed"] > 0


def test_the_first_pass_has_no_dropout():
    model, inputs = tiny_model("bart"), []
    for dropout in (0.0, 0.5):
        method = method_of(WordNoise, model, dropout=dropout)
        method.choose_tokens = lambda logits, pair: (1000 * logits[:, 0]).long() % 50  # shows any noise
        batch = method.prepare(batch_for(method), 0)
        with model.dropping(dropout):
            inputs.append(method.first_pass(batch, model.encode([pair.source for pair in batch])))
    assert inputs[0] == inputs[1]


def test_nothing_to_switch_means_no_first_pass():
    method, calls = method_of(ScheduledSampling, model := bigram_model()), []
    model.decode = lambda *arguments, decode=model.decode: calls.append(1) or decode(*arguments)
    assert method.loss([Marked((), (A, B, END))]).item() == pytest.approx(math.log(8))
    assert len(calls) == 1


@pytest.mark.parametrize("kind", NOISY)
def test_in_bfloat16_every_weight_gets_a_gradient(kind):
    method = method_of(kind, tiny_model("t5"), baselines=replace(OFTEN, decay_updates=99))
    method.model.hardware = Hardware(dtype=torch.bfloat16)
    updater = loop.Updater(method)
    updater.step(method.prepare(batch_for(method), 1), 0.0)
    assert all(view.any() for view in updater.gradient.views)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", [*NOISY, DeltaWeighting, CandidatesAlone])
def test_accumulation_changes_nothing(kind, family):
    methods = [method_of(kind, tiny_model(family), 3, accumulate=parts) for parts in (1, 2)]
    whole, parted = (loop.train(m, [batch_for(m, seed) for seed in range(3)])[0] for m in methods)
    assert parted["updates"] == [pytest.approx(row, abs=1e-4) for row in whole["updates"]]
    assert parted.get("sentences") == whole.get("sentences")
    assert all(("p_switch" in row) == (kind in NOISY) for row in whole["updates"])
    if kind is not AdaptiveBridge:  # a random model's tokens are like no gold token
        assert any(0 < row["changed"] < row["tokens"] for row in whole["updates"])


@pytest.mark.parametrize("kind", [*NOISY, DeltaWeighting, CandidatesAlone])
def test_a_resumed_run_ends_as_an_unbroken_one(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop, "READ_EVERY", 2)
    unbroken, broken, resumed = (method_of(kind, tiny_model("t5"), 4, dropout=0.2) for _ in range(3))
    batches = [batch_for(unbroken, seed) for seed in range(4)]
    expected, _ = loop.train(unbroken, batches)
    loop.train(broken, batches[:3], checkpoint=tmp_path / "resume.pt")
    logs, _ = loop.train(resumed, [None] * 2 + batches[2:], checkpoint=tmp_path / "resume.pt")
    assert logs == expected
    assert all(map(torch.equal, resumed.model.module.parameters(), unbroken.model.module.parameters()))


@pytest.mark.parametrize("kind", NOISY)
def test_a_diverged_model_stops_the_run_with_a_message(kind):
    method = method_of(kind, tiny_model("t5"), 2, replace(OFTEN, decay_updates=99))
    method.model.module.lm_head.weight.data[5] = torch.nan
    with pytest.raises(GecError, match="not finite at update 1"):
        loop.train(method, [batch_for(method)] * 2)


@pytest.mark.parametrize(
    ("kind", "tokens", "changed"), [(CrossEntropy, 3, 0), (DataAugmentation, 9, 4), (DataManipulation, 6, 2)]
)
def test_the_tokens_that_ce_da_and_dm_read(kind, tokens, changed):
    pair = Pair((5, END), (5, 6, END), () if kind is CrossEntropy else ((7, 7, END), (0, 5, END)))
    options = Augmentation(n_candidates=2), Reweighting(scorer_steps=1)
    (row,) = loop.train(kind(Setup(tiny_model("t5"), Stage(), 1, 0, *options, [pair])), [[pair]])[0][
        "updates"
    ]
    assert (row["tokens"], row["changed"]) == (tokens, changed)


def test_a_decoder_input_of_another_length_is_refused():
    with pytest.raises(GecError, match="has 2 tokens, and its target 3"):
        Pair((), (A, B, END), decoder_input=(A, END))
