"""Many systems on one test set: their order, a test for every two, and groups that do not differ."""

import math
import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, count
from statistics import mean

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.scoring.scores import Score
from gec_eb_lib.scoring.significance import RESAMPLES, Comparison, holm, resample

LEVEL = 0.05
Systems = Mapping[str, Score | Sequence[Score]]  # by name; several scores are one system's seeds


@dataclass(frozen=True)
class Ranked:
    name: str
    scores: Sequence[Score]
    interval: tuple[float, float]
    groups: str  # a letter for each

    def summary(self) -> dict[str, float]:
        return mean_summary(self.scores)


@dataclass(frozen=True)
class RankedPair:
    """`system` has the higher score."""

    system: str
    baseline: str
    comparison: Comparison
    p_holm: float  # two-sided, and corrected for the number of pairs

    @property
    def differs(self) -> bool:
        return self.p_holm < LEVEL


@dataclass(frozen=True)
class Ranking:
    systems: list[Ranked]  # the best first
    pairs: list[RankedPair]


def rank(systems: Systems, resamples: int = RESAMPLES, seed: int = 0) -> Ranking:
    seeds = {name: [own] if isinstance(own, Score) else list(own) for name, own in systems.items()}
    if not seeds:
        raise GecError("a ranking needs at least one system")
    # No p is below 1 / resamples, so with too few the correction would leave no pair significant.
    resamples = max(resamples, math.ceil(4 * math.comb(len(seeds), 2) / LEVEL))
    found = resample(list(seeds.values()), resamples, seed)
    estimates = {name: each["value"] for name, each in zip(seeds, found, strict=True)}
    order = sorted(estimates, key=lambda name: -estimates[name].value)
    tests = {(a, b): estimates[a].against(estimates[b], seed) for a, b in combinations(order, 2)}
    # Which of two comes first was read off the same data, so the test must be two-sided.
    corrected = holm([min(1.0, 2 * test.p) for test in tests.values()])
    pairs = [RankedPair(*names, test, p) for (names, test), p in zip(tests.items(), corrected, strict=True)]
    letters = _letters(order, [(pair.system, pair.baseline) for pair in pairs if pair.differs])
    intervals = {name: np.clip(estimates[name].interval(seed), 0, 1).tolist() for name in order}
    return Ranking(
        [Ranked(name, seeds[name], tuple(intervals[name]), letters[name]) for name in order], pairs
    )


def mean_summary(scores: Sequence[Score]) -> dict[str, float]:
    summaries = [each.summary() for each in scores]
    return {name: mean(summary[name] for summary in summaries) for name in summaries[0]}


def _letters(order: Sequence[str], differing: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Two systems share a letter exactly if they do not differ: Piepho's (2004) insert and absorb."""
    groups = {frozenset(order)}
    for pair in differing:
        groups = {
            part
            for group in groups
            for part in ([group - {name} for name in pair] if group >= {*pair} else [group])
        }
        groups = {group for group in groups if not any(group < other for other in groups)}
    in_turn = sorted(groups, key=lambda group: sorted(map(order.index, group)))
    names = chain(string.ascii_letters, (f"({number})" for number in count(len(string.ascii_letters) + 1)))
    lettered = list(zip(names, in_turn, strict=False))
    return {name: "".join(letter for letter, group in lettered if name in group) for name in order}
