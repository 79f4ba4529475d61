"""An n-gram model with interpolated, modified Kneser-Ney smoothing (Chen and Goodman 1998).

Every n-gram that was seen is a node, numbered by order; node 0 is the empty context. A state is the
node of the longest context that the model knows.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from gec_eb_lib.runtime.files import read_json, write_json

FORMAT = 1
UNKNOWN, START, END = range(3)
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)  # for a text too small to estimate them from


class NgramModel:
    def __init__(self, words: Sequence[str], arrays: dict[str, np.ndarray]) -> None:
        self.words, self.arrays = words, arrays
        self._ids = {word: i for i, word in enumerate(words, END + 1)}
        self._width = len(words) + END + 1
        self._nodes = {key: node for node, key in enumerate(arrays["keys"].tolist())}
        self._log_probs, self._backoffs, self._suffixes, self._states = (
            arrays[name].tolist() for name in ("log_probs", "backoffs", "suffixes", "states")
        )
        self.start = self._states[self._nodes[START]]

    def encode(self, words: Iterable[str]) -> tuple[int, ...]:
        return tuple(self._ids.get(word, UNKNOWN) for word in words)

    def advance(self, state: int, ids: Sequence[int]) -> tuple[int, float]:
        """The state after these words, and their log-probability."""
        total = 0.0
        for word in ids:
            while (node := self._nodes.get(state * self._width + word)) is None:
                total += self._backoffs[state]
                if not state:
                    node = 0
                    break
                state = self._suffixes[state]
            total += self._log_probs[node]
            state = self._states[node]
        return state, total

    def save(self, folder: Path, name: str) -> None:
        write_json(folder / f"{name}.json", FORMAT, {"words": self.words})
        save_file(self.arrays, folder / f"{name}.safetensors")

    @classmethod
    def load(cls, folder: Path, name: str) -> "NgramModel":
        words = read_json(folder / f"{name}.json", FORMAT)["words"]
        return cls(words, load_file(folder / f"{name}.safetensors"))


def estimate(sentences: Iterable[Sequence[str]], order: int) -> NgramModel:
    ids: dict[str, int] = {}
    numbered = ((ids.setdefault(word, len(ids) + END + 1) for word in words) for words in sentences)
    text = np.array([i for words in numbered for i in (START, *words, END)])
    width = len(ids) + END + 1
    keys, suffixes, raw_counts, orders = _count(text, width, order)

    # Below the highest order, an n-gram counts once for each word that precedes it, if any can.
    n_preceding = np.bincount(suffixes, minlength=len(keys))
    counts = np.where(n_preceding > 0, n_preceding, raw_counts)
    counts[(keys == START) | (keys < 0)] = 0
    contexts = keys // width
    probs, backoffs = np.full(len(keys), 1 / (width - 1)), np.ones(len(keys))
    is_context = np.zeros(len(keys), bool)
    for nodes in orders:
        context, count = contexts[nodes], counts[nodes]
        discounts = np.array([0, *_discounts(count)])[count.clip(max=3)]
        totals, freed = np.bincount(context, count)[context], np.bincount(context, discounts)[context]
        backoffs[context], is_context[context] = freed / totals, True
        probs[nodes] = (count - discounts + freed * probs[suffixes[nodes]]) / totals
    states = np.arange(len(keys))
    for nodes in orders:
        states[nodes] = np.where(is_context[nodes], states[nodes], states[suffixes[nodes]])
    logs = {"log_probs": np.log(probs, dtype=np.float32), "backoffs": np.log(backoffs, dtype=np.float32)}
    return NgramModel(list(ids), {"keys": keys, "suffixes": suffixes, "states": states, **logs})


def _count(
    text: np.ndarray, width: int, order: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[slice]]:
    """Each node's key (context * width + word), suffix and count; and the nodes of each order."""
    keys, suffixes, counts = [np.array([-1])], [np.array([0])], [np.array([0])]
    orders: list[slice] = []
    ending = context = np.zeros_like(text)  # at each position, the node of the n-gram that ends there
    for _ in range(order):
        (places,) = (context >= 0).nonzero()
        found, first, inverse, count = np.unique(context[places] * width + text[places], True, True, True)
        start = sum(map(len, keys))
        orders.append(slice(start, start + len(found)))
        keys, suffixes, counts = [*keys, found], [*suffixes, ending[places[first]]], [*counts, count]
        ending = np.full_like(text, -1)
        ending[places] = start + inverse
        context = np.where(text == START, -1, np.roll(ending, 1))
    return np.concatenate(keys), np.concatenate(suffixes), np.concatenate(counts), orders


def _discounts(counts: np.ndarray) -> Sequence[float]:
    """For counts of 1, 2, and 3 or more."""
    n = np.bincount(counts.clip(max=5), minlength=5)
    if not n[1:5].all():
        return FALLBACK_DISCOUNTS
    discounts = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
    return discounts if min(discounts) > 0 else FALLBACK_DISCOUNTS
