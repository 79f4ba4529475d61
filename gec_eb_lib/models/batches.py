"""Training pairs as subword ids, and their batches."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.runtime import processes

T = TypeVar("T")


@dataclass(frozen=True)
class Pair:
    source: Ids
    target: Ids
    candidates: tuple[Ids, ...] = ()  # by beam rank, each fitted to the target's length
    weights: tuple[float, ...] = ()  # RE-DP's, one for each candidate
    decoder_input: Ids = ()  # as long as the target, and read in its place; the labels stay gold
    token_weights: tuple[float, ...] = ()  # for each target token, a factor on its loss

    def __post_init__(self) -> None:
        if self.decoder_input and len(self.decoder_input) != len(self.target):
            lengths = f"{len(self.decoder_input)} tokens, and its target {len(self.target)}"
            raise GecError(f"a decoder input must be as long as its target, but one has {lengths}")
        if self.token_weights and len(self.token_weights) != len(self.target):
            raise GecError(
                f"a target of {len(self.target)} tokens has {len(self.token_weights)} token weights"
            )


Batch = Sequence[Pair]


def count_tokens(batch: Batch) -> int:
    return sum(len(pair.target) for pair in batch)


def token_weights_of(batch: Batch) -> list[Sequence[float]] | None:
    """None if every token counts alike."""
    if not any(pair.token_weights for pair in batch):
        return None
    return [pair.token_weights or [1.0] * len(pair.target) for pair in batch]


def by_length(items: Iterable[T], length: Callable[[T], int], max_tokens: int) -> list[list[T]]:
    """Groups items of similar length, up to `max_tokens` a group; a longer item stands alone."""
    groups: list[list[T]] = []
    room = 0
    for item in sorted(items, key=length):
        if not groups or length(item) > room:
            groups.append([])
            room = max_tokens
        groups[-1].append(item)
        room -= length(item)
    return groups


def shuffled_batches(
    pairs: Sequence[Pair], max_tokens: int, rng: random.Random, n_sentences: int = 0
) -> list[list[Pair]]:
    """`n_sentences`, unless 0, sizes the batches in place of `max_tokens`."""
    batches = by_length(rng.sample(pairs, len(pairs)), lambda pair: len(pair.target), max_tokens)
    if n_sentences:
        in_order = [pair for batch in batches for pair in batch]
        batches = [in_order[i : i + n_sentences] for i in range(0, len(pairs), n_sentences)]
    rng.shuffle(batches)
    return batches


def own_parts(batch: Batch, n_parts: int) -> list[Batch]:
    """This process's share of a batch, cut so that each part's activations fit in memory."""
    share = processes.own_share(batch)
    return [share[i::n_parts] for i in range(min(n_parts, len(share)))]
