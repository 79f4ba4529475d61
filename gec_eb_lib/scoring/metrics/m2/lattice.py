"""MaxMatch's lattice: every cheapest alignment of source and output, at substitution costs 1 and 2.

The vertex (row, column) has read `row` source tokens and `column` output tokens, and is numbered
row * width + column. A row's columns are the bits of one integer, so a row takes a few operations.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# For one row, the columns that are entered by a diagonal step, by a deletion and by an insertion.
Masks = tuple[int, int, int]
# (from, to)
Arc = tuple[int, int]


@dataclass(frozen=True)
class Lattice:
    source: list[str]
    output: list[str]
    # By row: the steps of either alignment, those of both, and the columns where a diagonal keeps a word.
    either: list[Masks]
    both: list[Masks]
    matches: list[int]

    @property
    def width(self) -> int:
        return len(self.output) + 1

    @property
    def end(self) -> int:
        return len(self.either) * self.width - 1

    def columns(self, row: int) -> int:
        """The row's vertices, as a mask."""
        diagonal, deletion, insertion = self.either[row]
        return diagonal | deletion | insertion | (row == 0)

    def is_kept_word(self, arc: Arc) -> bool:
        return arc[1] - arc[0] == self.width + 1 and bool(self.keeps.flat[arc[1]])

    @cached_property
    def copies(self) -> np.ndarray:
        """(move, row, column): in how many of the two alignments that move enters that cell."""
        either, both = (
            self._unpack([masks[move] for move in range(3) for masks in rows])
            for rows in (self.either, self.both)
        )
        return (either + both).reshape(3, -1, self.width)

    @cached_property
    def keeps(self) -> np.ndarray:
        """(row, column): 1 where the lattice enters that cell by keeping a word."""
        return self._unpack(
            [match & masks[0] for match, masks in zip(self.matches, self.either, strict=True)]
        )

    def _unpack(self, masks: list[int]) -> np.ndarray:
        packed = b"".join(mask.to_bytes(self.width // 8 + 1, "little") for mask in masks)
        rows = np.frombuffer(packed, np.uint8).reshape(len(masks), -1)
        return np.unpackbits(rows, axis=1, count=self.width, bitorder="little").astype(np.int64)


def build_lattice(source: list[str], output: list[str]) -> Lattice:
    columns_of: dict[str, int] = {}
    for column, word in enumerate(output, 1):
        columns_of[word] = columns_of.get(word, 0) | 1 << column
    matches = [0] + [columns_of.get(word, 0) for word in source]
    inner = (2 << len(output)) - 2
    one, two = (
        _on_cheapest_paths(steps(matches, inner), len(output)) for steps in (_steps_at_1, _steps_at_2)
    )
    pairs = list(zip(one, two, strict=True))
    either = [(a[0] | b[0], a[1] | b[1], a[2] | b[2]) for a, b in pairs]
    both = [(a[0] & b[0], a[1] & b[1], a[2] & b[2]) for a, b in pairs]
    return Lattice(source, output, either, both, matches)


def set_bits(mask: int) -> Iterator[int]:
    while mask:
        yield (mask & -mask).bit_length() - 1
        mask &= mask - 1


def _steps_at_1(matches: list[int], inner: int) -> list[Masks]:
    """The steps that reach each cell cheapest, by Myers's bit-parallel Levenshtein distance."""
    rises, falls = inner, 0  # where the distance is above, and below, that of the cell to the left
    rows = [(0, 0, inner)]
    for match in matches[1:]:
        as_diagonal = ((((match & rises) + rises) ^ rises) | match | falls) & inner
        rises_down = falls | inner & ~(as_diagonal | rises) | 1
        falls_down = as_diagonal & rises
        rises = (falls_down << 1 | ~(as_diagonal | rises_down << 1)) & inner
        falls = rises_down << 1 & as_diagonal
        rows.append((match | inner & ~as_diagonal, rises_down, rises))
    return rows


def _steps_at_2(matches: list[int], inner: int) -> list[Masks]:
    """At this cost the distance follows from the longest common subsequence, which is bit-parallel too."""
    flat = inner  # where the subsequence is no longer than in the cell to the left
    rows = [(0, 0, inner)]
    for match in matches[1:]:
        above, flat = flat, ((flat + (flat & match)) | flat & ~match) & inner
        flat_down = ~(flat - above) & inner
        rows.append((match | flat_down & above, flat_down | 1, flat))
    return rows


def _on_cheapest_paths(rows: list[Masks], last_column: int) -> list[Masks]:
    """Keeps the steps that lead to the last cell."""
    kept = []
    reached = 1 << last_column
    for diagonal, deletion, insertion in reversed(rows):
        run, stride = insertion, 1
        while reached & run:  # follows insertions leftwards, in strides that double
            reached |= (reached & run) >> stride
            run &= run << stride
            stride *= 2
        kept.append((diagonal & reached, deletion & reached, insertion & reached))
        reached = (diagonal & reached) >> 1 | deletion & reached
    return kept[::-1]
