"""What a model may not do to a sentence: lose part of it, invent more, or touch numbers and markup."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from gec_eb_lib.correcting.markup import STAND_IN
from gec_eb_lib.correcting.passage import Passage
from gec_eb_lib.correcting.prose import ends_sentence, is_symbol
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import Edit, tokens
from gec_eb_lib.text.tokenisation import is_clitic, straighten_quotes

# An output that is longer or shorter by more than both of these was cut off, or is looping.
LENGTH_SLACK_TOKENS, LENGTH_SLACK_SHARE = 5, 0.125
_ADDRESS = re.compile(r"://|^www\.|\w@\w")
_MODEL_SYMBOL = re.compile(r"<(?:unk|s|/s|pad|mask|extra_id_\d+|\|\w+\|)>|madeupword\d+|[\u2047\ufffd]")
# What may not be written into a text that did not have it there.
_NOT_A_WORD = re.compile(rf"(?i:{STAND_IN})|[\d{{}}\[\]<>|=^~*_\\#`$%]")
_BEFORE_NOT = re.compile(
    r"(?:do|does|did|is|are|was|were|has|have|had|[cw]ould|should|m[iu][gs]h?t|need|ca|wo|sha|ai)"
)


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


def harmless(edits: Sequence[Edit], passage: Passage, sentence: tuple[int, int]) -> list[Edit]:
    """Those of one sentence's edits that may be made. Edits and `sentence` count the passage's tokens."""
    kept = []
    for edit in edits:
        parts = _word_by_word(edit) if _touches_markup(edit, passage) else [edit]
        kept += [part for part in parts if not _harms(part, passage, sentence)]
    return kept


def merged(edits: Sequence[Edit]) -> list[Edit]:
    """Edits that touch become one."""
    joined: list[Edit] = []
    for edit in edits:
        if joined and joined[-1].end == edit.start:
            before = joined.pop()
            edit = Edit(before.start, edit.end, (f"{before.corrections[0]} {edit.corrections[0]}".strip(),))
        joined.append(edit)
    return joined


def _word_by_word(edit: Edit) -> Iterator[Edit]:
    """Only where the words pair off, and none is half of a contraction."""
    new = tokens(edit.corrections[0])
    if len(new) == edit.end - edit.start > 1 and not any(map(is_clitic, new)):
        yield from (Edit(at, at + 1, (word,)) for at, word in enumerate(new, edit.start))


def _harms(edit: Edit, passage: Passage, sentence: tuple[int, int]) -> bool:
    words, new = passage.line.words, tokens(edit.corrections[0])
    old, before, after = (
        words[edit.start : edit.end],
        words[max(edit.start - 1, 0) : edit.start],
        words[edit.end : edit.end + 1],
    )
    is_article = [word.lower() for word in (*old, *new)] in (["a", "an"], ["an", "a"])
    return (
        _touches_markup(edit, passage)
        or (is_article and after == [STAND_IN])  # the model does not know how that sounds
        or _n_stranded([*before, *new, *after]) > _n_stranded([*before, *old, *after])
        or _completes_fragment(edit, passage, sentence)
    )


def _touches_markup(edit: Edit, passage: Passage) -> bool:
    # A deletion could leave markup with nothing inside it.
    gaps = range(edit.start + 1, edit.end) if edit.corrections[0] else range(edit.start, edit.end + 1)
    return (
        any(map(passage.is_fixed, range(edit.start, edit.end)))
        or any(map(passage.has_markup, gaps))
        or bool(_NOT_A_WORD.search(edit.corrections[0]))
        or (passage.is_sealed(edit.start) and edit.start == edit.end)
        or (any(map(passage.is_sealed, (edit.start, edit.end))) and not edit.corrections[0].isalpha())
    )


def _n_stranded(words: Sequence[str]) -> int:
    """Halves of contractions that lack their other half, as in `students n't` or `ca afford`."""
    n_stranded = 0
    for first, second in pairwise(straighten_quotes(word).lower() for word in (".", *words)):
        if second in ("n't", "nt"):
            n_stranded += not _BEFORE_NOT.fullmatch(first)
        elif second == "'m":
            n_stranded += first != "i"
        else:
            n_stranded += first in ("ca", "wo", "sha", "ai") or (
                is_clitic(second) and not first[-1].isalnum()
            )
    return n_stranded


def _completes_fragment(edit: Edit, passage: Passage, sentence: tuple[int, int]) -> bool:
    """A line that stops short gets no more words. A heading or item gets no capital or full stop."""
    words, new = passage.line.words, tokens(edit.corrections[0])
    if ends_sentence(" ".join(words[slice(*sentence)][-3:])):
        return False
    old, is_item = words[edit.start : edit.end], passage.lines[0].opens_item
    is_respaced = "".join(old).lower() == "".join(new).lower().rstrip(".!?")
    n_old, n_new = (sum(any(map(str.isalpha, word)) for word in side) for side in (old, new))
    is_last = edit.end == sentence[1]
    # Inside it, one word may well be missing.
    if n_new - n_old > (not is_last) and not is_respaced:
        return True
    return is_item and ((is_last and ends_sentence(edit.corrections[0])) or (edit.start == 0 and is_respaced))
