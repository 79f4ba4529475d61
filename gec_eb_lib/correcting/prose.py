"""Text as people write it: its lines, the tokens in them, and where its sentences end."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from gec_eb_lib.text.encoding import BOM
from gec_eb_lib.text.tokenisation import is_clitic, token_spans

# After so many tokens, a full stop ends a sentence even before a small letter.
LONG_SENTENCE = 30
# Parts of Unicode's names, which cover the marks of every script.
_ENDING_NAMES = ("FULL STOP", "QUESTION MARK", "EXCLAMATION MARK", "DANDA")
_PAUSING_NAMES = ("COMMA", "COLON", "ELLIPSIS", "PERCENT SIGN")


@dataclass(frozen=True)
class Line:
    text: str
    spans: Sequence[tuple[int, int]]  # of its tokens

    @cached_property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def gap(self, index: int) -> str:
        """The white space between this token and the one before. There is none at the line's edges."""
        is_inner = 0 < index < len(self.spans)
        return self.text[self.spans[index - 1][1] : self.spans[index][0]] if is_inner else ""


def split_lines(text: str) -> list[tuple[str, str]]:
    """Each line with its line end, which the last may lack. Blank lines count wherever they are."""
    parts = re.split("(\r*\n)" if "\n" in text else "(\r)", text)
    lines = list(zip(parts[::2], [*parts[1::2], ""], strict=True))
    return lines if lines[-1][0] else lines[:-1]


def cut_line(text: str, style: str) -> Line:
    """An emoji made of several characters is one token, and a byte order mark is none."""
    spans: list[tuple[int, int]] = []
    for start, end in token_spans(text.replace(BOM, " "), style):
        goes_on = unicodedata.category(text[start]) in ("So", "Sk", "Mn", "Me", "Cf")
        if goes_on and spans and spans[-1][1] == start and is_symbol(text[spans[-1][0]]):
            start = spans.pop()[0]
        spans.append((start, end))
    return Line(text, spans)


def looks_tokenised(texts: Iterable[str]) -> bool:
    """Whether most full stops and commas stand apart. French sets the other marks apart in raw text too."""
    before = [match[1] for text in texts for match in re.finditer(r"(.)[.,](?!\S)", text)]
    return 2 * before.count(" ") > len(before)


def sentence_spans(line: Line) -> list[tuple[int, int]]:
    """Token ranges that cover the line. In doubt it does not cut, since a model completes fragments."""
    words, starts, has_ended, is_quoting = line.words, [0], False, False
    for index, word in enumerate(words):
        gap, before = line.gap(index), words[index - 1]
        trails = is_closing(word) or (word == '"' and is_quoting) or (word in ("'", "''") and not gap)
        if index and not trails:
            is_long = index - starts[-1] >= LONG_SENTENCE
            is_apart = bool(gap) or is_wide(before)
            if (not word[0].islower() or is_long) and ("\t" in gap or (has_ended and is_apart)):
                starts.append(index)
        is_quoting ^= word == '"'
        has_ended = (has_ended and trails) or (_ends(word) and not _abbreviates(before, word, gap))
    return list(zip(starts, [*starts[1:], len(words)], strict=True)) if words else []


def ends_sentence(text: str) -> bool:
    """Whether its last mark is a full stop or the like, inside any quotes, brackets and markup."""
    last = text.rstrip(" \"'”’»)]}*_")[-1:]
    return last == "…" or _ends(last)


def is_closing(word: str) -> bool:
    """Whether raw text has no space before it."""
    is_bracket = len(word) == 1 and unicodedata.category(word) in ("Pe", "Pf")
    return is_bracket or is_clitic(word) or _is_named(word, _ENDING_NAMES + _PAUSING_NAMES)


def is_opening(word: str) -> bool:
    """Whether raw text has no space after it."""
    return len(word) == 1 and (unicodedata.category(word) in ("Ps", "Pi") or word in "¿¡$£#")


def is_wide(word: str) -> bool:
    """Chinese and Japanese are written without spaces."""
    return all(unicodedata.east_asian_width(c) in "WF" and not _is_hangul_or_symbol(c) for c in word)


def is_symbol(word: str) -> bool:
    return any(unicodedata.category(character) == "So" for character in word)


def _is_hangul_or_symbol(character: str) -> bool:
    return "HANGUL" in unicodedata.name(character, "") or is_symbol(character)


def _ends(word: str) -> bool:
    return len(word) == 1 and _is_named(word, _ENDING_NAMES)


def _abbreviates(before: str, word: str, gap: str) -> bool:
    """As in `J. Smith`, `Sr. Ruiz` or a list's `12.`"""
    is_short = len(before) <= 2 and (before.istitle() or before.isdecimal())
    return word == "." and not gap and is_short


def _is_named(word: str, parts: Sequence[str]) -> bool:
    def fits(character: str) -> bool:
        name = unicodedata.name(character, "")
        is_mark = unicodedata.category(character) == "Po" and not name.startswith("INVERTED")
        return is_mark and any(part in name for part in parts)

    return all(map(fits, word))
