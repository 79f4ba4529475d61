"""Sentences that two sets share, whatever their case, spacing and punctuation. They flatter a score."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gec_eb_lib.text.examples import Example, composed, tokens
from gec_eb_lib.text.tokenisation import is_unsegmented

MIN_TOKENS = 5  # shorter sentences, such as greetings, recur in any corpus
MAX_CHAIN, CHAIN_SHARE = 10, 0.02  # a group with more documents, and a larger share of the rows, is a chain
# Not \W, which would also drop the vowel signs of Indian scripts.
_SPACE_OR_MARK = re.compile(r"[\s!-/:-@\[-`{-~«»\u2010-\u2027、。！，：；？]")


def seen_in(held_out: Sequence[Example], others: Iterable[Example], short_too: bool = False) -> list[int]:
    """The places in `held_out` whose source or reference is a source or reference among `others`.

    `others` is read once, and not kept.
    """
    places: dict[str, list[int]] = {}
    for index, example in enumerate(held_out):
        if short_too or _is_long(example):
            for key in _keys(example):
                places.setdefault(key, []).append(index)
    return sorted({index for example in others for key in _keys(example) for index in places.pop(key, ())})


def place(example: Example, salt: str = "") -> float:
    """A fixed random number in [0, 1) that a document's sentences share, as do copies of a lone sentence."""
    return _hash(salt + (example.source if example.document is None else example.document)) / 2**48


def joint_places(examples: Iterable[Example], salt: str = "") -> list[float]:
    """A `place` for each example, shared by all that `seen_in` would match, and by their documents.

    A group takes the place of its first example, so rows that are added below move none above.
    """
    places, documents, matches = _matches(examples, salt)
    linked = _Groups(list(matches.parents))
    first_rows: dict[str, int] = {}
    for index, document in enumerate(documents):
        if document is not None:
            linked.join(index, first_rows.setdefault(document, index))
    firsts = list(map(linked.first, range(len(places))))
    # Stock phrases can chain most essays into one group. There the matching rows alone stay together.
    n_rows, n_documents = Counter(firsts), Counter(firsts[index] for index in first_rows.values())
    chains = {
        first
        for first, n in n_documents.items()
        if n > MAX_CHAIN and n_rows[first] > CHAIN_SHARE * len(places)
    }
    return [places[matches.first(index) if first in chains else first] for index, first in enumerate(firsts)]


@dataclass
class _Groups:
    """Disjoint sets of indices, each known by its lowest."""

    parents: list[int]

    def first(self, index: int) -> int:
        while self.parents[index] != index:
            self.parents[index] = self.parents[self.parents[index]]
            index = self.parents[index]
        return index

    def join(self, one: int, other: int) -> None:
        first, later = sorted((self.first(one), self.first(other)))
        self.parents[later] = first


def _matches(examples: Iterable[Example], salt: str) -> tuple[list[float], list[str | None], _Groups]:
    """Each example's own place and its document, and the groups of examples that share a sentence."""
    places, documents, groups = [], [], _Groups([])
    holders: dict[int, int] = {}  # by a key's hash, the first example that has it
    greetings = []  # the keys of short sentences in documents, which link only to a long one
    for index, example in enumerate(examples):
        places.append(place(example, salt))
        documents.append(example.document)
        groups.parents.append(index)
        for key in map(_hash, _keys(example)):
            if example.document is None or _is_long(example):
                groups.join(index, holders.setdefault(key, index))
            else:
                greetings.append((key, index))
    for key, index in greetings:
        groups.join(index, holders.get(key, index))
    return places, documents, groups


def _is_long(example: Example) -> bool:
    return len(tokens(example.source)) >= MIN_TOKENS or is_unsegmented(example.source)


def _keys(example: Example) -> set[str]:
    texts = (example.source, *example.references)
    return {_SPACE_OR_MARK.sub("", composed(text).casefold()) for text in texts} - {""}


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:6], "big")
