"""The merged arcs of a wide lattice, found for all tails at once, one anti-diagonal of heads at a time.

Vertices are indexed here by anti-diagonal. V vertices; H heads and T tails in one block.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice
from gec_eb_lib.scoring.time_limit import check_time


@dataclass(frozen=True)
class Vertices:
    lattice: Lattice
    numbers: np.ndarray  # (V,) the lattice's number of each
    index: np.ndarray  # the reverse: by number, or -1
    bounds: list[int]  # of the anti-diagonals
    before: np.ndarray  # (3, V) the vertex that each move comes from, or -1
    copies: np.ndarray  # (3, V)
    keeps: np.ndarray  # (3, V)


@dataclass(frozen=True)
class Block:
    heads: slice
    tails: slice
    lengths: np.ndarray  # (H, T)
    # (3, H, T): whether the official scorer lists a copy of that merged arc, ending in that move.
    listed: np.ndarray


def index_vertices(lattice: Lattice) -> Vertices:
    copies = lattice.copies.reshape(3, -1)
    numbers = np.append(0, np.flatnonzero(copies.any(0)))
    diagonals = np.add(*np.divmod(numbers, lattice.width))
    numbers = numbers[np.argsort(diagonals, kind="stable")]
    bounds = [0, *np.unique(diagonals, return_counts=True)[1].cumsum().tolist()]
    index = np.full(lattice.end + 1, -1)
    index[numbers] = np.arange(len(numbers))
    back = np.array([[lattice.width + 1], [lattice.width], [1]])
    before = np.where(copies[:, numbers], index[np.maximum(numbers - back, 0)], -1)
    keeps = lattice.keeps.ravel()[numbers] * np.array([[1], [0], [0]])
    return Vertices(lattice, numbers, index, bounds, before, copies[:, numbers], keeps)


def sweep(vertices: Vertices, max_unchanged: int) -> Iterator[Block]:
    """An arc extends by a diagonal, a deletion and an insertion in turn, each only if strictly shorter.

    Its state is one number, (length, move, words kept) from the highest bits down, so a minimum does that.
    """
    lattice, bounds = vertices.lattice, vertices.bounds
    max_unchanged = min(max_unchanged, len(lattice.source))
    per_move = 1 << (max_unchanged + 1).bit_length()
    per_step = 4 * per_move
    no_arc = (len(lattice.source) + lattice.width) * per_step
    dtype = np.min_scalar_type(no_arc + 2 * per_step)
    extension = (per_step + np.arange(3)[:, None] * per_move + vertices.keeps).astype(dtype)
    single = np.where(vertices.keeps > max_unchanged, no_arc, per_step + vertices.keeps)
    # Three anti-diagonals are held, in rows that are used in rotation; the last row stands for no vertex.
    sizes = np.diff(bounds)
    rows = np.concatenate([np.arange(size) * 3 + n % 3 for n, size in enumerate(sizes)] + [[-1]])
    states = np.full((3 * sizes.max() + 1, bounds[-1]), no_arc, dtype)
    oldest = [0, 0]  # the first tail that reaches each of the last two anti-diagonals
    for first, last in pairwise(bounds[1:]):
        check_time()
        heads, tails = slice(first, last), slice(min(oldest), first)
        before = vertices.before[:, heads]
        options = states[rows[before], tails]  # (3, H, T)
        options += extension[:, heads, None]
        diagonal, deletion, insertion = options
        np.putmask(diagonal, (diagonal & (per_move - 1)) > max_unchanged, no_arc)
        move, head = np.nonzero(before >= 0)
        tail = before[move, head] - tails.start
        options[:, head, tail] = no_arc  # a single step is never replaced
        listed = np.empty(options.shape, bool)
        best = np.full_like(diagonal, no_arc)
        for option, shorter in zip(options, listed, strict=True):
            np.less(option, best, out=shorter)
            np.minimum(option, best, out=best)
        best &= ~dtype.type(3 * per_move)
        best[head, tail] = single[move, first + head]
        states[rows[heads], tails] = best
        reaching = np.append(best.min(0) < no_arc, True)
        oldest = [oldest[1], tails.start + int(reaching.argmax())]
        yield Block(heads, tails, best // per_step, listed)


def census(vertices: Vertices, max_unchanged: int) -> tuple[int, dict[Arc, bool]]:
    """The length of the official list, and for each merged arc that changes nothing, whether it is on it.

    Such an arc is removed unless the one just before it was, so this finds the place of each in the list,
    which is ordered by (vertex before the head, tail, head).
    """
    numbers, before = vertices.numbers, vertices.before
    idle_tails: dict[int, list[int]] = {}  # by the vertex before the head
    for head in np.flatnonzero(vertices.keeps[0]):
        tail = middle = before[0, head]
        for _ in range(1, min(max_unchanged, len(vertices.lattice.source))):
            if not vertices.keeps[0, tail]:
                break
            tail = before[0, tail]
            idle_tails.setdefault(middle, []).append(tail)
    n_through = np.zeros(len(numbers) + 1, np.int64)
    n_up_to = {(middle, tail): 0 for middle, tails in idle_tails.items() for tail in tails}
    has_idle = np.isin(before, list(idle_tails))
    for block in sweep(vertices, max_unchanged):
        np.add.at(n_through, before[:, block.heads], block.listed.view(np.uint8).sum(-1, dtype=np.uint32))
        for move, head in np.argwhere(has_idle[:, block.heads]):
            middle = before[move, block.heads][head]
            listed_tails = numbers[block.tails][block.listed[move, head]]
            for tail in idle_tails[middle]:
                n_up_to[middle, tail] += np.count_nonzero(listed_tails <= numbers[tail])
    order = np.argsort(numbers)
    n_before = np.empty_like(order)
    n_before[order] = n_through[order].cumsum() - n_through[order]
    stays = {}
    last_removed = -1
    for place, middle, tail in sorted((n_before[key[0]] + n, *key) for key, n in n_up_to.items()):
        arc = int(numbers[tail]), int(numbers[middle]) + vertices.lattice.width + 1
        stays[arc] = place == last_removed + 1
        last_removed = last_removed if stays[arc] else place
    n_removed = len(stays) - sum(stays.values())
    return int(vertices.copies.sum() + n_through.sum()) - n_removed, stays
