"""A target as its source, with `<del> old </del> <ins> new </ins>` around each change.

A writer's own word that looks like a tag gets a backslash in front, so it stays text.
"""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from gec_eb_lib.text.examples import tokens

TAGS = OPEN_DEL, CLOSE_DEL, OPEN_INS, CLOSE_INS = ("<del>", "</del>", "<ins>", "</ins>")
CLOSERS = {OPEN_DEL: CLOSE_DEL, OPEN_INS: CLOSE_INS}
_TAG_LIKE = re.compile(r"(?<![^ ])\\*</?(?:del|ins)>(?![^ ])")


class Change(NamedTuple):
    start: int  # in source words
    old: str
    new: str


def escape(sentence: str) -> str:
    return _TAG_LIKE.sub(r"\\\g<0>", sentence)


def unescape(sentence: str) -> str:
    return _TAG_LIKE.sub(lambda word: word[0].removeprefix("\\"), sentence)


def changes(source: str, target: str) -> list[Change]:
    old, new = tokens(source), tokens(target)
    opcodes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes() if old != new else []
    return [
        Change(i, " ".join(old[i:i_end]), " ".join(new[j:j_end]))
        for kind, i, i_end, j, j_end in opcodes
        if kind != "equal"
    ]


def make_tags(source: str, target: str) -> str:
    """Both sentences are tokenised. In a replacement the deletion comes first."""
    words, tagged, position = tokens(escape(source)), [], 0
    for start, old, new in changes(escape(source), escape(target)):
        tagged += words[position:start]
        tagged += [OPEN_DEL, old, CLOSE_DEL] if old else []
        tagged += [OPEN_INS, new, CLOSE_INS] if new else []
        position = start + len(tokens(old))
    return " ".join(tagged + words[position:])


def apply_tags(tagged: str) -> str:
    """The target."""
    return unescape(" ".join(word for word, span in _in_spans(tagged) if span != OPEN_DEL))


def undo_tags(tagged: str) -> str:
    """The source."""
    return unescape(" ".join(word for word, span in _in_spans(tagged) if span != OPEN_INS))


def repair_tags(tagged: str, source: str) -> str:
    """Well-formed tags that undo to `source`, from whatever a model wrote.

    Outside `<ins>` each word is overwritten by the next source word. Stray closers and empty spans
    vanish, open spans close, and what is left of the source is appended.
    """
    unread = iter(tokens(escape(source)))
    repaired: list[str] = []
    current = ""
    for written, span in _in_spans(tagged):
        if word := written if span == OPEN_INS else next(unread, ""):
            if span != current:
                repaired += filter(None, [CLOSERS.get(current), span])
            repaired.append(word)
            current = span
    return " ".join(filter(None, [*repaired, CLOSERS.get(current), *unread]))


def _in_spans(tagged: str) -> Iterator[tuple[str, str]]:
    """Each word, with the opening tag of its span, or "" outside one."""
    span = ""
    for word in tokens(tagged):
        if word in CLOSERS:
            span = word
        elif word not in TAGS:
            yield word, span
        elif word == CLOSERS.get(span):
            span = ""
