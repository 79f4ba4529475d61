"""Is a gain more than caution? Each run's precision-recall curve, and two fair places to compare them.

T thresholds, S seeds, R resamples. A run is the same model's scores at rising confidence thresholds.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gec_eb_lib.scoring.scores import Score
from gec_eb_lib.scoring.significance import Estimate, resample

QUANTITIES = ("precision", "recall", "value")


@dataclass(frozen=True, eq=False)
class Curves:
    """One system's. Each is (S, T, 1 + R): the test set itself comes first, then its resamples."""

    precision: np.ndarray
    recall: np.ndarray
    value: np.ndarray
    replicates: tuple[int, ...] = ()  # as in `Estimate`

    def at(self, places: Sequence[int]) -> dict[str, Estimate]:
        """Each seed at the threshold with that index."""
        seeds = range(len(places))
        return {name: self._estimate(getattr(self, name)[seeds, places]) for name in QUANTITIES}

    def with_every_edit(self) -> dict[str, Estimate]:
        return self.at([0] * len(self.value))

    def recall_at(self, level: np.ndarray) -> Estimate:
        """Where the precision first reaches the (1 + R,) `level`, between two thresholds; 0 if never."""
        reached = self.precision >= level
        after = reached.argmax(1, keepdims=True)
        (p0, p1), (r0, r1) = (
            [np.take_along_axis(values, index, 1)[:, 0] for index in ((after - 1).clip(0), after)]
            for values in (self.precision, self.recall)
        )
        share = np.divide(level - p0, p1 - p0, out=np.zeros_like(p0), where=p1 > p0)
        return self._estimate(np.where(reached.any(1), r0 + share * (r1 - r0), 0.0))

    def _estimate(self, values: np.ndarray) -> Estimate:
        """From (S, 1 + R)."""
        return Estimate(values[:, 0], values[:, 1:].T, self.replicates)


def curves(
    systems: Mapping[str, Sequence[Sequence[Score]]], replicates: Mapping[str, tuple[int, ...]] | None = None
) -> dict[str, Curves]:
    """From each system's (S, T) scores. All are on the same resamples, which are those of `resample`."""
    found = iter(resample([[score] for runs in systems.values() for run in runs for score in run]))
    made = {}
    for system, runs in systems.items():
        points = [[next(found) for _ in run] for run in runs]
        made[system] = Curves(
            **{
                name: np.array(
                    [[np.append(p[name].by_seed, p[name].resampled) for p in run] for run in points]
                )
                for name in QUANTITIES
            },
            replicates=(replicates or {}).get(system, ()),
        )
    return made


def at_equal_precision(*systems: Curves) -> tuple[Any, ...]:
    """The precision of the most cautious run of any system, and then each system's recall there.

    A threshold can only take edits away, so no lower precision is within every run's reach.
    """
    level = np.concatenate([each.precision[:, 0] for each in systems]).max(0)
    return float(level[0]), *(each.recall_at(level) for each in systems)


def best_place(on_dev: Sequence[Score]) -> int:
    """The lowest of the thresholds that score best."""
    return int(np.argmax([score.value for score in on_dev]))
