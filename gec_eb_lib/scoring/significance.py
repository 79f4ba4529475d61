"""A paired bootstrap over sentences, widened by the spread between seeds.

R resamples, N sentences, S seeds, C columns of statistics.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.scoring.scores import Score

RESAMPLES = 10_000
# The sign test's p shrinks towards 0 as resamples are added, so their number is part of its definition.
SIGN_TEST_RESAMPLES = 100
# Sentences drawn at a time, which bounds memory whatever the size of the test set.
BLOCK = 1 << 18


@dataclass(frozen=True)
class Comparison:
    # The system's mean over seeds minus the baseline's, as a fraction.
    difference: float
    interval: tuple[float, float]
    # Both one-sided: small when the system is the better.
    p: float
    sign_test_p: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """One quantity of one system, such as its F."""

    by_seed: np.ndarray  # (S,)
    draws: np.ndarray  # (R, S): each seed's value on each resample of the sentences
    # Each seed's base model, if no two have the same. Two systems are then compared within each of those.
    replicates: tuple[int, ...] = ()

    @property
    def value(self) -> float:
        return float(self.by_seed.mean())

    @property
    def resampled(self) -> np.ndarray:
        """(R,): the mean over seeds."""
        return self.draws.mean(1)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """For two quantities of the same runs, seed by seed. Between systems, use `against`."""
        return Estimate(self.by_seed - other.by_seed, self.draws - other.draws, self.replicates)

    def at(self, places: list[int]) -> "Estimate":
        """Of those of its seeds."""
        replicates = tuple(self.replicates[place] for place in places if self.replicates)
        return Estimate(self.by_seed[places], self.draws[:, places], replicates)

    def plausible(self, seed: int = 0) -> np.ndarray:
        """(R,): what the value might have been, with other sentences and other seeds."""
        return self.resampled + _seed_noise([self], seed)

    def interval(self, seed: int = 0, confidence: float = 0.95) -> tuple[float, float]:
        return _percentiles(self.plausible(seed), confidence)

    def against(self, baseline: "Estimate", seed: int = 0, confidence: float = 0.95) -> Comparison:
        """Both must come from the same resamples."""
        ours, theirs = self._within(baseline), baseline._within(self)
        differences = self.plausible_gain(baseline, seed)
        return Comparison(
            difference=ours.value - theirs.value,
            interval=_percentiles(differences, confidence),
            p=(int((differences <= 0).sum()) + 1) / (len(differences) + 1),
            sign_test_p=_sign_test((ours.resampled - theirs.resampled)[:SIGN_TEST_RESAMPLES]),
        )

    def plausible_gain(self, baseline: "Estimate", seed: int = 0) -> np.ndarray:
        """(R,). What a base model does to both systems alike drops out of a paired difference."""
        ours, theirs = self._within(baseline), baseline._within(self)
        is_paired = ours.replicates and ours.replicates == theirs.replicates
        return (
            ours.resampled
            - theirs.resampled
            + _seed_noise([ours - theirs] if is_paired else [ours, theirs], seed)
        )

    def _within(self, other: "Estimate") -> "Estimate":
        """In the replicates that both have, if there are any."""
        common = sorted(set(self.replicates) & set(other.replicates))
        return self.at([self.replicates.index(each) for each in common]) if common else self


def compare(
    system: Sequence[Score],
    baseline: Sequence[Score],
    resamples: int = RESAMPLES,
    seed: int = 0,
    confidence: float = 0.95,
    paired: bool = False,
) -> Comparison:
    """Each side has one score for each training seed; `seed` fixes the resampling alone.

    With `paired`, the two scores in each place are of one replicate, and so share a base model.
    """
    _check([system, baseline], resamples, seed, confidence)
    if paired and len(system) != len(baseline):
        raise GecError(
            f"paired sides need as many scores each, and these have {len(system)} and {len(baseline)}"
        )
    ours, theirs = resample([system, baseline], resamples, seed, [tuple(range(len(system)))] * 2 * paired)
    return ours["value"].against(theirs["value"], seed, confidence)


def interval(
    scores: Sequence[Score], resamples: int = RESAMPLES, seed: int = 0, confidence: float = 0.95
) -> tuple[float, float]:
    """A confidence interval for the mean of one system's scores, one for each training seed."""
    _check([scores], resamples, seed, confidence)
    low, high = resample([scores], resamples, seed)[0]["value"].interval(seed, confidence)
    return max(0.0, low), min(1.0, high)


