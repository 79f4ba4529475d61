"""Tiny models of each family, and each back end's own forward pass to hold ours against."""

import random

import pytest
import torch

from gec_eb_lib.models.backends.opening import create_model
from gec_eb_lib.models.batches import Pair
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.settings import ModelSettings

FAMILIES = ["t5", "bart", "fairseq"]
SENTENCES = [
    "She walks home after school .",
    "We do n't like the cold weather , sorry .",
    "Yesterday my brother bought two tickets for the concert in the park .",
    "It rains .",
    "They have been waiting for an hour .",
]


def tiny_model(family, seed=0):
    if family == "fairseq":
        pytest.importorskip("fairseq")
        settings = ModelSettings(backend="fairseq", vocabulary_size=60)
    else:
        settings = ModelSettings(family=family, vocabulary_size=60)
    model = create_model(settings, SENTENCES, Hardware(), seed)
    with torch.no_grad():  # fresh norms and biases are all ones and zeros, which would hide a mix-up
        for parameter in model.module.parameters():
            if parameter.dim() == 1:
                parameter += 0.1 * torch.randn_like(parameter)
    return model


def tiny_batch(model, n_candidates=3, seed=0):
    """Candidates with a few substitutions and pads each, and some equal to the target."""
    rng, vocabulary = random.Random(seed), model.vocabulary

    def noisy(ids):
        ids = list(ids)
        for _ in range(rng.randrange(3)):
            ids[rng.randrange(len(ids) - 1)] = rng.choice([vocabulary.pad, rng.randrange(5, 50)])
        return tuple(ids)

    targets = [vocabulary.encode(sentence) for sentence in SENTENCES]
    sources = [vocabulary.encode_source(sentence.replace("the ", "")) for sentence in SENTENCES]
    return [
        Pair(s, t, tuple(noisy(t) for _ in range(n_candidates)))
        for s, t in zip(sources, targets, strict=True)
    ]


def native_logits(model, source, inputs):
    """(T, V) for one sentence, with no packing, tree or mask of ours. `inputs` is not yet shifted."""
    source, shifted = torch.tensor([source]), torch.tensor([[model.vocabulary.start, *inputs[:-1]]])
    if hasattr(model.module, "config"):
        return model.module(input_ids=source, decoder_input_ids=shifted).logits[0]
    return model.module(source, torch.tensor([source.shape[1]]), shifted)[0][0]


def plain_loss(model, pair, inputs, smoothing=0.0):
    """Eq. 1 for one decoder input, by torch's own cross-entropy, with no sharing."""
    logits = model.decode(model.encode([pair.source]), model.decoder_inputs([[inputs]]))
    labels = torch.tensor(pair.target)
    return torch.nn.functional.cross_entropy(logits, labels, reduction="sum", label_smoothing=smoothing)


def gradient_of(model, loss):
    gradients = torch.autograd.grad(loss, list(model.trained_parameters().values()), materialize_grads=True)
    return torch.cat([gradient.to_dense().flatten() for gradient in gradients])


def relative_error(ours, expected):
    return float((ours - expected).norm() / expected.norm())
