"""fairseq's encoder and decoder, with the embeddings that each kind of model needs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gec_eb_lib.difftag.lstm.symbols import PAD, RESERVED, Symbols
from gec_eb_lib.models.backends.opening import import_fairseq
from gec_eb_lib.settings import Lstm

WORD_START, WORD_END, NO_WORD = 0xFD, 0xFE, 0xFF  # bytes that UTF-8 never uses
N_ANCHORS = 32  # the commonest words, whose mean vector is the origin
FIT_DRAWS, FIT_BATCH, FIT_RATE = 128, 256, 5e-3  # FIT_DRAWS: for each word, on average


class SpeltEmbedding(nn.Module):
    """CHARCNN: a word's vector comes from a convolution over its bytes, and highway layers."""

    def __init__(self, symbols: Symbols, settings: Lstm) -> None:
        super().__init__()
        self.symbols, self.width = symbols, max(settings.word_length + 2, settings.filter_width)
        self.spelling = import_fairseq("fairseq.modules").CharacterTokenEmbedder(
            None,
            [(settings.filter_width, settings.filters)],
            settings.character_embedding,
            settings.embedding,
            settings.highway_layers,
            self.width,
            char_inputs=True,
        )

    def forward(self, ids: Tensor) -> Tensor:
        distinct, places = ids.unique(return_inverse=True)
        anchors = range(self.symbols.size)[len(RESERVED) :][:N_ANCHORS]
        letters = ids.new_tensor([[self._bytes(i) for i in (*distinct.tolist(), *anchors)]])
        own, common = self.spelling(letters)[0].split([len(distinct), len(anchors)])
        # After a ReLU all words share a large mean, which would saturate the LSTM's gates.
        return nn.functional.embedding(places, own - common.mean(0))

    def _bytes(self, symbol: int) -> Sequence[int]:
        """From 1, with 0 for padding. A tag differs from a word of the same letters by its first byte."""
        first = NO_WORD if symbol < len(RESERVED) else WORD_START
        spelt = [first, *self.symbols.names[symbol].encode(errors="replace")[: self.width - 2], WORD_END]
        return [byte + 1 for byte in spelt] + [0] * (self.width - len(spelt))


def build_network(symbols: Symbols, settings: Lstm, bidirectional: bool) -> Any:
    lstm = import_fairseq("fairseq.models.lstm")
    dictionary = import_fairseq("fairseq.data").Dictionary()
    for number in range(len(dictionary), symbols.size):
        dictionary.add_symbol(str(number))

    def embedding() -> nn.Module:
        if symbols.unit == "charcnn":
            return SpeltEmbedding(symbols, settings)
        return lstm.Embedding(symbols.size, settings.embedding, PAD)

    is_tied = settings.shared_embeddings and symbols.unit != "charcnn"
    sizes = {"embed_dim": settings.embedding, "hidden_size": settings.hidden, "num_layers": settings.layers}
    encoder = lstm.LSTMEncoder(
        dictionary, **sizes, bidirectional=bidirectional, left_pad=False, pretrained_embed=embedding()
    )
    decoder = lstm.LSTMDecoder(
        dictionary,
        **sizes,
        out_embed_dim=settings.embedding if settings.shared_embeddings else settings.hidden,
        encoder_output_units=encoder.output_units,
        pretrained_embed=encoder.embed_tokens if settings.shared_embeddings else embedding(),
        share_input_output_embed=is_tied,
    )
    network = lstm.LSTMModel(encoder, decoder)
    for table in network.modules() if settings.embedding_scale else ():
        if isinstance(table, nn.Embedding):
            nn.init.normal_(table.weight, std=settings.embedding_scale)
    if settings.shared_embeddings and not is_tied:
        _start_tied(decoder, symbols.size, settings.embedding_scale)
    return network


def start_from(network: Any, vectors: Tensor, settings: Lstm) -> None:
    """Each symbol's first numbers become its row of `vectors`, unless that is all zeros."""
    decoder = network.decoder
    vectors = vectors.to(next(network.parameters()).device)
    given = vectors.any(1).nonzero().squeeze(1)
    for embedding in dict.fromkeys([network.encoder.embed_tokens, decoder.embed_tokens]):
        with torch.no_grad():
            wanted = embedding(given)
            wanted[:, : vectors.shape[1]] = vectors[given] * wanted.std()
        if isinstance(embedding, SpeltEmbedding):
            _fit(embedding, given, wanted)
        else:
            embedding.weight.data[given] = wanted
    if settings.shared_embeddings and isinstance(decoder.embed_tokens, SpeltEmbedding):
        _start_tied(decoder, len(vectors), settings.embedding_scale)


def _fit(embedding: SpeltEmbedding, ids: Tensor, wanted: Tensor) -> None:
    """By least squares. Symbols come in order of frequency, and the first ones are drawn most often."""
    optimiser = torch.optim.Adam(embedding.parameters(), FIT_RATE)
    chances = torch.arange(1, len(ids) + 1, device=ids.device) ** -0.5
    for _ in range(FIT_DRAWS * len(ids) // FIT_BATCH):
        drawn = chances.multinomial(FIT_BATCH, replacement=True)
        nn.functional.mse_loss(embedding(ids[drawn]), wanted[drawn]).backward()
        optimiser.step()
        optimiser.zero_grad()


@torch.no_grad()
def _start_tied(decoder: Any, n_symbols: int, scale: float) -> None:
    """To spell the whole vocabulary at each update would be slow, so CHARCNN's output only starts as it."""
    vectors = torch.cat(
        [
            decoder.embed_tokens(ids)
            for ids in torch.arange(n_symbols, device=decoder.fc_out.weight.device).split(1000)
        ]
    )
    factor = scale / vectors.std() if scale else 1.0
    decoder.embed_tokens.spelling.projection.weight *= factor
    decoder.fc_out.weight.copy_(vectors * factor)