def resample(
    systems: Sequence[Sequence[Score]],
    resamples: int = RESAMPLES,
    seed: int = 0,
    replicates: Sequence[tuple[int, ...]] = (),
) -> list[dict[str, Estimate]]:
    """Each system's "value" (F or GLEU) and, beside an F, its "precision" and "recall".

    All are scored on the same resamples, which do not depend on the systems, so any two can be compared.
    """
    _check(systems, resamples, seed)
    totals = _resampled_totals([score for scores in systems for score in scores], resamples, seed)
    estimates, first = [], 0
    for scores, own in zip(systems, replicates or [()] * len(systems), strict=True):
        quantities = scores[0].scorer.quantities(
            totals[:, first : first + len(scores)], scores[0].signature.beta
        )
        summaries = [score.summary() | {"value": score.value} for score in scores]
        by_seed = {name: np.array([summary[name] for summary in summaries]) for name in quantities}
        estimates.append({name: Estimate(by_seed[name], quantities[name], own) for name in quantities})
        first += len(scores)
    return estimates


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrected for their number: the chance of any false finding among them is then at most the level."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for n_smaller, index in enumerate(np.argsort(p_values, kind="stable")):
        corrected[index] = highest = min(1.0, max(highest, (len(p_values) - n_smaller) * p_values[index]))
    return corrected


def _check(sides: Sequence[Sequence[Score]], resamples: int, seed: int, confidence: float = 0.95) -> None:
    if resamples < 1 or seed < 0 or not 0 < confidence < 1:
        raise GecError(
            "resampling needs at least 1 resample, a seed of 0 or more and a confidence between 0 and 1, "
            f"not {resamples}, {seed} and {confidence}"
        )
    check_comparable(sides)


def check_comparable(sides: Sequence[Sequence[Score]]) -> None:
    if not sides or not all(sides) or not sides[0][0].statistics:
        raise GecError("resampling needs at least one score, of at least one sentence, for each system")
    first = sides[0][0].signature
    for other in (each.signature for side in sides for each in side):
        if other != first:
            differing = ", ".join(name for name, value in vars(first).items() if vars(other)[name] != value)
            raise GecError(
                f"these scores differ in {differing}, so they cannot be compared:\n  {first}\n  {other}"
            )


def _resampled_totals(scores: Sequence[Score], resamples: int, seed: int) -> np.ndarray:
    """(R, S, C): every score on the same R test sets, each of N sentences drawn with replacement."""
    tables = [score.table for score in scores]
    # Equal scores share their columns of the product, so that they are rounded alike and tie exactly.
    distinct = {table.tobytes(): table for table in tables}
    places = [list(distinct).index(table.tobytes()) for table in tables]
    columns = np.concatenate(list(distinct.values()), axis=1)
    rng, n_sentences = np.random.default_rng(seed), len(columns)
    per_block = max(1, BLOCK // n_sentences)
    blocks = []
    for done in range(0, resamples, per_block):
        drawn = rng.integers(n_sentences, size=(min(per_block, resamples - done), n_sentences))
        times_drawn = np.array([np.bincount(row, minlength=n_sentences) for row in drawn], float)
        blocks.append(times_drawn @ columns)
    return np.concatenate(blocks).reshape(resamples, len(distinct), -1)[:, places]


def _seed_noise(sides: Sequence[Estimate], seed: int) -> np.ndarray:
    """(R,): how far other seeds could have moved the means, by Student's t with Welch's degrees of freedom.

    Resampling the seeds themselves would understate it badly, since there are only a few.
    """
    resamples = len(sides[0].resampled)
    seeded = [side.by_seed for side in sides if len(set(side.by_seed)) > 1]
    if not seeded:
        return np.zeros(resamples)
    variances = np.array([values.var(ddof=1) / len(values) for values in seeded])
    freedom = variances.sum() ** 2 / (variances**2 / [len(values) - 1 for values in seeded]).sum()
    rng = np.random.default_rng([seed, 1])  # not the stream that drew the sentences
    return math.sqrt(variances.sum()) * rng.standard_t(freedom, resamples)


def _percentiles(values: np.ndarray, confidence: float) -> tuple[float, float]:
    low, high = np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def _sign_test(differences: np.ndarray) -> float:
    """The chance of at least so many wins from a fair coin; ties are left out."""
    wins, decided = int((differences > 0).sum()), int((differences != 0).sum())
    return sum(math.comb(decided, k) for k in range(wins, decided + 1)) / 2**decided
