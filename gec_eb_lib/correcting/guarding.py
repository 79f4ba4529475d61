"""What a model may not do to a sentence: lose part of it, or garble what it cannot spell."""

import re
from collections.abc import Callable

from gec_eb_lib.correcting.prose import is_symbol
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import tokens

# An output that is longer or shorter by more than both of these was cut off, or is looping.
LENGTH_SLACK_TOKENS, LENGTH_SLACK_SHARE = 5, 0.125
_ADDRESS = re.compile(r"://|^www\.|\w@\w")
_MODEL_SYMBOL = re.compile(r"<(?:unk|s|/s|pad|mask|extra_id_\d+)>|madeupword\d+|[\u2047\ufffd]")


def is_whole(source: str, output: str) -> bool:
    n_source, n_output = len(tokens(source)), len(tokens(output))
    return n_output > 0 and abs(n_output - n_source) <= max(
        LENGTH_SLACK_TOKENS, LENGTH_SLACK_SHARE * n_source
    )


def without_model_symbols(output: str, source: str) -> str:
    written = set(tokens(source))
    return " ".join(word for word in tokens(output) if word in written or not _MODEL_SYMBOL.search(word))


def with_verbatim_kept(source: str, output: str, can_spell: Callable[[str], bool]) -> str:
    """Addresses, emoji and words beyond the vocabulary stay as they are, and the rest is still corrected."""

    def is_verbatim(word: str) -> bool:
        return bool(_ADDRESS.search(word)) or is_symbol(word) or not can_spell(word)

    words, made = tokens(source), tokens(output)
    if list(filter(is_verbatim, words)) == list(filter(is_verbatim, made)):
        return output
    places = [index for index, word in enumerate(words) if not is_verbatim(word)]
    edits = word_edits(" ".join(words[i] for i in places), " ".join(w for w in made if not is_verbatim(w)))
    fences = [-1, *places, len(words)]
    for edit in reversed(edits):
        new, old = tokens(edit.corrections[0]), places[edit.start : edit.end]
        before, after = fences[edit.start], fences[edit.end + 1]
        if after - before - 1 == len(old):  # no verbatim word is in or beside it
            words[before + 1 : after] = new
        elif len(new) == len(old):  # any other edit there may be the garbled word itself
            for index, word in zip(old, new, strict=True):
                words[index] = word
    return " ".join(words)
