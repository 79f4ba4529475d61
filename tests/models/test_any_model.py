"""Families without a fast path, against their own loss and their own beam search."""

import pytest
import torch
import transformers

from gec_eb_lib.errors import GecError
from gec_eb_lib.methods.ce import gold_loss
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.models.batches import Pair
from gec_eb_lib.models.likelihood import token_log_probs, weighted_loss
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.beam import beam_search, length_limit
from tests.models.tiny_hub import ENCODER_DECODERS, SHAPES, saved
from tests.tiny import SENTENCES, gradient_of, relative_error, tiny_batch

LANGUAGE_MODELS = [family for family in SHAPES if family not in ENCODER_DECODERS]


@pytest.fixture
def model(request, tmp_path):
    return open_any(saved(request.param, tmp_path), Hardware())


def own_loss(model, pair, read=None):
    """Summed over the target, by the model's own `labels`."""
    source, labels = torch.tensor([pair.source]), torch.tensor([pair.target])
    if model.module.config.is_encoder_decoder:
        inputs = torch.tensor([[model.vocabulary.start, *(read or pair.target)[:-1]]])
        return model.module(input_ids=source, decoder_input_ids=inputs, labels=labels).loss * labels.numel()
    text = torch.tensor([[*pair.source, model.vocabulary.start, *(read or pair.target)]])
    labels = torch.nn.functional.pad(labels, (len(pair.source) + 1, 0), value=-100)
    return model.module(input_ids=text, labels=labels).loss * len(pair.target)


@pytest.mark.parametrize("model", SHAPES, indirect=True)
def test_the_loss_and_gradient_with_candidates_are_the_models_own(model):
    batch, weights = tiny_batch(model, 2), [1.0, 0.5, 0.25]
    inputs, memory = [[p.target, *p.candidates] for p in batch], model.encode([p.source for p in batch])
    ours = weighted_loss(model, memory, [p.target for p in batch], inputs, weights, [0.0] * 3, False)
    theirs = sum(
        weight * own_loss(model, pair, read)
        for pair, row in zip(batch, inputs, strict=True)
        for weight, read in zip(weights, row, strict=True)
    )
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-5)
    assert relative_error(gradient_of(model, ours), gradient_of(model, theirs)) < 1e-3


@pytest.mark.parametrize("model", SHAPES, indirect=True)
def test_beam_search_finds_what_generate_does(model):
    vocabulary, is_causal = model.vocabulary, not model.module.config.is_encoder_decoder
    assert model.steps_by_cache or is_causal
    sources = [vocabulary.encode_source(SENTENCES[i]) for i in (0, 3)]
    for source, ours in zip(sources, beam_search(model, sources, 3), strict=True):
        read = torch.tensor([[*source, *[vocabulary.start] * is_causal]])
        search = transformers.GenerationConfig(
            **{"num_beams": 3, "num_return_sequences": 3, "early_stopping": True, "min_new_tokens": 1},
            **{
                "pad_token_id": vocabulary.pad,
                "eos_token_id": vocabulary.end,
                "forced_eos_token_id": vocabulary.end,
            },
            decoder_start_token_id=vocabulary.start,
            suppress_tokens=[vocabulary.pad],
            max_new_tokens=length_limit(model, source),
            use_cache=False,
        )
        found = model.module.generate(read, attention_mask=torch.ones_like(read), generation_config=search)
        rows = found[:, read.shape[1] if is_causal else 1 :].tolist()
        # transformers counts the forced end as certain, which may change the order.
        assert {h.ids for h in ours} == {tuple(row[: row.index(vocabulary.end) + 1]) for row in rows}


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("gpt2", (True, True)),
        ("llama", (True, True)),
        ("mistral", (True, True)),
        ("lfm2", (False, True)),
        ("openai-gpt", (False, False)),
    ],
    indirect=["model"],
)
def test_a_language_model_uses_its_cache_as_far_as_it_can(model, path):
    assert (model.shares_prefix, model.steps_by_cache) == path


@pytest.mark.parametrize("model", ["llama"], indirect=True)
def test_the_prefix_is_read_once_for_all_candidates_and_the_prompt_once_for_all_sentences(model):
    batch, shapes = tiny_batch(model, 4), []
    model.module.get_input_embeddings().register_forward_pre_hook(
        lambda _, read: shapes.append(read[0].shape)
    )
    model.decode(model.encode([p.source for p in batch]), model.decoder_inputs([p.candidates for p in batch]))
    n_prompt = shapes[0][1]
    assert n_prompt >= len(model.vocabulary.before)
    longest = [max(len(p.source) for p in batch) - n_prompt, max(len(p.target) for p in batch)]
    assert shapes == [(1, n_prompt), (5, longest[0]), (20, longest[1])]


@pytest.mark.parametrize("model", ["gpt2", "llama"], indirect=True)
def test_after_a_masked_pad_a_language_model_predicts_as_if_it_were_not_there(model):
    source, pad = model.vocabulary.encode_source(SENTENCES[0]), model.vocabulary.pad
    (padded,) = token_log_probs(model, [source], [(7, 8, 9, 10)], [(7, pad, 9, 10)])
    (shorter,) = token_log_probs(model, [source], [(7, 9, 10)], [(7, 9, 10)])
    assert padded[-1] == pytest.approx(shorter[-1], abs=1e-5)


@pytest.mark.parametrize("model", ["mbart"], indirect=True)
def test_mbart_reads_its_language_and_starts_with_it(model):
    ids = model.vocabulary.tokenizer(SENTENCES[0]).input_ids
    assert list(model.vocabulary.encode_source(SENTENCES[0])) == ids
    theirs = model.module(input_ids=torch.tensor([ids]), labels=torch.tensor([ids])).logits[0, :-1]
    ours = model.decode(
        model.encode([tuple(ids)]), model.decoder_inputs([[model.vocabulary.encode(SENTENCES[0])]])
    )
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


@pytest.mark.parametrize("model", ["marian", "gpt2", "llama"], indirect=True)
def test_a_stages_dropout_has_effect_and_ends_with_it(model):
    pair = Pair(model.vocabulary.encode_source(SENTENCES[0]), model.vocabulary.encode(SENTENCES[0]))
    without = gold_loss(model, [pair], 0.0).item()
    with model.dropping(0.5):
        assert gold_loss(model, [pair], 0.0).item() != pytest.approx(without, rel=1e-4)
    assert gold_loss(model, [pair], 0.0).item() == pytest.approx(without, rel=1e-6)


def test_a_model_that_sees_later_tokens_is_refused(tmp_path):
    with pytest.raises(GecError, match="reads ahead"):
        open_any(saved("llama", tmp_path, is_causal=False), Hardware())
