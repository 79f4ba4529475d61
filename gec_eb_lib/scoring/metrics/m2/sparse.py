"""MaxMatch's search on a thin lattice, arc by arc, with the official scorer's choice among ties."""

import math
from collections.abc import Iterator, Sequence

from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice, set_bits
from gec_eb_lib.scoring.metrics.m2.weights import Price, weight


def best_paths(
    lattice: Lattice, prices: Sequence[dict[Arc, Price]], max_unchanged: int
) -> Iterator[list[Arc]]:
    """For each annotator's prices, the arcs of the cheapest path that change something."""
    listed, lengths, penalties = _list_arcs(lattice, max_unchanged)
    usual = {arc: weight(lengths[arc], n) for arc, n in penalties.items()}
    for own in prices:
        weights = usual | {
            arc: weight(-len(listed) if price.rewarded else lengths[arc], price.penalties)
            for arc, price in own.items()
            if arc in usual
        }
        path = _bellman_ford([(*arc, weights[arc]) for arc in listed], lattice.end)
        yield [arc for arc in path if penalties[arc]]


def _steps(lattice: Lattice) -> dict[int, list[tuple[int, int, int]]]:
    """For each vertex in order, the steps out of it in order: (head, copies, words kept)."""
    width = lattice.width
    steps: dict[int, list[tuple[int, int, int]]] = {}
    for row, (either, both) in enumerate(zip(lattice.either, lattice.both, strict=True)):
        for column in set_bits(lattice.columns(row)):
            head, bit = row * width + column, 1 << column
            steps[head] = []
            for move, back in enumerate((width + 1, width, 1)):
                if either[move] & bit:
                    kept = move == 0 and lattice.matches[row] >> column & 1
                    steps[head - back].append((head, 2 if both[move] & bit else 1, kept))
    return steps


def _list_arcs(lattice: Lattice, max_unchanged: int) -> tuple[list[Arc], dict[Arc, int], dict[Arc, int]]:
    """The official list of arcs, copies included, with each one's length and penalties."""
    steps = _steps(lattice)
    listed: list[Arc] = []
    lengths: dict[Arc, int] = {}
    penalties: dict[Arc, int] = {}
    kept_into: dict[int, dict[int, int]] = {vertex: {} for vertex in steps}
    for tail, leaving in steps.items():
        for head, copies, kept in leaving:
            arc = tail, head
            listed += [arc] * copies
            lengths[arc], penalties[arc], kept_into[head][tail] = 1, 0 if kept else copies, kept
    just_dropped = False
    # Every arc into `middle` is final by now, and every arc out of it is still a single step.
    for middle, leaving in steps.items():
        for tail, kept_before in sorted(kept_into[middle].items()):
            length = lengths[tail, middle] + 1
            for head, _, kept in leaving:
                arc = tail, head
                kept += kept_before
                if kept > max_unchanged or length >= lengths.get(arc, math.inf):
                    continue
                lengths[arc], kept_into[head][tail] = length, kept
                # Merged arcs that change nothing are removed while the list is being walked,
                # so one that directly follows a removed one escapes.
                just_dropped = kept == length and not just_dropped
                if not just_dropped:
                    listed.append(arc)
                    penalties[arc] = penalties.get(arc, 0) + (kept < length)
    return listed, lengths, penalties


def _bellman_ford(arcs: list[tuple[int, int, float]], end: int) -> list[Arc]:
    distance = {head: math.inf for _, head, _ in arcs} | {0: 0.0}
    previous = {}
    changed = True
    while changed:
        changed = False
        for tail, head, cost in arcs:
            if distance[tail] + cost < distance[head]:
                distance[head], previous[head], changed = distance[tail] + cost, tail, True
    path = []
    while end:
        path.append((previous[end], end))
        end = previous[end]
    return path[::-1]
