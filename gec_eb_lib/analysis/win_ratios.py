"""Table 7, from each model's log-probabilities of the gold tokens. The models need never meet."""

import base64
import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gec_eb_lib.systems import RELEASED, system_named

OPPONENTS = ("ce", "dm")  # the paper's models A
# Smoothing lowers nearly every gold token's probability, so smoothed systems need a smoothed opponent.
SMOOTHED_CE = "ce" + RELEASED
# Three digits at any size: two models seldom tie, and a test set takes 100 kB.
STORED_AS = "<f2"


@dataclass(frozen=True)
class WinRatio:
    """Table 7: on `wins` of `n_tokens` gold tokens, model B's probability is strictly above model A's."""

    model_b: str
    model_a: str
    seed: int
    scope: str  # "all", "after_divergence" or "no_pads"
    wins: int
    n_tokens: int
    mean_log_prob_b: float
    mean_log_prob_a: float


@dataclass(frozen=True)
class GoldTokens:
    """What one model made of the noisy decoder inputs."""

    # For each sentence: its tokens, the first that the input has wrong, 1 if the input has a pad, and the
    # input's checksum. A base model on another machine may have written another input.
    sentences: dict[str, list[int]]
    log_probs: str  # of all tokens in a row, in Base64

    def values(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.log_probs), STORED_AS).astype(float)


def gold_tokens(
    rows: Mapping[int, tuple[Sequence[int], Sequence[int]]], pad: int, log_probs: Sequence[float]
) -> GoldTokens:
    """`rows` holds (target, decoder input) by the sentence's number, in the order of `log_probs`."""
    sentences = {}
    for number, (target, ids) in rows.items():
        first = next((t for t in range(len(target)) if ids[t] != target[t]), len(target))
        checksum = zlib.crc32(json.dumps(list(ids)).encode())
        sentences[str(number)] = [len(target), first, int(pad in ids), checksum]
    return GoldTokens(sentences, base64.b64encode(np.array(log_probs, STORED_AS).tobytes()).decode())


def win_ratios(runs: Mapping[tuple[str, int], GoldTokens]) -> list[WinRatio]:
    """Under each seed: every other system (B) against CE and DM (A), and variants against the smoothed CE."""
    return [
        WinRatio(model_b, model_a, seed, scope, int((b > a).sum()), len(b), float(b.mean()), float(a.mean()))
        for model_a in (*OPPONENTS, SMOOTHED_CE)
        for (model_b, seed), tokens in sorted(runs.items())
        if (model_a, seed) in runs and _meets(model_b, model_a)
        for scope, b, a in _scopes(tokens, runs[model_a, seed])
        if len(b)
    ]


def wins_by_sentence(b: GoldTokens, a: GoldTokens) -> list[tuple[int, int, int]]:
    """(sentence, tokens that B wins, other tokens), where both models read the same input."""
    of_b, of_a = _by_sentence(b), _by_sentence(a)
    won = {number: of_b[number] > of_a[number] for number in _read_alike(b, a)}
    return [(int(number), int(wins.sum()), int((~wins).sum())) for number, wins in won.items()]


def _read_alike(b: GoldTokens, a: GoldTokens) -> dict[str, list[int]]:
    return {number: row for number, row in b.sentences.items() if a.sentences.get(number) == row}


def _meets(model_b: str, model_a: str) -> bool:
    is_variant = (system := system_named(model_b)).is_released or system.family == "ce"
    return model_b not in ("ce", model_a) and (model_a in OPPONENTS or is_variant)


def _scopes(b: GoldTokens, a: GoldTokens) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Both models' values under each reading of Table 7, on sentences where they read the same input."""
    of_b, of_a = _by_sentence(b), _by_sentence(a)
    alike = _read_alike(b, a)
    starts = {
        "all": dict.fromkeys(alike, 0),
        # Token t is predicted from the inputs before t.
        "after_divergence": {number: first + 1 for number, (_, first, _, _) in alike.items()},
        "no_pads": {number: 0 for number, (_, _, has_pad, _) in alike.items() if not has_pad},
    }
    for scope, counted in starts.items():
        if counted:
            ours, theirs = ([of[number][start:] for number, start in counted.items()] for of in (of_b, of_a))
            yield scope, np.concatenate(ours), np.concatenate(theirs)


def _by_sentence(tokens: GoldTokens) -> dict[str, np.ndarray]:
    ends = np.cumsum([row[0] for row in tokens.sentences.values()], dtype=int)
    return dict(zip(tokens.sentences, np.split(tokens.values(), ends)[:-1], strict=True))
