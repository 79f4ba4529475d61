"""What the controls take from the results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean
from typing import NamedTuple

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import chosen_order, ordered
from gec_eb_lib.report.selection import main_tests
from gec_eb_lib.results import Results
from gec_eb_lib.scoring import Score
from gec_eb_lib.scoring.significance import Estimate, resample
from gec_eb_lib.systems import in_order, system_named

DRAWN_BY_DEFAULT = ("ce", "da", "dm")  # more curves would hide each other
MOST_BY_DEFAULT = 4
ANY_DISTANCE = range(1 << 31)


def seeds_by_system(part: Mapping[tuple[str, str, int], object], test: str) -> dict[str, list[int]]:
    """Of the single models that this part of the results holds."""
    keys = sorted(key for key in part if key[0] == test and not system_named(key[1]).is_ensemble)
    return {system: [key[2] for key in keys if key[1] == system] for system in in_order(k[1] for k in keys)}


def swept_tests(results: Results) -> list[str]:
    """GLEU has no precision, and so no curve."""
    counted = {key[0] for key in results.sweeps if results.scores[key].scorer.counts_edits}
    if tests := [
        test for test in main_tests(results) if test in counted and seeds_by_system(results.sweeps, test)
    ]:
        return tests
    raise NothingToShow("These results hold no edit confidences on an M2 or ERRANT test set.")


def thresholds_of(results: Results, test: str, system: str, seed: int) -> list[float]:
    return [0.0, *results.sweeps[test, system, seed].thresholds]


def swept(results: Results, test: str, system: str, seed: int, on_dev: bool = False) -> list[Score]:
    """One run's score at each of its thresholds."""
    thresholds = thresholds_of(results, test, system, seed)
    return [results.score_at(test, system, seed, threshold, on_dev) for threshold in thresholds]


def drawn(results: Results, present: Collection[str]) -> list[str]:
    names = ordered(results, present)
    if chosen_order(results):
        return names
    return [name for name in names if name in DRAWN_BY_DEFAULT] or names[:MOST_BY_DEFAULT]


class Made(NamedTuple):
    """Of the gold edits after a first mistake: how many a mean run has, and the shares that it makes."""

    n_edits: float
    own: Estimate  # after the model's own prefix
    gold: Estimate

    @property
    def gap(self) -> Estimate:
        return self.gold - self.own


def shares_made(
    results: Results, test: str, systems: Collection[str], spans: Sequence[range] = (ANY_DISTANCE,)
) -> dict[tuple[str, range], Made]:
    """By system and span of distances, where every run has such edits."""
    sides, n_edits = [], {}
    wanted = {
        name: seeds for name, seeds in seeds_by_system(results.exposure, test).items() if name in systems
    }
    for (system, seeds), span in product(wanted.items(), spans):
        runs = [[row for row in results.exposure[test, system, s].edits if row[1] in span] for s in seeds]
        if all(runs):
            like = results.scores[test, system, seeds[0]]
            for made in (2, 3):  # after the model's own prefix, and after the gold one
                sides.append([as_recall(((r[0], r[made], 1 - r[made]) for r in rows), like) for rows in runs])
            n_edits[system, span] = fmean(map(len, runs))
    shares = (estimates["recall"] for estimates in (resample(sides) if sides else ()))
    return {key: Made(n, next(shares), next(shares)) for key, n in n_edits.items()}


def as_recall(rows: Iterable[tuple[int, int, int]], like: Score) -> Score:
    """From (sentence, hits, misses). A share of hits is a recall, so it can be resampled as one."""
    counts = [[0, 0, 0] for _ in like.statistics]  # tp, fp, fn
    for sentence, hits, misses in rows:
        counts[sentence][0] += hits
        counts[sentence][2] += misses
    return Score(replace(like.signature, metric="m2"), tuple((tuple(each),) for each in counts))
