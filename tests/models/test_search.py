import functools

import pytest
import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.beam import Hypothesis, beam_search, length_limit, top_symbols
from gec_eb_lib.search.best_first import Frontier, best_first_search
from gec_eb_lib.search.decoders import RIVALS_MARGIN
from gec_eb_lib.search.decoding import BEST_ONLY_MARGIN, decode
from gec_eb_lib.search.prepacking import prepacked
from gec_eb_lib.search.stepping import TREES, Stepper
from gec_eb_lib.settings import Stage
from gec_eb_lib.training.loop import train
from tests.tiny import FAMILIES, SENTENCES, native_logits, tiny_batch, tiny_model


@functools.cache
def half_trained(family, n_updates=50):
    """Unsure enough for beams to cross, and sure enough for them to end by themselves."""
    model = tiny_model(family)
    batch, stage = tiny_batch(model), Stage(learning_rate=4e-3)
    train(CrossEntropy(Setup(model, stage, n_updates, 0)), [batch] * n_updates)
    return model, [pair.source for pair in batch]


@pytest.fixture(params=list(TREES))
def either_tree(request, monkeypatch):
    """The GPU's way of attending also runs on a CPU."""
    monkeypatch.setitem(TREES, "cpu", TREES[request.param])


def native_beams(model, source, beam):
    limit, vocabulary = length_limit(model, source), model.vocabulary
    if hasattr(model.module, "config"):
        result = model.module.generate(
            torch.tensor([source]),
            num_beams=beam,
            num_return_sequences=beam,
            early_stopping=True,
            max_new_tokens=limit,
            min_new_tokens=1,
            suppress_tokens=[vocabulary.pad],
            return_dict_in_generate=True,
            output_scores=True,
        )
        rows = [row[1:] for row in result.sequences.tolist()]
        ids = [tuple(row[: row.index(vocabulary.end) + 1]) for row in rows]
        return list(zip(ids, result.sequences_scores.tolist(), strict=True))
    from fairseq.sequence_generator import SequenceGenerator

    generator = SequenceGenerator([model.module], vocabulary.dictionary, beam_size=beam, max_len_b=limit - 1)
    sample = {"net_input": {"src_tokens": torch.tensor([source]), "src_lengths": torch.tensor([len(source)])}}
    return [(tuple(h["tokens"].tolist()), h["score"].item()) for h in generator.generate([], sample)[0]]


@pytest.mark.parametrize("beam", [2, 5])
@pytest.mark.parametrize("family", FAMILIES)
def test_beams_equal_the_back_ends_own(family, beam, either_tree):
    model, sources = half_trained(family)
    for source, ours in zip(sources, beam_search(model, sources, beam), strict=True):
        ids, scores = zip(*native_beams(model, source, beam), strict=True)
        assert [h.ids for h in ours] == list(ids)
        assert [h.score for h in ours] == pytest.approx(scores, abs=1e-4)


def test_an_untrained_model_is_stopped_at_the_length_limit_as_in_fairseq():
    model = tiny_model("fairseq")
    source = tiny_batch(model)[0].source
    ours = beam_search(model, [source], 3)[0]
    assert max(len(h.ids) for h in ours) == length_limit(model, source)
    assert [h.ids for h in ours] == [ids for ids, _ in native_beams(model, source, 3)]


@pytest.mark.parametrize("family", FAMILIES)
def test_beam_one_is_greedy(family):
    model, sources = half_trained(family)
    for source, (ours,) in zip(sources, beam_search(model, sources, 1), strict=True):
        greedy = []
        while model.vocabulary.end not in greedy:
            greedy.append(native_logits(model, source, [*greedy, 0])[-1].argmax().item())
        assert ours.ids == tuple(greedy)


@pytest.mark.parametrize("family", FAMILIES)
def test_batch_order_changes_no_beam(family):
    model, sources = half_trained(family)
    forwards, backwards = beam_search(model, sources, 4), beam_search(model, sources[::-1], 4)[::-1]
    assert [[h.ids for h in row] for row in forwards] == [[h.ids for h in row] for row in backwards]


@pytest.mark.parametrize("family", FAMILIES)
def test_best_first_search_finds_the_best_output_with_less_work(family, monkeypatch):
    model, sources = half_trained(family, n_updates=300)
    n_rows, extend = [], Stepper.extend
    monkeypatch.setattr(
        Stepper, "extend", lambda self, *rows: n_rows.append(len(rows[0])) or extend(self, *rows)
    )
    ours = best_first_search(model, sources, 5, BEST_ONLY_MARGIN)
    n_ours, full = sum(n_rows), beam_search(model, sources, 5)
    for found, plain in zip(ours, full, strict=True):  # it scores higher where the full search stops early
        assert found[0].ids == plain[0].ids or found[0].score > plain[0].score
    assert n_ours < (sum(n_rows) - n_ours) / 2


