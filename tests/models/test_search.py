import functools

import pytest
import torch

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.models.decoding import decode
from gec_eb_lib.models.search import beam_search, length_limit, top_symbols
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
def test_beams_equal_the_back_ends_own(family, beam):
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
def test_a_margin_drops_rivals_and_keeps_the_best(family):
    model, sources = half_trained(family, n_updates=150)
    full, narrow = beam_search(model, sources, 5), beam_search(model, sources, 5, margin=2.5)
    assert [row[0].ids for row in narrow] == [pair.target for pair in tiny_batch(model)]
    assert all(ours[0].score >= plain[0].score - 1e-5 for ours, plain in zip(narrow, full, strict=True))
    assert sum(map(len, narrow)) < sum(map(len, full))
    assert beam_search(model, sources, 5, margin=1e9) == full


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
    (first, sources), (second, _) = half_trained("t5"), half_trained("t5", n_updates=150)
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
