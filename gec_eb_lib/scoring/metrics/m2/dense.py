"""MaxMatch's search on a wide lattice, whose arcs are too many to list.

Whole-number costs find the arcs that lie on a cheapest path. The official search, whose floating-point
rounding and order of arcs choose among those paths, is then replayed on these arcs alone.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle, pairwise

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.scoring.metrics.m2.closure import Block, Vertices, census, index_vertices, sweep
from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice
from gec_eb_lib.scoring.metrics.m2.weights import PENALTY, STEP, Price
from gec_eb_lib.scoring.time_limit import check_time

# Time and memory are quadratic in the vertices.
MAX_VERTICES = 120_000

# A block's heads and tails, and packed bits (2 + annotators, H, T): whether a copy of the arc is listed
# for a diagonal, and for a deletion, and for each annotator whether it is a cheapest way into its head.
Record = tuple[slice, slice, np.ndarray]


def best_paths(
    lattice: Lattice, prices: Sequence[dict[Arc, Price]], max_unchanged: int
) -> Iterator[list[Arc]]:
    """For each annotator's prices, the arcs of the cheapest path that change something."""
    vertices = index_vertices(lattice)
    if len(vertices.numbers) > MAX_VERTICES:
        raise GecError(
            f"an output of {len(lattice.output)} tokens has too little in common with its source of "
            f"{len(lattice.source)} for M2 (over {MAX_VERTICES:,} lattice vertices); split the sentence"
        )
    n_listed, idle = census(vertices, max_unchanged)
    # Any reward that outweighs a whole path makes the same paths cheapest.
    reward = STEP * min(n_listed, 2 * (len(lattice.source) + lattice.width))
    distances, records = _search(vertices, prices, idle, reward, max_unchanged)
    for annotator, distance in enumerate(distances):
        tails, heads, last_moves = _cheapest_arcs(records, annotator, len(distance))
        bases, penalties = np.divmod(distance[heads] - distance[tails], STEP)
        weights = np.where(bases < 0, -n_listed, bases).astype(float)
        for done in range(penalties.max()):
            weights[penalties > done] += PENALTY
        path = _bellman_ford(vertices, tails, heads, last_moves, weights)
        yield [arc for arc in path if arc not in idle and not lattice.is_kept_word(arc)]


def _search(
    vertices: Vertices,
    prices: Sequence[dict[Arc, Price]],
    idle: dict[Arc, bool],
    reward: int,
    max_unchanged: int,
) -> tuple[np.ndarray, list[Record]]:
    """Each annotator's cheapest cost to each vertex, and the arcs that give it."""
    no_arc = 4 * (reward + STEP) * len(vertices.bounds)
    dtype = np.promote_types(np.min_scalar_type(-2 * no_arc), np.int32)
    moves, heads = np.nonzero(vertices.before >= 0)
    penalties = np.where(vertices.keeps[moves, heads], 0, vertices.copies[moves, heads])
    steps = np.stack([vertices.before[moves, heads], heads, STEP + penalties], axis=1)
    span = vertices.lattice.width + 1
    idle_costs = [
        (*arc, (arc[1] - arc[0]) // span * STEP if stays else no_arc) for arc, stays in idle.items()
    ]
    unmerged = _by_head(np.concatenate([steps, _indexed(vertices, idle_costs)]))
    # Only insertions are priced without a reward, and their length is the columns that they span.
    priced = [
        _by_head(
            _indexed(vertices, [(*arc, price.cost(arc[1] - arc[0], reward)) for arc, price in own.items()])
        )
        for own in prices
    ]
    distances = np.zeros((len(prices), len(vertices.numbers)), dtype)
    records = []
    for block in sweep(vertices, max_unchanged):
        copies = block.listed.view(np.uint8).sum(0, dtype=np.uint8)
        costs = block.lengths.astype(dtype) * STEP + copies + (copies == 0) * dtype.type(no_arc)
        cells, values = _within(block, unmerged)
        costs[cells] = values
        totals = costs + distances[:, None, block.tails]  # (annotators, H, T)
        for own_totals, own in zip(totals, priced, strict=True):
            cells, values = _within(block, own)
            own_totals[cells] += np.where(costs[cells] < no_arc, values - costs[cells], 0)
        distances[:, block.heads] = totals.min(-1)
        bits = np.concatenate([block.listed[:2], totals == distances[:, block.heads, None]])
        records.append((block.heads, block.tails, np.packbits(bits, axis=-1)))
    return distances, records


def _indexed(vertices: Vertices, arcs: list[tuple[int, int, int]]) -> np.ndarray:
    table = np.array(arcs, np.int64).reshape(-1, 3)
    table[:, :2] = vertices.index[table[:, :2]]
    return table


def _by_head(arcs: np.ndarray) -> np.ndarray:
    """Rows of (tail, head, cost) become three rows, sorted by head."""
    return np.ascontiguousarray(arcs[arcs[:, 1].argsort()].T)


def _within(block: Block, arcs: np.ndarray) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray]:
    first, last = arcs[1].searchsorted([block.heads.start, block.heads.stop])
    tails, heads, costs = arcs[:, first:last].compress(arcs[0, first:last] >= block.tails.start, axis=1)
    return (heads - block.heads.start, tails - block.tails.start), costs


def _cheapest_arcs(records: list[Record], annotator: int, n_vertices: int) -> np.ndarray:
    """Walks back from the end. Three rows: tails, heads, and the last move of each arc's first copy."""
    needed = np.arange(n_vertices) == n_vertices - 1
    arcs = []
    for heads, tails, packed in reversed(records):
        wanted = np.flatnonzero(needed[heads])
        if wanted.size:
            bits = np.unpackbits(packed[:, wanted], axis=-1)
            head, tail = np.nonzero(bits[2 + annotator].view(bool))
            last_move = np.where(bits[0, head, tail], 0, 2 - bits[1, head, tail])
            needed[tails][tail] = True
            arcs.append(np.array([tails.start + tail, heads.start + wanted[head], last_move], np.int32))
    return np.concatenate(arcs, axis=1)


def _bellman_ford(
    vertices: Vertices, tails: np.ndarray, heads: np.ndarray, last_moves: np.ndarray, weights: np.ndarray
) -> list[Arc]:
    """A pass over the official list settles first all single steps and then all merged arcs."""
    numbers = vertices.numbers
    is_single = (vertices.before[:, heads] == tails).any(0)
    # Among the arcs into one vertex, the official list is in the order of this rank.
    ranks = np.where(is_single, 0, last_moves).astype(np.int64) * len(vertices.index) + numbers[tails]
    halves = [(tails[half], heads[half], weights[half], ranks[half]) for half in (is_single, ~is_single)]
    distance = np.where(numbers == 0, 0.0, np.inf)
    chosen = np.zeros_like(numbers)
    n_quiet = 0
    for tail, head, weight, rank in cycle(halves):
        at_first, last = distance.copy(), None
        while last is None or (last != distance).any():
            check_time()
            last, offers = distance.copy(), distance[tail] + weight
            np.minimum.at(distance, head, offers)
        improved = distance < at_first
        winners = improved[head] & (offers == distance[head])
        chosen[improved] = np.iinfo(chosen.dtype).max
        np.minimum.at(chosen, head[winners], rank[winners])
        n_quiet = 0 if improved.any() else n_quiet + 1
        if n_quiet == 2:
            break
    path = [vertices.lattice.end]
    while path[-1]:
        path.append(int(chosen[vertices.index[path[-1]]]) % len(vertices.index))
    return list(pairwise(reversed(path)))
