"""Which line breaks only wrap a paragraph, so that its sentences go on across them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from gec_eb_lib.correcting.blocks import SourceLine
from gec_eb_lib.correcting.prose import ends_sentence

# A block ends at the first sentence's end after so many lines, and in any case after five times as many.
BLOCK_LINES = 200
NARROWEST, WIDEST = 30, 140  # characters, of wrapped text
FULL = 0.75  # of the longest line: people who wrap by hand leave some room
# No sentence ends so.
_UNFINISHED = re.compile(
    r"(?:[,;]|\b(?:the|an?|of|and|or|but|to|in|on|at|by|for|from|with|than|that|is|are))$"
)
_INNER_END = re.compile(r"\w\w[.!?][\"'”’)]? +\w|[。！？].")


def paragraphs(lines: Iterable[SourceLine]) -> Iterator[list[SourceLine]]:
    """Each is one line, or several that are read as one."""
    for block in _blocks(lines):
        paragraph = [block[0]]
        for line, is_joined in zip(block[1:], _joins(block), strict=True):
            if not is_joined:
                yield paragraph
                paragraph = []
            paragraph.append(line)
        yield paragraph


def _blocks(lines: Iterable[SourceLine]) -> Iterator[list[SourceLine]]:
    """Runs of prose that no blank line, heading or list marker breaks."""
    block: list[SourceLine] = []
    for line in lines:
        if block and (line.opens_item or not line.prose):
            yield block
            block = []
        block.append(line)
        is_long = len(block) >= BLOCK_LINES * (1 if ends_sentence(line.prose) else 5)
        if is_long or line.is_heading or not line.prose or line.prose.endswith("\\\\"):
            yield block
            block = []
    if block:
        yield block


def _joins(block: Sequence[SourceLine]) -> list[bool]:
    """For each break. A file of one sentence a line has lines of any length, and most end a sentence."""
    breaks = [(line.prose, below.prose) for line, below in pairwise(block)]
    if not any(ends_sentence(line.prose) or _INNER_END.search(line.prose) for line in block):
        return [_goes_on(text, below) for text, below in breaks]
    lengths = [len(line.margin + line.prose) for line in block]
    width = max(lengths)
    # What each line would measure with the next word on it.
    reach = [length + 1 + len(below.split()[0]) for length, (_, below) in zip(lengths, breaks, strict=False)]
    is_full = [width <= WIDEST and length >= FULL * width for length in reach]
    is_open = [not ends_sentence(text) for text, _ in breaks]
    is_cut, starts_well = [], not block[0].prose[0].islower()
    for (text, below), full, unended in zip(breaks, is_full, is_open, strict=True):
        has_end = bool(_INNER_END.search(text))
        is_begun = (starts_well or has_end) and not below[0].isupper()
        is_cut.append(full and unended and (is_begun or has_end or bool(_UNFINISHED.search(text))))
        starts_well = starts_well or has_end if unended else not below[0].islower()
    is_wrapped = 3 * sum(is_cut) >= max(1, len(breaks)) and (width >= NARROWEST or sum(is_cut) > 1)
    joins = []
    for (text, below), length, full, unended, cut in zip(
        breaks, reach, is_full, is_open, is_cut, strict=True
    ):
        if is_wrapped:
            joins.append(full or (unended and len(text.split()) > 3 and below[0].islower()))
        else:  # only a line that could not have held another word, or that stops where no sentence can
            joins.append((cut and length > width >= 2 * NARROWEST) or _goes_on(text, below))
    return joins


def _goes_on(text: str, below: str) -> bool:
    """Short lines that end in a comma are greetings."""
    return len(text.split()) > 4 and bool(_UNFINISHED.search(text)) and below[0].islower()
