"""The numbers that the paper's claims predict, each with ours and its 95% interval."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist, fmean

import numpy as np

from gec_eb_lib.report.cao.figure3 import FEWEST_FOR_INTERVAL, splits
from gec_eb_lib.report.cao.verdicts import Check
from gec_eb_lib.report.selection import (
    estimates_by_system,
    label_of_test,
    minus,
    paper,
    replicates_of,
    scores_by_system,
    seeds_on,
    system_label,
)
from gec_eb_lib.results import Results
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.scoring.significance import RESAMPLES, Estimate, resample

Z = NormalDist().inv_cdf(0.975)
# The scorer is read over this last share of its updates.
END_OF_TRAINING = 0.1


def gain(results: Results, test: str, system: str, baseline: str, quantity: str = "value") -> Check:
    """A system minus a baseline, in points. The paper has recall fall, and all else rise."""
    printed = (paper()["table3"]["test_sets"] | paper()["table13"]["test_sets"]).get(test, {})
    label = label_of_test(results, test) if test in results.test_sets else printed.get("label", test)
    what = minus(system_label(system), system_label(baseline))
    what += f", {label}" if quantity == "value" else f", {quantity}, {label}"
    reported, direction = None, -1 if quantity == "recall" else 1
    if printed:
        ours, theirs = printed["systems"][system], printed["systems"][baseline]
        key = METRICS[printed["metric"]].key if quantity == "value" else quantity
        reported = round(ours[key] - theirs[key], 1)
    estimates = estimates_by_system(results, test)
    if not all(quantity in estimates.get(name, {}) for name in (system, baseline)):
        return Check(what, reported)
    return _between(what, reported, estimates[system][quantity], estimates[baseline][quantity], direction)


def rank_steps(results: Results) -> list[Check]:
    """Each beam rank's err% minus that of the rank before it, with Agresti and Caffo's interval."""
    printed, checks = paper()["table5"], []
    found = {name: density for name, density in results.density.items() if density.n_sentences}
    for upper, lower in pairwise(name for name in (found or printed) if name.startswith("bs-")):
        what, reported = f"err%, {lower.upper()} − {upper.upper()}", None
        if lower in printed:
            reported = round(printed[lower]["erroneous_percent"] - printed[upper]["erroneous_percent"], 1)
        if not found:
            checks.append(Check(what, reported))
            continue
        sizes = [found[name].n_sentences + 2 for name in (lower, upper)]
        shares = [(found[name].n_erroneous + 1) / n for name, n in zip((lower, upper), sizes, strict=True)]
        margin = Z * math.sqrt(sum(p * (1 - p) / n for p, n in zip(shares, sizes, strict=True)))
        middle, measured = shares[0] - shares[1], found[lower].erroneous_share - found[upper].erroneous_share
        interval = _points((middle - margin, middle + margin))
        plausible = 100 * np.random.default_rng(0).normal(middle, margin / Z, RESAMPLES)
        checks.append(Check(what, reported, 100 * measured, interval, 1, plausible=plausible))
    return checks


def scorer_drift(results: Results) -> Check:
    """Training has no test sentences to resample, so the interval comes from the seeds alone."""
    what, drifts = "Mean rank drawn at the end − at the start", []
    for (system, _), history in results.histories.items():
        if system == "dm" and (log := history.logs.get("scorer")):
            last = np.array([row["probabilities"] for row in log[-math.ceil(END_OF_TRAINING * len(log)) :]])
            ranks = np.arange(last.shape[1])
            drifts.append(float((last @ ranks).mean() - ranks.mean()))
    if not drifts:
        return Check(what)
    estimate = Estimate(np.array(drifts), np.tile(drifts, (RESAMPLES, 1)))
    return Check(what, None, estimate.value, estimate.interval() if len(drifts) > 1 else None, len(drifts))


def growth(results: Results, test: str) -> list[Check]:
    """DM's gain over CE in the last bucket of Figure 3, minus its gain on all other sentences."""
    scores, checks = scores_by_system(results, test), []
    if test not in results.test_sets or not {"dm", "ce"} <= set(scores):
        return [Check(f"DM − CE, {which} − the rest") for which in ("long sentences", "many edits")]
    replicates = [replicates_of(results, name, seeds_on(results.scores, test, name)) for name in ("dm", "ce")]
    for unit, split in splits(results, test).items():
        *others, (span, last) = split.items()
        what, rest = f"DM − CE, {span} {unit} (n={len(last):,}) − the rest", [i for _, b in others for i in b]
        if min(len(last), len(rest)) < FEWEST_FOR_INTERVAL:
            checks.append(Check(what))
            continue
        # The two parts share no sentence, so each is resampled with random numbers of its own.
        (dm_last, ce_last), (dm_rest, ce_rest) = (
            resample(
                [[score.subset(part) for score in scores[name]] for name in ("dm", "ce")],
                seed=seed,
                replicates=replicates,
            )
            for seed, part in enumerate((last, rest))
        )
        dm, ce = dm_last["value"] - dm_rest["value"], ce_last["value"] - ce_rest["value"]
        checks.append(_between(what, None, dm, ce))
    return checks


def win_ratios(results: Results, pairs: Sequence[tuple[str, str]]) -> list[Check]:
    """Only totals are kept, and a sentence's tokens go together, so a sentence counts as one observation."""
    test, test_set = next(iter(results.test_sets.items()), ("", None))
    checks = []
    for model_b, model_a in pairs:
        what = f"Win %, {system_label(model_b)} over {system_label(model_a)}"
        reported = paper()["table7"][model_b][model_a] if test in ("conll14", "") else None
        shares = [
            ratio.wins / ratio.n_tokens
            for ratio in results.win_ratios
            if (ratio.model_b, ratio.model_a, ratio.scope) == (model_b, model_a, "all") and ratio.n_tokens
        ]
        if not shares or not test_set:
            checks.append(Check(what, reported, null=50))
            continue
        n = len(test_set.lengths)
        resampled = np.random.default_rng(0).binomial(n, fmean(shares), RESAMPLES) / n
        estimate = Estimate(np.array(shares), np.tile(resampled[:, None], len(shares)))
        interval = _points(np.clip(estimate.interval(), 0, 1).tolist())
        direction = -1 if model_a == "dm" else 1
        checks.append(
            Check(
                what,
                reported,
                100 * fmean(shares),
                interval,
                len(shares),
                direction,
                50,
                100 * estimate.plausible(),
            )
        )
    return checks


def _between(
    what: str, reported: float | None, system: Estimate, baseline: Estimate, direction: int = 1
) -> Check:
    found, seeds = system.against(baseline), min(len(system.by_seed), len(baseline.by_seed))
    return Check(
        what,
        reported,
        100 * found.difference,
        _points(found.interval),
        seeds,
        direction,
        0,
        100 * system.plausible_gain(baseline),
    )


def _points(interval: Sequence[float]) -> tuple[float, float]:
    return 100 * interval[0], 100 * interval[1]
