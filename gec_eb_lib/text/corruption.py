"""Synthetic pairs: learner-like English errors, put into clean tokenised sentences."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example, tokens

DENSITY = 0.1  # errors a token; W&I's training set has about as many edits

_CONFUSIONS = (
    *("a an the", "in on at", "to for", "of for from", "with by", "about of", "since for during"),
    *("is are", "was were", "am is", "has have", "does do", "been being", "will would", "can could"),
    *("this these", "that those", "much many", "few little", "less fewer", "some any", "other another"),
    *("who which what", "there their", "then than", "too to", "his her", "i me", "they them", "good well"),
    *("go went gone", "make made", "take took taken", "see saw seen", "come came", "get got", "say said"),
    *("buy bought", "think thought", "eat ate eaten", "give gave given", "know knew known", "tell told"),
    *("write wrote written", "find found", "child children", "person people", "man men", "woman women"),
)
_GROUPS = [group.split() for group in _CONFUSIONS]
_CONFUSED_WITH = {
    word: [other for others in _GROUPS if word in others for other in others if other != word]
    for group in _GROUPS
    for word in group
}
_OFTEN_DROPPED = {
    "a",
    "an",
    "the",
    "to",
    "of",
    "in",
    "for",
    "it",
    "is",
    "are",
    "have",
    "that",
    "'s",
    ",",
    ".",
}
_OFTEN_ADDED = ("the", "the", "a", "to", "of", ",")
_ENDINGS = (("ies", "y"), ("ied", "y"), ("ing", "ed"), ("ed", "ing"), ("ly", ""), ("ss", "ss"), ("s", ""))
_VOWELS = "aeiou"

# An error takes the tokens from some position on. It gives how many of them it replaces and with what,
# or None where it does not apply.
Change = tuple[int, list[str]] | None


def corrupt(sentence: str, rng: random.Random, density: float = DENSITY) -> str:
    """Starts an error at each token with probability `density`, where one applies."""
    if not 0 <= density <= 1:
        raise GecError(f"the error density is a share of tokens from 0 to 1, not {density}")
    words = tokens(sentence)
    corrupted: list[str] = []
    position = 0
    while position < len(words):
        change = _error(words[position : position + 2], rng) if rng.random() < density else None
        n_replaced, replacement = change or (1, [words[position]])
        corrupted += replacement
        position += n_replaced
    return " ".join(corrupted or words)


def synthetic_pairs(clean: Iterable[str], seed: int, density: float = DENSITY) -> Iterator[Example]:
    rng = random.Random(seed)
    for line in clean:
        if sentence := " ".join(tokens(line.strip())):
            yield Example(corrupt(sentence, rng, density), (sentence,))


def copying_pairs(examples: Sequence[Example], max_words: int) -> list[Example]:
    """One for each example, of words drawn from all their sources. No language model can guess them."""
    rng, words = random.Random(0), [word for example in examples for word in tokens(example.source)] or ["."]
    texts = (" ".join(rng.choices(words, k=rng.randint(1, max_words))) for _ in examples)
    return [Example(text, (text,), domain=e.domain) for text, e in zip(texts, examples, strict=True)]


def _error(words: list[str], rng: random.Random) -> Change:
    options = [(change, weight) for make, weight in _ERRORS if (change := make(words, rng))]
    if not options:
        return None
    changes, weights = zip(*options, strict=True)
    return rng.choices(changes, weights)[0]


def _confuse(words: list[str], rng: random.Random) -> Change:
    if others := _CONFUSED_WITH.get(words[0].lower()):
        other = rng.choice(others)
        return 1, [other.capitalize() if words[0].istitle() or other == "i" else other]
    return None


def _drop(words: list[str], rng: random.Random) -> Change:
    return (1, []) if words[0] in _OFTEN_DROPPED else None


def _add(words: list[str], rng: random.Random) -> Change:
    return (1, [rng.choice(_OFTEN_ADDED), words[0]]) if _is_content_word(words[0]) else None


def _inflect(words: list[str], rng: random.Random) -> Change:
    word = words[0]
    if not _is_content_word(word):
        return None
    for ending, other in _ENDINGS:
        if word.endswith(ending) and len(word) > len(ending) + 2:
            return (1, [word.removesuffix(ending) + other]) if ending != other else None
    return 1, [word + "s"]


def _misspell(words: list[str], rng: random.Random) -> Change:
    word = words[0]
    if not _is_content_word(word):
        return None
    at = rng.randrange(1, len(word) - 1)
    letter, following = word[at], word[at + 1]
    if letter == following:
        wrong = letter
    elif letter in _VOWELS:
        wrong = rng.choice((following + letter, rng.choice(_VOWELS.replace(letter, "")) + following))
    else:
        wrong = rng.choice((following, letter * 2 + following))
    return 1, [word[:at] + wrong + word[at + 2 :]]


def _lower(words: list[str], rng: random.Random) -> Change:
    return (1, [words[0].lower()]) if words[0].istitle() else None


def _swap(words: list[str], rng: random.Random) -> Change:
    can_swap = len(set(words)) == 2 and all(word.isalpha() and word.islower() for word in words)
    return (2, words[::-1]) if can_swap else None


def _is_content_word(word: str) -> bool:
    return len(word) > 3 and word.isalpha() and word.islower() and word not in _CONFUSED_WITH


_ERRORS: tuple[tuple[Callable[[list[str], random.Random], Change], float], ...] = (
    (_confuse, 6),
    (_drop, 6),
    (_inflect, 4),
    (_misspell, 3),
    (_add, 2),
    (_lower, 2),
    (_swap, 0.5),
)
