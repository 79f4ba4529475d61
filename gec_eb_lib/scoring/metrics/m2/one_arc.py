"""Whether two vertices are joined by an arc, found without listing the others.

A walk's length is the columns that it spans plus its deletions. So the cells that one tail reaches in a
row fall into a few masks, by deletions and by words kept.
"""

from itertools import accumulate, groupby
from typing import NamedTuple

from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice

DIAGONAL, DELETION, INSERTION = range(3)


class _Reach(NamedTuple):
    """In this order, because a cell goes to the fewest deletions, and among those to the first move."""

    deletions: int
    move: int
    kept: int
    columns: int


def measure_arc(lattice: Lattice, arc: Arc, max_unchanged: int) -> tuple[int, int] | None:
    """Its length and its penalties, or None. For `max_unchanged` >= 1, and not for merged kept words."""
    (first_row, first_column), (last_row, last_column) = (divmod(end, lattice.width) for end in arc)
    head = 1 << last_column
    offers = [_Reach(0, DIAGONAL, 0, 1 << first_column)]
    cells = _settle(offers, lattice.either[first_row][INSERTION])
    for row in range(first_row + 1, last_row + 1):
        diagonal, deletion, insertion = (mask & 2 * head - 1 for mask in lattice.either[row])
        match = lattice.matches[row]
        offers = []
        for (deletions, kept), columns in cells.items():
            offers.append(_Reach(deletions, DIAGONAL, kept, columns << 1 & diagonal & ~match))
            if kept < max_unchanged:
                offers.append(_Reach(deletions, DIAGONAL, kept + 1, columns << 1 & diagonal & match))
            offers.append(_Reach(deletions + 1, DELETION, kept, columns & deletion))
        cells = _settle(offers, insertion)
    ways_in = sorted((offer.move, offer.deletions) for offer in offers if offer.columns & head)
    if lattice.either[last_row][INSERTION] & head:
        ways_in += [
            (INSERTION, deletions) for (deletions, _), columns in cells.items() if columns << 1 & head
        ]
    if not ways_in:
        return None
    fewest_so_far = list(accumulate((deletions for _, deletions in ways_in), min))
    length = last_column - first_column + fewest_so_far[-1]
    if length > 1:
        return length, len(set(fewest_so_far))  # a copy is listed each time that the arc gets shorter
    return 1, 0 if lattice.is_kept_word(arc) else int(lattice.copies[ways_in[0][0], last_row, last_column])


def _settle(offers: list[_Reach], insertion: int) -> dict[tuple[int, int], int]:
    """Shares out a row's cells, with those that insertions then lead to, by (deletions, words kept)."""
    cells: dict[tuple[int, int], int] = {}
    taken = 0
    for deletions, equals in groupby(sorted(each for each in offers if each.columns), lambda each: each[0]):
        won = []
        for offer in equals:
            won.append((offer.kept, offer.columns & ~taken))
            taken |= offer.columns
        free = insertion & ~taken
        for kept, columns in won:
            if columns:
                columns |= ((columns << 1 & free) + free ^ free) & free  # the carry runs along free cells
                cells[deletions, kept] = cells.get((deletions, kept), 0) | columns
                taken |= columns
    return cells