@pytest.mark.parametrize("family", FAMILIES)
def test_prefixes_of_different_lengths_in_one_step_get_the_back_ends_probabilities(family, either_tree):
    model, sources = half_trained(family)
    lists = best_first_search(model, sources, 5, RIVALS_MARGIN)
    assert max(map(len, lists)) > 1
    for source, row in zip(sources, lists, strict=True):
        assert len({h.ids for h in row}) == len(row) and row == sorted(row, key=lambda h: -h.score)
        for h in row:
            log_probs = native_logits(model, source, h.ids).log_softmax(-1)
            assert h.score == pytest.approx(log_probs[range(len(h.ids)), h.ids].mean().item(), abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_in_bfloat16_a_search_scores_its_outputs_nearly_as_in_float32(family, either_tree, monkeypatch):
    model, sources = half_trained(family)
    with monkeypatch.context() as patch:
        patch.setattr(model, "hardware", Hardware(dtype=torch.bfloat16))
        with prepacked([model]):
            lists = beam_search(model, sources, 2)
    for source, (best, _) in zip(sources, lists, strict=True):
        log_probs = native_logits(model, source, best.ids).log_softmax(-1)
        assert best.score == pytest.approx(log_probs[range(len(best.ids)), best.ids].mean().item(), abs=0.05)


def test_a_sleeping_rival_wakes_when_the_leader_stumbles():
    end, frontier = 0, Frontier(beam=2, margin=1.0, end=0)
    table = {
        (): {1: -0.1, 2: -3.0},
        (1,): {3: -0.1},
        (1, 3): {4: -5.0},
        (1, 3, 4): {end: 0.0},
        (2,): {3: 0.0},
        (2, 3): {4: 0.0},
        (2, 3, 4): {end: 0.0},
    }
    steps = []
    while taken := frontier.take():
        steps.append([prefix.ids for prefix in taken])
        for prefix in taken:
            frontier.add(prefix, 0, [*table[prefix.ids].values()], [*table[prefix.ids]])
    assert steps[:4] == [[()], [(1,)], [(1, 3)], [(2,), (1, 3, 4)]]
    assert frontier.finished[0] == Hypothesis((2, 3, 4, end), -3.0 / 4)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_untrained_model_still_gives_each_sentence_an_output(family):
    model = tiny_model(family)
    sources = [pair.source for pair in tiny_batch(model)]
    for source, row in zip(sources, best_first_search(model, sources, 2, 0.0), strict=True):
        assert row[0].ids[-1] == model.vocabulary.end and 1 < len(row[0].ids) <= length_limit(model, source)


@pytest.mark.parametrize("family", FAMILIES)
def test_prepacked_weights_change_no_beam_and_are_gone_afterwards(family):
    model, sources = half_trained(family)
    with prepacked([model]):
        packed = beam_search(model, sources, 3)
    assert [[h.ids for h in row] for row in packed] == [
        [h.ids for h in row] for row in beam_search(model, sources, 3)
    ]
    assert not any("forward" in vars(module) for module in model.module.modules())


@pytest.mark.parametrize("n_symbols", [7, 128 * 11, 5003])
def test_top_symbols_equals_topk(n_symbols):
    scores = torch.randn(6, n_symbols, generator=torch.Generator().manual_seed(0))
    scores[0, -1] = scores[1, 0] = 9
    expected = scores.topk(min(10, n_symbols))
    values, symbols = top_symbols(scores, 10)
    assert torch.equal(values, expected.values) and torch.equal(symbols, expected.indices)


def test_no_line_vanishes():
    model, _ = half_trained("t5")
    lines = [SENTENCES[0], "word " * 1999 + "word", "", SENTENCES[3]]
    with pytest.warns(GecWarning, match="1 sentences .* copied"):
        best = [row[0][0] for row in decode(model, lines, 3)]
    assert best == [
        decode(model, [lines[0]], 3)[0][0][0],
        lines[1],
        "",
        decode(model, [lines[3]], 3)[0][0][0],
    ]


def test_an_ensemble_averages_probabilities():
    (first, sources), (second, _) = half_trained("t5"), half_trained("t5", n_updates=300)
    for source, row in zip(sources, beam_search([first, second], sources, 3), strict=True):
        for ids, score in ((h.ids, h.score) for h in row):
            mean = sum(native_logits(model, source, ids).softmax(-1) for model in (first, second)) / 2
            assert score == pytest.approx(mean[range(len(ids)), ids].log().mean().item(), abs=1e-4)


def test_models_with_different_vocabularies_are_no_ensemble():
    with pytest.raises(GecError, match="same vocabulary"):
        decode([tiny_model("t5"), tiny_model("bart")], SENTENCES, 2)


def test_outputs_can_be_held_to_given_lengths():
    model, sources = half_trained("bart")
    lengths = [1, 40, 3, 7, 12]
    for length, row in zip(lengths, beam_search(model, sources, 4, lengths=lengths), strict=True):
        assert row and {(len(h.ids), h.ids.index(model.vocabulary.end)) for h in row} == {
            (length, length - 1)
        }
