"""Made-up results: their numbers come from a seeded generator and mean nothing."""

import numpy as np
import pytest

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import Density, Exposure, History, Record, TestSet
from gec_eb_lib.scoring import Score, Signature

TESTS = [
    ("conll14", "CoNLL-2014", "m2"),
    ("bea.dev", "BEA-2019 dev", "errant"),
    ("cweb-s.test", "CWEB-S test", "errant"),
    ("cweb-g.test", "CWEB-G test", "errant"),
    ("jfleg.test", "JFLEG test", "gleu"),
]
METHODS = ("ce", "ss", "rn-word", "rn-sent", "ad-bridge", "da", "re-dp", "dm")


def score_of(rows, metric="m2", gold="gold"):
    signature = Signature(metric, gold, "annotated", "given", "lib=0")
    return Score(signature, tuple((tuple(map(int, row)),) for row in rows))


def history_of(rng, n_updates, system):
    updates = range(1, n_updates + 1)
    logs = {
        "updates": [
            {"update": u, "loss": 0.5 + 2 / (u + 4) + rng.normal(0, 0.03), "rate": 1e-4} for u in updates
        ]
    }
    for row in logs["updates"] if system != "base" else []:
        p = 1 / (1 + 100 * np.exp(-3.22 * (row["update"] - 1) / n_updates))
        row |= {"tokens": 1000, "changed": 0 if system == "ce" else int(rng.integers(100))}
        row |= {"p_switch": p} if system in ("ss", "rn-word", "rn-sent", "ad-bridge") else {}
        if system == "rn-sent" and rng.random() < p:
            logs.setdefault("sentences", []).append({"update": row["update"]})
    if system == "dm":
        logits, logs["scorer"] = np.zeros(5), []
        for update in updates:
            rewards = rng.normal(np.linspace(0.05, 0.15, 5), 0.05)
            probabilities = np.exp(logits) / np.exp(logits).sum()
            logits += 0.1 * (rewards - probabilities * rewards.sum())
            logs["scorer"].append(
                {"update": update, "rewards": rewards.tolist(), "probabilities": probabilities.tolist()}
            )
    return History(12.5, logs)


def made_up(seeds=(1, 2), n_sentences=120, systems=("ce", "da", "dm"), tests=TESTS[:2]):
    rng = np.random.default_rng(0)
    runs = [("base", 0), *((system, seed) for system in systems for seed in seeds)]
    test_sets, scores = {}, {}
    for name, label, metric in tests:
        lengths = 2 + rng.gamma(3, 7, n_sentences).astype(int)
        n_edits = rng.binomial(lengths, 0.11)
        test_sets[name] = TestSet(label, metric, lengths.tolist(), n_edits.tolist(), "CoNLL-2013")
        for system, seed in runs:
            skill = 0.3 + 0.04 * ("base", *systems).index(system)
            tp = rng.binomial(n_edits, skill)
            rows = zip(tp, rng.binomial(lengths, 0.03), n_edits - tp, strict=True)
            if metric == "gleu":
                rows = [
                    (n, n, *[n - wrong] * 4, *[n] * 4) for n, wrong in zip(lengths, n_edits - tp, strict=True)
                ]
            scores[name, system, seed] = score_of(rows, metric, name)
    return Results(
        profile="made-up",
        notice="These numbers are invented, and are no evidence about the paper.",
        record=Record(settings={"finetune": {"corpora": ["wi.train"]}, "corpora": []}),
        test_sets=test_sets,
        scores=scores,
        density={"train": Density(200, 130, 400)}
        | {f"bs-{j}": Density(200, 90 + 20 * j, 450) for j in range(1, 6)},
        win_ratios=[
            WinRatio(system, systems[0], seed, scope, 600 + 20 * seed, 1000, -0.4, -0.5)
            for system in systems[1:]
            for seed in seeds
            for scope in ("all", "after_divergence", "no_pads")
        ],
        histories={(system, seed): history_of(rng, 100 + seed, system) for system, seed in runs},
    )


@pytest.fixture(scope="session")
def results():
    return made_up()


@pytest.fixture(scope="session")
def full():
    """The whole paper: all methods and test sets, three seeds and an ensemble."""
    results = made_up((1, 2, 3), 60, METHODS, TESTS)
    results.scores["conll14", "dm-ensemble", 0] = results.scores["conll14", "dm", 1]
    for key in [key for key in results.scores if key[0] == "conll14" and key[1] in ("ce", "dm")]:
        results.sweeps[key] = Sweep([0.5], [[[0, [0, 0, 1]]]])
        results.exposure[key] = Exposure(
            [[sentence, sentence % 9, sentence % 2, 1] for sentence in range(30)]
        )
    results.density["rn-sent"] = Density(50, 40, 300)
    return results


@pytest.fixture(scope="session")
def make_results():
    return made_up


@pytest.fixture(scope="session")
def make_score():
    return score_of


@pytest.fixture(scope="session")
def notes_of():
    """All the words of an exhibit's caption."""
    return lambda exhibit: " ".join([exhibit.caption.text, *exhibit.caption.details])
