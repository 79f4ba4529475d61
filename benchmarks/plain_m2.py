"""MaxMatch with no regard for speed: the yardstick of the tests and the benchmark.

It follows the official scorer's rules one by one, accidents included, and shares no code with the library.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from gec_eb_lib.text.examples import Edit

Cell = tuple[int, int]
Arc = tuple[Cell, Cell]


class Walk(NamedTuple):
    length: int
    kept: int

    @property
    def changes(self) -> bool:
        return self.kept < self.length


def sentence_rows(
    source: list[str],
    output: list[str],
    annotators: Sequence[Sequence[Edit]],
    max_unchanged_words: int = 2,
    ignore_whitespace_casing: bool = False,
) -> tuple[tuple[int, int, int], ...]:
    """(tp, fp, fn) against each annotator."""
    arcs, walks = all_arcs(source, output, max_unchanged_words)
    rows = []
    for gold in annotators:
        path = cheapest_path(arcs, weigh(arcs, walks, output, gold), (len(source), len(output)))
        proposed = [arc for arc in path if walks[arc].changes]
        if ignore_whitespace_casing:
            proposed = [
                (tail, head)
                for tail, head in proposed
                if "".join(source[tail[0] : head[0]]).lower() != "".join(output[tail[1] : head[1]]).lower()
            ]
        correct, remaining = 0, list(gold)
        for arc in proposed:
            made = [place for place, edit in enumerate(remaining) if makes(arc, output, edit)]
            correct += len(made)
            remaining = remaining[made[-1] + 1 :] if made else remaining
        rows.append((correct, len(proposed) - correct, len(gold) - correct))
    return tuple(rows)


def optimal_steps(source: list[str], output: list[str], substitution: int) -> list[Arc]:
    """The steps of all cheapest alignments."""
    distance = {(0, 0): 0}
    parents: dict[Cell, list[Cell]] = {(0, 0): []}
    for i, j in list(product(range(len(source) + 1), range(len(output) + 1)))[1:]:
        is_match = i and j and source[i - 1] == output[j - 1]
        moves = {(i - 1, j - 1): 0 if is_match else substitution, (i - 1, j): 1, (i, j - 1): 1}
        totals = {cell: distance[cell] + cost for cell, cost in moves.items() if cell in distance}
        distance[i, j] = min(totals.values())
        parents[i, j] = [cell for cell, total in totals.items() if total == distance[i, j]]
    needed = {(len(source), len(output))}
    for cell in reversed(parents):
        if cell in needed:
            needed.update(parents[cell])
    return [(parent, cell) for cell in needed for parent in parents[cell]]


def all_arcs(source: list[str], output: list[str], max_unchanged: int) -> tuple[list[Arc], dict[Arc, Walk]]:
    arcs = sorted(optimal_steps(source, output, 1) + optimal_steps(source, output, 2))
    walks = {
        ((i, j), head): Walk(1, int(head == (i + 1, j + 1) and source[i] == output[j]))
        for (i, j), head in arcs
    }
    cells = sorted({cell for arc in arcs for cell in arc})
    for middle, tail in product(cells, cells):
        if first := walks.get((tail, middle)):
            for head in cells:
                if second := walks.get((middle, head)):
                    joined = Walk(first.length + second.length, first.kept + second.kept)
                    is_shorter = (tail, head) not in walks or joined.length < walks[tail, head].length
                    if is_shorter and joined.kept <= max_unchanged:
                        walks[tail, head] = joined
                        arcs.append((tail, head))
    place = 0
    while place < len(arcs):
        if walks[arcs[place]].length > 1 and not walks[arcs[place]].changes:
            del arcs[place]  # and the arc that moves into its place is passed over
        place += 1
    return arcs, walks


def makes(arc: Arc, output: list[str], edit: Edit) -> bool:
    (start, first), (end, last) = arc
    return (start, end) == (edit.start, edit.end) and " ".join(output[first:last]) in edit.corrections


def weigh(
    arcs: list[Arc], walks: dict[Arc, Walk], output: list[str], gold: Sequence[Edit]
) -> dict[Arc, float]:
    weights = {arc: float(walks[arc].length) for arc in arcs}
    insertions: dict[int, list[Arc]] = {}
    for arc in sorted(arcs):
        if arc[0][0] == arc[1][0]:
            insertions.setdefault(arc[0][0], []).append(arc)
        elif any(makes(arc, output, edit) for edit in gold):
            weights[arc] = -len(arcs)
        elif walks[arc].changes:
            weights[arc] += 0.001
    for row, in_row in insertions.items():
        unused = [edit for edit in gold if edit.start == edit.end == row]
        left, right, from_left = 0, len(in_row) - 1, True
        while left <= right:
            from_left = from_left or left == right
            arc = in_row[left if from_left else right]
            left, right = (left + 1, right) if from_left else (left, right - 1)
            made = [place for place, edit in enumerate(unused) if makes(arc, output, edit)]
            if not made:
                weights[arc] += 0.001
                from_left = not from_left
            elif from_left:
                weights[arc], unused = -len(arcs), unused[made[0] + 1 :]
                while left < len(in_row) and in_row[left][0] != arc[1]:
                    weights[in_row[left]] += 0.001
                    left += 1
            else:
                weights[arc], unused = -len(arcs), unused[: made[-1]]
                while right >= 0 and in_row[right][1] != arc[0]:
                    weights[in_row[right]] += 0.001
                    right -= 1
    return weights


def cheapest_path(arcs: list[Arc], weights: dict[Arc, float], end: Cell) -> list[Arc]:
    """Bellman-Ford."""
    best: dict[Cell, tuple[float, Arc | None]] = {cell: (math.inf, None) for arc in arcs for cell in arc}
    best[0, 0] = (0.0, None)
    for _ in range(len(best) - 1):
        for arc in arcs:
            if (total := best[arc[0]][0] + weights[arc]) < best[arc[1]][0]:
                best[arc[1]] = (total, arc)
    path: list[Arc] = []
    while last := best[path[0][0] if path else end][1]:
        path.insert(0, last)
    return path
