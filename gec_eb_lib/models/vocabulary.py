"""Sentences to subword ids and back, word by word, so that subwords never straddle two words."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path

from gec_eb_lib.models.prompt import Prompt
from gec_eb_lib.text.examples import tokens

Ids = tuple[int, ...]


class Vocabulary(ABC):
    def __init__(self, *, pad: int, start: int, end: int, opening: Ids = ()) -> None:
        self.pad, self.start, self.end = pad, start, end
        self.opening = opening  # BART opens each sentence with <s>, after the decoder's start symbol
        self._spell = lru_cache(maxsize=200_000)(self.spell)
        self.prompt = Prompt()
        self.before, self.after = self.frame("", "")  # the symbols around a source
        self.is_source_spaced = self.is_target_spaced = False  # whether a space leads the first word

    @abstractmethod
    def spell(self, word: str, is_first: bool) -> Ids: ...

    @abstractmethod
    def join(self, ids: Sequence[int]) -> str: ...

    @abstractmethod
    def pieces(self, ids: Sequence[int]) -> list[str]: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def set_prompt(self, prompt: Prompt) -> None:
        """What it leaves open stays as it was."""
        self.prompt = prompt.over(self.prompt)
        before, between, _ = self.prompt.parts()
        # A subword carries the space before it, so a last space belongs to the next word.
        self.before, self.after = self.frame(before.rstrip(" "), between.rstrip(" "))
        self.is_source_spaced = before.endswith(" ")

    def frame(self, before: str, between: str) -> tuple[Ids, Ids]:
        """The symbols on both sides of a source that has this text around it."""
        first, last = (
            [i for word in text.split() for i in self._spell(word, False)] for text in (before, between)
        )
        return (*self.opening, *first), (*last, self.end)

    @property
    def prompt_length(self) -> int:
        """How many more symbols a sentence has as a source than as a target."""
        return len(self.before) + len(self.after) - len(self.enclose(()))

    def encode_words(self, sentence: str) -> list[Ids]:
        return self._words(sentence, self.is_target_spaced)

    def _words(self, sentence: str, is_spaced: bool) -> list[Ids]:
        return [self._spell(word, i == 0 and not is_spaced) for i, word in enumerate(tokens(sentence))]

    def can_spell(self, word: str) -> bool:
        return self.join(self._spell(word, False)).strip() == word

    def encode(self, sentence: str) -> Ids:
        return self.enclose([piece for word in self.encode_words(sentence) for piece in word])

    def encode_source(self, sentence: str) -> Ids:
        """With its prompt."""
        return (*self.before, *chain(*self._words(sentence, self.is_source_spaced)), *self.after)

    def enclose(self, ids: Sequence[int]) -> Ids:
        return (*self.opening, *ids, self.end)

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        """Words of `source` that the vocabulary cannot spell come back as they were written."""
        symbols = {self.pad, self.end, *self.opening}
        words = self.prompt.without_echo(self.join([i for i in ids if i not in symbols]), source).split()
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
