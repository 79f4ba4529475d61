"""Batch MIRA (Cherry and Foster 2012) on M2's counts. N outputs of a sentence, with F features among them."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gec_eb_lib.difftag.smt.model import Features
from gec_eb_lib.scoring.metrics.metric import Row
from gec_eb_lib.settings import Smt

BETA = 0.5


class Candidate(NamedTuple):
    features: Features
    counts: Row  # tp, fp, fn


class _Sentence(NamedTuple):
    columns: np.ndarray  # (F,): its features' places among all weights
    features: np.ndarray  # (N, F)
    counts: np.ndarray  # (N, 3)


def tune(pools: Sequence[Sequence[Candidate]], weights: Features, settings: Smt, seed: str) -> Features:
    """The mean of several runs from `weights`, which meet the sentences in different orders."""
    names = list(dict.fromkeys([*weights, *(n for pool in pools for c in pool for n in c.features)]))
    places = {name: place for place, name in enumerate(names)}
    sentences = [_as_arrays(pool, places) for pool in pools]
    start = np.array([weights.get(name, 0.0) for name in names])
    runs = [_run(sentences, start, settings, random.Random(f"{seed} {k}")) for k in range(settings.runs)]
    return {
        name: weight for name, weight in zip(names, np.mean(runs, axis=0).tolist(), strict=True) if weight
    }


def f_scores(counts: np.ndarray) -> np.ndarray:
    """(..., 3) -> (...). With nothing to correct and nothing proposed it is 1, as in M2."""
    at_stake = counts @ np.array([1 + BETA**2, 1, BETA**2])
    return np.divide((1 + BETA**2) * counts[..., 0], at_stake, np.ones_like(at_stake), where=at_stake > 0)


def _as_arrays(pool: Sequence[Candidate], places: dict[str, int]) -> _Sentence:
    own = {name: k for k, name in enumerate(dict.fromkeys(n for c in pool for n in c.features))}
    features = np.zeros((len(pool), len(own)))
    for row, candidate in zip(features, pool, strict=True):
        row[[own[name] for name in candidate.features]] = list(candidate.features.values())
    columns = np.array([places[name] for name in own], dtype=int)
    return _Sentence(columns, features, np.array([candidate.counts for candidate in pool], dtype=float))


def _run(sentences: list[_Sentence], start: np.ndarray, settings: Smt, rng: random.Random) -> np.ndarray:
    """The weights' mean over all steps, up to the epoch at which that mean chooses the best outputs."""
    weights, late = start.copy(), np.zeros_like(start)  # late: each update times the steps before it
    background, n_steps, means = np.zeros(3), 0, []
    for _ in range(settings.epochs):
        for columns, features, counts in rng.sample(sentences, len(sentences)):
            scores, gains = features @ weights[columns], f_scores(counts + background)
            hope, fear = (scores + gains).argmax(), (scores - gains).argmax()
            loss = gains[hope] - gains[fear] - (scores[hope] - scores[fear])
            direction = features[hope] - features[fear]
            if loss > 0 and (length := direction @ direction):
                update = min(settings.step_limit, loss / length) * direction
                weights[columns] += update
                late[columns] += n_steps * update
            background = settings.decay * (background + counts[scores.argmax()])
            n_steps += 1
        means.append(weights - late / n_steps)
    return max(means, key=lambda mean: _corpus_f(sentences, mean))


def _corpus_f(sentences: list[_Sentence], weights: np.ndarray) -> float:
    chosen = [counts[(features @ weights[columns]).argmax()] for columns, features, counts in sentences]
    return float(f_scores(np.sum(chosen, axis=0)))
