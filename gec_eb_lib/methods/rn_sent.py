"""RN-Sent: the sentence-level oracle of Zhang et al. (2019), chosen by edit distance as in the paper."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from rapidfuzz.distance import Levenshtein

from gec_eb_lib.methods import schedules
from gec_eb_lib.methods.ce import CrossEntropy, Setup
from gec_eb_lib.methods.rn_word import with_gumbel_noise
from gec_eb_lib.models.batches import Batch, Pair, by_length
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.runtime import processes
from gec_eb_lib.search.beam import beam_search

# Target tokens searched at a time. It is fixed, and each group has its own seed, so that the noise
# depends on neither `accumulate` nor the number of processes.
SEARCH_TOKENS = 1500


class SentenceNoise(CrossEntropy):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.options, self.p_switch = setup.baselines, 0.0
        self.logs["sentences"] = []

    def prepare(self, batch: Batch, update: int) -> Batch:
        """One coin a batch: with 1 - p, every sentence reads an output of the model in place of gold."""
        self.p_switch = schedules.decay(self.options, update / self.setup.n_updates)
        rng = random.Random(f"switch {self.setup.seed} {update}")
        if rng.random() >= self.p_switch:
            return batch
        groups = by_length(batch, lambda pair: len(pair.target), SEARCH_TOKENS)
        seeded = list(enumerate((group, rng.getrandbits(63)) for group in groups))
        own = [(i, self.with_oracles(*job)) for i, job in processes.own_share(seeded)]
        found = dict(item for share in processes.from_all(own) for item in share)
        noisy = [pair for i in range(len(groups)) for pair in found[i]]
        self.logs["sentences"].append({"update": update + 1, **self.density(noisy)})
        return noisy

    def with_oracles(self, group: Batch, seed: int) -> list[Pair]:
        generator = torch.Generator(self.model.hardware.device).manual_seed(seed)
        sources, lengths = [pair.source for pair in group], [len(pair.target) for pair in group]
        noise = partial(with_gumbel_noise, generator=generator)
        found = beam_search(self.model, sources, self.options.beam, lengths=lengths, noise=noise)
        return [
            replace(pair, decoder_input=oracle([h.ids for h in row], pair.target, self.options.choice))
            for pair, row in zip(group, found, strict=True)
        ]

    def density(self, batch: Batch) -> dict[str, int]:
        """For Table 5, in words."""
        text = self.model.vocabulary.decode
        edits = [Levenshtein.distance(text(p.decoder_input).split(), text(p.target).split()) for p in batch]
        return {"n_sentences": len(edits), "n_erroneous": sum(map(bool, edits)), "n_edits": sum(edits)}

    def summary(self, batch: Batch) -> dict[str, Any]:
        return {**super().summary(batch), "p_switch": self.p_switch}


def oracle(candidates: Sequence[Ids], target: Ids, choice: str) -> Ids:
    """The candidate closest to the target, in subwords; of equals, the first.

    A diverged model finds none: then gold is read, and the loop reports the loss that is not finite.
    """
    if choice == "bleu":
        return max(candidates, key=lambda ids: bleu(ids[:-1], target[:-1]), default=target)
    return min(candidates, key=lambda ids: Levenshtein.distance(ids, target), default=target)


def bleu(candidate: Ids, target: Ids) -> float:
    """BLEU-4 of equally long sequences, so with no brevity penalty; add-one smoothing from bigrams on."""
    precisions = []
    for n in range(1, 5):
        made, wanted = (Counter(s[i : i + n] for i in range(len(s) - n + 1)) for s in (candidate, target))
        precisions.append(((made & wanted).total() + (n > 1)) / max(made.total() + (n > 1), 1))
    return math.prod(precisions) ** 0.25
