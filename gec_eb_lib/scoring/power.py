"""How large a gain some number of replicates can show, from the spread that earlier replicates had."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gec_eb_lib.scoring.significance import Estimate

POWER = 0.8  # the chance that a true gain is seen, which is when its 95% interval lies above 0
MOST_REPLICATES = 50


@dataclass(frozen=True)
class Spread:
    """Three variances of a difference between two systems."""

    between: float  # among replicates, on the test set as it is
    # Among resamples of the sentences: what all replicates have in common, which no number of them
    # averages out, and what is each one's own.
    common: float
    own: float

    @staticmethod
    def of(difference: Estimate) -> "Spread":
        """It needs two replicates or more.

        A few can agree by luck. But on average they differ by at least each one's own share of the
        sentences' noise, which the many sentences measure well, so `between` is never put below that.
        """
        n, covariance = len(difference.by_seed), np.cov(difference.draws.T)
        common = max(0.0, (covariance.sum() - covariance.trace()) / (n * (n - 1)))
        own = covariance.trace() / n - common
        return Spread(max(float(difference.by_seed.var(ddof=1)), own), common, own)

    def smallest_gain(self, n_replicates: int) -> float:
        """The interval's usual half-width, and so much more that the measured gain mostly clears it."""
        t = np.random.default_rng(0).standard_t(n_replicates - 1, 100_000)
        z = np.random.default_rng(1).standard_normal(len(t))
        noise = z * math.sqrt(self.common + self.own / n_replicates) + t * math.sqrt(
            self.between / n_replicates
        )
        error = math.sqrt(self.common + self.between / n_replicates)
        return float(np.quantile(abs(noise), 0.95)) + NormalDist().inv_cdf(POWER) * error

    def replicates_for(self, gain: float) -> int | None:
        """None if it takes more than MOST_REPLICATES, or a larger test set."""
        if self.smallest_gain(MOST_REPLICATES) > gain:
            return None
        return next(n for n in range(2, MOST_REPLICATES + 1) if self.smallest_gain(n) <= gain)
