"""A paired bootstrap over sentences, widened by the spread between seeds.

R resamples, N sentences, S seeds, C columns of statistics.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.scoring.gleu import gleu_of_totals
from gec_eb_lib.scoring.scores import Score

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


def compare(
    system: Sequence[Score],
    baseline: Sequence[Score],
    resamples: int = 10_000,
    seed: int = 0,
    confidence: float = 0.95,
) -> Comparison:
    """Each side has one score for each training seed; `seed` fixes the resampling alone."""
    _check([system, baseline], resamples, seed, confidence)
    rng = np.random.default_rng(seed)
    values = _resampled_values([*system, *baseline], resamples, rng)
    over_sentences = values[:, : len(system)].mean(1) - values[:, len(system) :].mean(1)
    differences = over_sentences + _seed_noise([system, baseline], resamples, rng)
    return Comparison(
        difference=float(
            np.mean([each.value for each in system]) - np.mean([each.value for each in baseline])
        ),
        interval=_percentiles(differences, confidence),
        p=(int((differences <= 0).sum()) + 1) / (resamples + 1),
        sign_test_p=_sign_test(over_sentences[:SIGN_TEST_RESAMPLES]),
    )


def interval(
    scores: Sequence[Score], resamples: int = 10_000, seed: int = 0, confidence: float = 0.95
) -> tuple[float, float]:
    """A confidence interval for the mean of one system's scores, one for each training seed."""
    _check([scores], resamples, seed, confidence)
    rng = np.random.default_rng(seed)
    means = _resampled_values(scores, resamples, rng).mean(1) + _seed_noise([scores], resamples, rng)
    return _percentiles(means.clip(0, 1), confidence)


def _check(sides: Sequence[Sequence[Score]], resamples: int, seed: int, confidence: float) -> None:
    if resamples < 1 or seed < 0 or not 0 < confidence < 1:
        raise GecError(
            "resampling needs at least 1 resample, a seed of 0 or more and a confidence between 0 and 1, "
            f"not {resamples}, {seed} and {confidence}"
        )
    if not all(sides) or not sides[0][0].statistics:
        raise GecError("resampling needs at least one score, of at least one sentence, for each system")
    first = sides[0][0].signature
    for other in (each.signature for side in sides for each in side):
        if other != first:
            differing = ", ".join(name for name, value in vars(first).items() if vars(other)[name] != value)
            raise GecError(
                f"these scores differ in {differing}, so they cannot be compared:\n  {first}\n  {other}"
            )


def _sentence_table(score: Score) -> np.ndarray:
    """(N, C). A sentence keeps the annotator that it had in the whole set; GLEU's has the mean of its own."""
    if score.metric == "gleu":
        return np.array([np.mean(rows, axis=0) for rows in score.statistics])
    return np.array([rows[index] for rows, index in zip(score.statistics, score.chosen, strict=True)], float)


def _f_of_totals(totals: np.ndarray, beta: float) -> np.ndarray:
    tp, fp, fn = np.moveaxis(totals, -1, 0)
    at_stake = beta**2 * (tp + fn) + tp + fp
    return np.divide((1 + beta**2) * tp, at_stake, out=np.ones_like(tp), where=at_stake != 0)


def _resampled_values(scores: Sequence[Score], resamples: int, rng: np.random.Generator) -> np.ndarray:
    """(R, S): every score on the same R test sets, each of N sentences drawn with replacement."""
    tables = [_sentence_table(score) for score in scores]
    n_sentences = len(tables[0])
    per_block = max(1, BLOCK // n_sentences)
    blocks = []
    for done in range(0, resamples, per_block):
        drawn = rng.integers(n_sentences, size=(min(per_block, resamples - done), n_sentences))
        times_drawn = np.array([np.bincount(row, minlength=n_sentences) for row in drawn], float)
        # One product a score, so that equal scores are rounded alike and tie exactly.
        blocks.append(np.stack([times_drawn @ table for table in tables], axis=1))
    totals = np.concatenate(blocks)  # (R, S, C)
    if scores[0].metric == "gleu":
        return gleu_of_totals(totals)
    return _f_of_totals(totals, scores[0].signature.beta)


def _seed_noise(sides: Sequence[Sequence[Score]], resamples: int, rng: np.random.Generator) -> np.ndarray:
    """(R,): how far other seeds could have moved the means, by Student's t with Welch's degrees of freedom.

    Resampling the seeds themselves would understate it badly, since there are only a few.
    """
    seeded = [side for side in sides if len({score.value for score in side}) > 1]
    if not seeded:
        return np.zeros(resamples)
    variances = np.array([np.var([score.value for score in side], ddof=1) / len(side) for side in seeded])
    freedom = variances.sum() ** 2 / (variances**2 / [len(side) - 1 for side in seeded]).sum()
    return math.sqrt(variances.sum()) * rng.standard_t(freedom, resamples)


def _percentiles(values: np.ndarray, confidence: float) -> tuple[float, float]:
    low, high = np.quantile(values, [(1 - confidence) / 2, (1 + confidence) / 2])
    return float(low), float(high)


def _sign_test(differences: np.ndarray) -> float:
    """The chance of at least so many wins from a fair coin; ties are left out."""
    wins, decided = int((differences > 0).sum()), int((differences != 0).sum())
    return sum(math.comb(decided, k) for k in range(wins, decided + 1)) / 2**decided
