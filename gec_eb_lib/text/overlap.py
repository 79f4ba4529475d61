"""Held-out sentences that a model also meets in training, and that so flatter its score."""

import re
from collections.abc import Iterable, Sequence

from gec_eb_lib.text.examples import Example, tokens

MIN_TOKENS = 5  # shorter sentences, such as greetings, recur in any corpus
# Not \W, which would also drop the vowel signs of Indian scripts.
_SPACE_OR_MARK = re.compile(r"[\s!-/:-@\[-`{-~«»\u2010-\u2027]")


def seen_in_training(held_out: Sequence[Example], training: Iterable[Example]) -> list[int]:
    """The places in `held_out` whose source or reference is a training source or reference.

    Case, spacing and punctuation do not count. `training` is read once, and not kept.
    """
    places: dict[str, list[int]] = {}
    for place, example in enumerate(held_out):
        if len(tokens(example.source)) >= MIN_TOKENS:
            for key in _keys(example):
                places.setdefault(key, []).append(place)
    return sorted({place for example in training for key in _keys(example) for place in places.pop(key, ())})


def _keys(example: Example) -> set[str]:
    return {_SPACE_OR_MARK.sub("", text.casefold()) for text in (example.source, *example.references)} - {""}
