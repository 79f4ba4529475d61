"""How long the remaining steps will take, judged by those that did real work."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

# A step whose progress bars ran for less than this found its results cached, and says nothing of speed.
SECONDS_OF_REAL_WORK = 5.0


@dataclass
class Timing:
    cost: float
    seconds: float = 0.0
    # How much of `seconds` passed under a progress bar, and what the open bars still expect to need.
    seconds_working: float = 0.0
    seconds_expected: float = 0.0

    @property
    def worked(self) -> bool:
        return self.cost > 0 and self.seconds_working >= SECONDS_OF_REAL_WORK


def seconds_left(done: Sequence[Timing], current: Timing, costs_to_come: Sequence[float]) -> float | None:
    """None until some step has worked."""
    spans = [(step.seconds, step.cost) for step in done if step.worked]
    if current.worked:
        # Other bars may follow in this step, so it only counts where it already looks slower than the rest.
        at_least = current.seconds + current.seconds_expected
        if not spans or at_least / current.cost > _seconds_per_cost(spans):
            spans.append((at_least, current.cost))
    if not spans:
        return None
    rate = _seconds_per_cost(spans)
    start_up = min((step.seconds for step in done if not step.worked), default=0.0)
    this_step = max(rate * current.cost - current.seconds, current.seconds_expected)
    return this_step + sum(max(rate * cost, start_up) for cost in costs_to_come)


def _seconds_per_cost(spans: Sequence[tuple[float, float]]) -> float:
    """The median weighted by time, so that a step that was mostly cached hardly counts."""
    rates, weights = zip(*sorted((seconds / cost, seconds) for seconds, cost in spans), strict=True)
    return rates[bisect(list(accumulate(weights)), sum(weights) / 2)]
