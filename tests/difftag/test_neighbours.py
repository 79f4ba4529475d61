from itertools import product

import pytest
import torch

from gec_eb_lib.difftag.lstm import network
from gec_eb_lib.difftag.lstm.neighbours import neighbour_vectors

SENTENCES = [" ".join(words) for words in product(["a"], ["cat", "dog"], ["sleeps", "runs"])]
SENTENCES += [" ".join(words) for words in product(["two"], ["cats", "dogs"], ["sleep", "run"])]


def vectors_of(symbols, size=6):
    return neighbour_vectors(map(symbols.encode, SENTENCES), symbols.size, size)


def test_words_with_the_same_neighbours_get_the_same_vector(lstm):
    symbols = lstm(text=" ".join([*SENTENCES, "unseen"])).vocabulary
    of = dict(zip(symbols.names, vectors_of(symbols), strict=True))
    for word, twin, other in (("cat", "dog", "cats"), ("run", "sleep", "runs")):
        assert of[word] == pytest.approx(of[twin], abs=1e-4)
        assert of[word].square().mean() == pytest.approx(1) and of[word] @ of[other] < of[word] @ of[twin] / 2
    assert not of["unseen"].any() and not of["<del>"].any()


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("unit", ["word", "charcnn"])
def test_embeddings_start_from_them_and_still_tell_twins_apart(lstm, unit, shared, monkeypatch):
    monkeypatch.setattr(network, "FIT_DRAWS", 3000)
    model = lstm(unit, text=" ".join(SENTENCES), shared_embeddings=shared, embedding=16, filters=32)
    vectors, symbols = vectors_of(model.vocabulary), model.vocabulary
    network.start_from(model.module, vectors, model.settings)
    ids = torch.tensor(symbols.encode("cat dog cats run")[:-1])
    for side in (model.module.encoder, model.module.decoder):
        embedded = side.embed_tokens(ids)
        assert torch.cosine_similarity(embedded[:, :6], vectors[ids]).min() > 0.9
        assert not torch.allclose(embedded[0], embedded[1], atol=0.05)
