"""What one annotator's edits make of the arcs' weights, and what a path of arcs then counts as.

The official scorer keeps its arcs in a list that holds some of them twice or three times. An arc weighs
its length, plus a penalty for each of its copies if it changes something. An arc that makes a gold edit
weighs minus the length of that list.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice, set_bits
from gec_eb_lib.scoring.time_limit import check_time
from gec_eb_lib.text.examples import Edit, tokens

PENALTY = 0.001
# A cost is a weight counted in penalties, and so a whole number.
STEP = 1000


class Price(NamedTuple):
    rewarded: bool
    penalties: int

    def cost(self, length: int, reward: int) -> int:
        return (-reward if self.rewarded else STEP * length) + self.penalties


def weight(base: int, penalties: int) -> float:
    """One addition a penalty, because rounding decides between paths that otherwise tie."""
    total = float(base)
    for _ in range(penalties):
        total += PENALTY
    return total


def gold_arcs(lattice: Lattice, edit: Edit) -> Iterator[Arc]:
    """The pairs of vertices between which the output makes this edit, whether or not an arc joins them."""
    if edit.start > edit.end:
        return
    at_start, at_end = lattice.columns(edit.start), lattice.columns(edit.end)
    for words in map(tokens, edit.corrections):
        for column in set_bits(at_start & at_end >> len(words)):
            if lattice.output[column : column + len(words)] == words and (words or edit.start < edit.end):
                yield edit.start * lattice.width + column, edit.end * lattice.width + column + len(words)


def gold_prices(lattice: Lattice, gold: Sequence[Edit]) -> dict[Arc, Price]:
    """The arcs whose weight this annotator changes."""
    prices = {}
    insertions: dict[int, list[set[Arc]]] = {}
    for edit in gold:
        if edit.start == edit.end:
            insertions.setdefault(edit.start, []).append(set(gold_arcs(lattice, edit)))
        else:
            prices.update(dict.fromkeys(gold_arcs(lattice, edit), Price(True, 0)))
    for row, wanted in insertions.items():
        if any(wanted):
            check_time()
            prices.update(_insertion_prices(lattice, row, wanted))
    return prices


def _insertion_arcs(lattice: Lattice, row: int) -> list[Arc]:
    """In order, with their copies."""
    inserted, twice = lattice.either[row][2], lattice.both[row][2]
    arcs = []
    for column in set_bits(inserted):
        tail = row * lattice.width + column - 1
        ahead = inserted >> column
        run_length = (ahead ^ ahead + 1).bit_length() - 1
        arcs += [(tail, tail + 1)] * (twice >> column & 1)
        arcs += [(tail, head) for head in range(tail + 1, tail + run_length + 1)]
    return arcs


def _insertion_prices(lattice: Lattice, row: int, wanted: list[set[Arc]]) -> dict[Arc, Price]:
    """Each gold insertion at one place rewards one arc, sought from both ends of the arcs' list in turn.

    After a hit the same end moves on to the next arc that adjoins it, and penalises those that it passes,
    even if the other end has already been there.
    """
    arcs = _insertion_arcs(lattice, row)
    any_wanted = set().union(*wanted)
    copies = Counter(arcs)
    penalties = dict.fromkeys(copies, 0)
    rewarded = set()
    ends, gold_ends = [0, len(arcs) - 1], [0, len(wanted) - 1]
    side = 0
    while ends[0] <= ends[1]:
        side = 0 if ends[0] == ends[1] else side
        inwards = -1 if side else 1
        arc = arcs[ends[side]]
        ends[side] += inwards
        hits = arc in any_wanted and [i for i in range(gold_ends[0], gold_ends[1] + 1) if arc in wanted[i]]
        if not hits:
            penalties[arc] += 1
            side = 1 - side
            continue
        rewarded.add(arc)
        penalties[arc] = 0
        gold_ends[side] = hits[-side] + inwards
        while 0 <= ends[side] < len(arcs) and arcs[ends[side]][side] != arc[1 - side]:
            penalties[arcs[ends[side]]] += 1
            ends[side] += inwards
    return {
        arc: Price(arc in rewarded, n) for arc, n in penalties.items() if arc in rewarded or n != copies[arc]
    }
