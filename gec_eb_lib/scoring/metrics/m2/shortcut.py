"""Settles most wide lattices in linear time, with a proof that the official search counts the same.

Suppose that every walk which keeps few enough words were an arc, with the least penalty. That search is
cheap, and no real path costs less than its optimum. So if one of its cheapest paths is real at that very
cost, the official path is among them; and if all of them count alike, it does not matter which it is.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice
from gec_eb_lib.scoring.metrics.m2.one_arc import measure_arc
from gec_eb_lib.scoring.metrics.m2.weights import STEP, Price, gold_arcs
from gec_eb_lib.scoring.time_limit import check_time
from gec_eb_lib.text.examples import Edit

# Three searches run side by side. All minimise cost * scale + a small number, which tells
# the last arc's tail in the first, the fewest proposals in the second and the most in the third.
PROPOSAL = np.array([0, 1, -1])

# By the head's row: (tail, head, cost in each search).
ExtraArcs = dict[int, list[tuple[int, int, np.ndarray]]]


def proven_path(
    lattice: Lattice, gold: Sequence[Edit], prices: dict[Arc, Price], max_unchanged: int
) -> list[Arc] | None:
    """The changing arcs of a path that counts as the official one does; None if that cannot be shown."""
    n_tokens = len(lattice.source) + lattice.width
    reward = 2 * STEP * n_tokens
    scale = max(lattice.end, 4 * n_tokens) + 1
    no_step = 4 * reward * (len(gold) + 1) * scale
    wanted = _wanted_arcs(lattice, gold)
    # With so many arcs on the official list, its reward outweighs any path, as ours does.
    is_reward_decisive = lattice.copies.sum() >= 1.5 * n_tokens
    fits_64_bits = no_step * (n_tokens + 3) < 1 << 63
    if wanted is None or not (max_unchanged and is_reward_decisive and fits_64_bits):
        return None

    def real_cost(arc: Arc) -> int | None:
        check_time()
        found = measure_arc(lattice, arc, max_unchanged)
        if found is None:
            return None
        length, penalties = found
        return prices.get(arc, Price(False, penalties)).cost(length, reward)

    extra: ExtraArcs = {}
    for arc in wanted:
        if (cost := real_cost(arc)) is not None:
            # A gold edit made without reward may or may not be credited, so it spoils the agreement.
            proposal = PROPOSAL if cost < 0 else PROPOSAL * [0, 1, 2]
            extra.setdefault(arc[1] // lattice.width, []).append((*arc, cost * scale + proposal))
    best = _optimistic_search(lattice, extra, min(max_unchanged, len(lattice.source)), scale, no_step)
    optimum, (_, fewest, most) = int(best[0, -1]) // scale, best[:, -1] % scale
    vertices = [lattice.end]
    while vertices[-1]:
        vertices.append(int(best[0, vertices[-1]]) % scale)
    path = list(pairwise(reversed(vertices)))
    costs = [real_cost(arc) for arc in path]
    if fewest != scale - 1 - most or None in costs or sum(filter(None, costs)) != optimum:
        return None
    return [arc for arc in path if not lattice.is_kept_word(arc)]


def _wanted_arcs(lattice: Lattice, gold: Sequence[Edit]) -> list[Arc] | None:
    """None unless every reward is credited exactly once, which takes ordered, distinct, real changes."""
    arcs = []
    for edit in gold:
        own = set(gold_arcs(lattice, edit))
        if own and " ".join(lattice.source[edit.start : edit.end]) in edit.corrections:
            return None
        arcs.append(own)
    spans = [(edit.start, edit.end) for edit, own in zip(gold, arcs, strict=True) if own]
    distinct = sorted(set().union(*arcs))
    return distinct if spans == sorted(spans) and len(distinct) == sum(map(len, arcs)) else None


def _optimistic_search(
    lattice: Lattice, extra: ExtraArcs, max_unchanged: int, scale: int, no_step: int
) -> np.ndarray:
    """(search, vertex): the cheapest way to end an arc there."""
    width, keeps = lattice.width, lattice.keeps
    stride = np.where(lattice.copies, STEP * scale, no_step)  # (move, row, column)
    # An arc of one step has its true penalties, and a longer one has one.
    single = stride + lattice.copies * scale + PROPOSAL[:, None, None, None]
    single[:, 0] = np.where(keeps, stride[0], single[:, 0])
    penalty = scale + PROPOSAL[:, None]
    ended = np.full((3, len(keeps), width), no_step)
    ended[:, 0, 0] = 0, 0, scale - 1
    leaving = ended.copy()  # the same, with each vertex entered as the next tail
    under_way = np.full((3, max_unchanged + 1, width), no_step)  # by words kept, after one step or more
    for row, numbers in enumerate(np.arange(lattice.end + 1).reshape(-1, width)):
        here = ended[:, row]
        if row:
            above, or_starting = leaving[:, row - 1], under_way.copy()
            _lower(or_starting[:, 0], above)
            can_end, under_way = _step_down(
                np.array([under_way, or_starting]), stride[:, row], keeps[row], no_step
            )
            np.minimum(can_end.min(1) + penalty, above + single[:, 1, row], out=here)
            _lower(here[:, 1:], above[:, :-1] + single[:, 0, row, 1:])
        along, rightwards = stride[2, row].cumsum(), stride[2, row, 1:]
        before = None
        while before is None or (before != here).any():  # arcs can follow one another within a row
            check_time()
            before = here.copy()
            leaving[:, row] = here
            leaving[0, row] += numbers - here[0] % scale
            for tail, head, cost in extra.get(row, ()):
                _lower(here[:, head % width], leaving[:, tail // width, tail % width] + cost)
            if lattice.either[row][2]:
                _lower(under_way[:, 0, 1:], leaving[:, row, :-1] + rightwards)
                under_way = np.minimum.accumulate(under_way - along, axis=-1) + along
                _lower(here[:, 1:], under_way.min(1)[:, :-1] + rightwards + penalty)
                _lower(here[:, 1:], leaving[:, row, :-1] + single[:, 2, row, 1:])
    return ended.reshape(3, -1)


def _step_down(states: np.ndarray, stride: np.ndarray, keeps: np.ndarray, no_step: int) -> np.ndarray:
    """(..., words kept, column) in the next row: by a deletion, a substitution or a kept word."""
    below = states + stride[1]
    _lower(below[..., 1:], states[..., :-1] + np.where(keeps, no_step, stride[0])[1:])
    _lower(below[..., 1:, 1:], states[..., :-1, :-1] + np.where(keeps, stride[0], no_step)[1:])
    return below


def _lower(values: np.ndarray, offers: np.ndarray) -> None:
    np.minimum(values, offers, out=values)
