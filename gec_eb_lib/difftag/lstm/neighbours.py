"""First word vectors, from counts of each word's neighbours.

A model that copies has little reason to learn which words are plural nouns or past participles, and
a small corpus has too few errors to teach it. Words of one kind have the same neighbours.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from gec_eb_lib.difftag.lstm.symbols import END
from gec_eb_lib.models.vocabulary import Ids

N_NEIGHBOURS = 300  # the first symbols, which are the commonest words; their counts are the least noisy


def neighbour_vectors(sentences: Iterable[Ids], n_symbols: int, size: int) -> Tensor:
    """(n_symbols, at most size), with a mean square of 1 in each row but those of unseen symbols."""
    text = torch.tensor([END, *(symbol for ids in sentences for symbol in ids)])
    sides = []
    for words, neighbours in ((text[1:], text[:-1]), (text[:-1], text[1:])):
        counted = neighbours < N_NEIGHBOURS
        pairs = words[counted] * N_NEIGHBOURS + neighbours[counted]
        counts = pairs.bincount(minlength=n_symbols * N_NEIGHBOURS).view(n_symbols, N_NEIGHBOURS)
        sides.append((counts / counts.sum(1, keepdim=True).clamp(min=1)).sqrt())  # Hellinger's distance
    profiles = torch.cat(sides, dim=1)
    is_seen = profiles.any(1, keepdim=True)
    left, strengths, _ = torch.linalg.svd((profiles - profiles.mean(0)) * is_seen, full_matrices=False)
    vectors = torch.nn.functional.normalize(left[:, :size] * strengths[:size].sqrt()) * is_seen
    return vectors * vectors.shape[1] ** 0.5
