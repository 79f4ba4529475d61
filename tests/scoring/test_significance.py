from dataclasses import replace

import numpy as np
import pytest

from benchmarks.coverage import coverage
from gec_eb_lib.errors import GecError
from gec_eb_lib.scoring import Score, Signature, compare, interval, score
from gec_eb_lib.scoring.significance import Estimate, resample
from gec_eb_lib.text.examples import Example

SIGNATURE = Signature("m2", "simulated", "annotated", "none", "")
N_TRIALS = 400


def simulated_sentences(rng, n_sentences=150, n_annotators=2):
    """Each sentence's edits by annotator, and how hard it is for every system."""
    return rng.poisson(2, (n_sentences, n_annotators)), rng.normal(0, 1, (n_sentences, 1))


def run_system(rng, sentences, skill=0.0):
    n_edits, hardness = sentences
    tp = rng.binomial(n_edits, 1 / (1 + np.exp(hardness - skill)))
    fp = rng.poisson(0.5, hardness.shape) + tp.max(1, keepdims=True) - tp
    rows = np.stack([tp, fp, n_edits - tp], axis=-1).tolist()
    return Score(SIGNATURE, tuple(tuple(map(tuple, own)) for own in rows))


def allowed(rate):
    """The claimed rate, plus two standard errors of the simulation."""
    return rate + 2 * (rate * (1 - rate) / N_TRIALS) ** 0.5


@pytest.mark.parametrize(("n_seeds", "seed_spread"), [(1, 0), (3, 0), (2, 0.5), (3, 0.5)])
def test_a_true_null_is_rejected_no_more_often_than_claimed(n_seeds, seed_spread):
    rng = np.random.default_rng(0)
    results = []
    for trial in range(N_TRIALS):
        sentences = simulated_sentences(rng)
        sides = [
            [run_system(rng, sentences, rng.normal(0, seed_spread)) for _ in range(n_seeds)] for _ in "ab"
        ]
        results.append(compare(*sides, resamples=399, seed=trial))
    for level in (0.01, 0.05):
        assert np.mean([result.p <= level for result in results]) <= allowed(level)
    assert np.mean([not result.interval[0] <= 0 <= result.interval[1] for result in results]) <= allowed(0.05)
    assert np.mean([result.sign_test_p <= 0.01 for result in results]) > 0.2  # why it earns no stars


@pytest.mark.parametrize("n_seeds", [1, 3])
def test_a_real_gain_is_found_and_only_in_its_direction(n_seeds):
    rng = np.random.default_rng(1)
    sentences = simulated_sentences(rng, 1000)
    better, worse = ([run_system(rng, sentences, skill) for _ in range(n_seeds)] for skill in (0.5, 0))
    result = compare(better, worse, resamples=1999)
    assert result.difference == pytest.approx(
        np.mean([a.value - b.value for a, b in zip(better, worse, strict=True)])
    )
    assert 0 < result.interval[0] < result.difference < result.interval[1]
    assert result.p < 0.01 and compare(worse, better, resamples=1999).p > 0.99
    assert result == compare(better, worse, resamples=1999) != compare(better, worse, resamples=1999, seed=1)


def test_p_values_by_hand():
    perfect, idle = (Score(SIGNATURE, ((row,),) * 5) for row in ((1, 0, 0), (0, 0, 1)))
    result = compare([perfect], [idle], resamples=999)
    assert (result.p, result.sign_test_p, result.interval) == (1 / 1000, 2**-100, (1, 1))


@pytest.mark.parametrize("n_seeds", [1, 3])
def test_identical_systems_are_never_significant(n_seeds):
    rng = np.random.default_rng(2)
    sentences = simulated_sentences(rng)
    seeds = [run_system(rng, sentences) for _ in range(n_seeds)]
    result = compare(seeds, seeds)
    assert result.difference == 0 and result.p > 0.45 and result.sign_test_p == 1


def test_keeping_the_annotators_gives_the_interval_of_choosing_them_afresh():
    rng = np.random.default_rng(3)
    result = run_system(rng, simulated_sentences(rng, 300))
    afresh = [result.subset(rng.integers(300, size=300)).value for _ in range(1000)]
    assert interval([result]) == pytest.approx(np.quantile(afresh, [0.025, 0.975]), abs=0.005)


def test_precision_and_recall_are_resampled_as_scoring_each_resample_would():
    rng = np.random.default_rng(4)
    result = run_system(rng, simulated_sentences(rng, 40, n_annotators=1))
    (estimates,) = resample([[result]], resamples=20, seed=5)
    drawn = np.random.default_rng(5).integers(40, size=(20, 40))
    for name, key in {"precision": "precision", "recall": "recall", "value": "f"}.items():
        assert estimates[name].resampled == pytest.approx(
            [result.subset(row).summary()[key] for row in drawn]
        )


def test_gleu_is_resampled_around_its_own_value():
    gold = [
        Example(f"it go {n} times a day", (f"it goes {n} times a day", f"it went {n} times"))
        for n in range(60)
    ]
    half_done = score("gleu", [each.target if n % 2 else each.source for n, each in enumerate(gold)], gold)
    low, high = interval([half_done])
    assert low < half_done.value < high and (low + high) / 2 == pytest.approx(half_done.value, abs=0.01)
    assert compare([half_done], [score("gleu", [each.source for each in gold], gold)]).p < 0.001


def test_scores_with_different_signatures_are_refused():
    usual = Score(SIGNATURE, (((1, 0, 0),),))
    other = replace(usual, signature=replace(SIGNATURE, tokenisation="nltk"))
    for attempt in (lambda: compare([usual], [usual, other]), lambda: interval([usual, other])):
        with pytest.raises(GecError, match="differ in tokenisation"):
            attempt()


@pytest.mark.parametrize("change", [{"baseline": []}, {"resamples": 0}, {"seed": -1}, {"confidence": 95}])
def test_bad_settings_are_refused(change):
    scores = [Score(SIGNATURE, (((1, 0, 0),),))]
    with pytest.raises(GecError, match="resampling needs"):
        compare(**{"system": scores, "baseline": scores} | change)


@pytest.mark.slow
def test_paired_replicates_cover_the_base_models_effect():
    covered = [coverage(n_runs, own_bases=True, paired=True)[0] for n_runs in range(2, 6)]
    assert 1 - np.mean(covered) <= 0.06  # 5%, and two standard errors of 2,000 trials


def test_seeds_of_one_base_model_do_not_cover_its_effect():
    assert coverage(5, own_bases=False, paired=False, n_trials=40)[0] < 0.75


def test_a_paired_difference_by_hand_in_the_replicates_that_both_have():
    def estimate(values, replicates):  # sentences add no noise
        return Estimate(np.array(values), np.tile(values, (200_000, 1)), replicates)

    found = estimate([9.0, 12.0, 23.0, 31.0], (4, 0, 2, 3)).against(estimate([10.0, 20.0, 30.0], (0, 2, 3)))
    # The differences are 2, 3 and 1, and Student's t with two degrees of freedom has 4.303.
    assert found.difference == 2
    assert found.interval == pytest.approx((2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=0.05)
