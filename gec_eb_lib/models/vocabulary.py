"""Sentences to subword ids and back, word by word, so that subwords never straddle two words."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from gec_eb_lib.text.examples import tokens

Ids = tuple[int, ...]


class Vocabulary(ABC):
    def __init__(self, *, pad: int, start: int, end: int, opening: Ids = ()) -> None:
        self.pad, self.start, self.end = pad, start, end
        self.opening = opening  # BART opens each sentence with <s>, after the decoder's start symbol
        self._spell = lru_cache(maxsize=200_000)(self.spell)

    @abstractmethod
    def spell(self, word: str, is_first: bool) -> Ids: ...

    @abstractmethod
    def join(self, ids: Sequence[int]) -> str: ...

    @abstractmethod
    def pieces(self, ids: Sequence[int]) -> list[str]: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def encode_words(self, sentence: str) -> list[Ids]:
        return [self._spell(word, i == 0) for i, word in enumerate(tokens(sentence))]

    def can_spell(self, word: str) -> bool:
        return self.join(self._spell(word, False)).strip() == word

    def encode(self, sentence: str) -> Ids:
        return self.enclose([piece for word in self.encode_words(sentence) for piece in word])

    def encode_source(self, sentence: str) -> Ids:
        """For the encoder, which may know more symbols than the decoder."""
        return self.encode(sentence)

    def enclose(self, ids: Sequence[int]) -> Ids:
        return (*self.opening, *ids, self.end)

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        """Words of `source` that the vocabulary cannot spell come back as they were written."""
        symbols = {self.pad, self.end, *self.opening}
        words = self.join([i for i in ids if i not in symbols]).split()
        written: dict[tuple[str, ...], deque[str]] = defaultdict(deque)
        for word, spelling in zip(tokens(source), self.encode_words(source), strict=True):
            if (garbled := tuple(self.join(spelling).split())) not in ((word,), ()):
                written[garbled].append(word)
        longest_first = sorted(written, key=len, reverse=True)
        restored, i = [], 0
        while i < len(words):
            found = next((g for g in longest_first if written[g] and tuple(words[i : i + len(g)]) == g), None)
            restored.append(written[found].popleft() if found else words[i])
            i += len(found) if found else 1
        return " ".join(restored)
