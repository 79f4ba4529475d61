"""The numbers behind Table 5 (error density) and Table 7 (win ratio)."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

from gec_eb_lib.experiment.base_model import base_model, open_model
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.evaluation import outputs, retokenised_outputs
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.methods.fitting import fit_candidates
from gec_eb_lib.models.batches import Pair, by_length
from gec_eb_lib.models.likelihood import token_log_probs
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.progress import progress
from gec_eb_lib.results import Density, WinRatio
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import Example, tokens

BATCH_TOKENS = 1024


def density(sentences: Iterable[str], targets: Iterable[str]) -> Density:
    """An edit is one word-level Levenshtein operation, counted before any padding."""
    counts = [Levenshtein.distance(tokens(s), tokens(t)) for s, t in zip(sentences, targets, strict=True)]
    return Density(len(counts), sum(count > 0 for count in counts), sum(counts))


def count_edits(example: Example) -> int:
    """For Figure 3: the first annotator's edits or, in a corpus of plain pairs, runs of changed words."""
    if example.edits:
        return sum(edit.kind != "UNK" for edit in example.edits[min(example.edits)])
    return len(word_edits(example.source, example.target))


def noisy_inputs(space: Workspace) -> Artifact:
    """Section 4.5.3: the base model's best outputs on the first test set, fitted to the first reference."""
    test, alignment, base = space.profile.tests[0], space.profile.augmentation.alignment, base_model(space)
    decoded = outputs(space, base, test)

    def make(folder: Path) -> None:
        model, examples = open_model(space, base), space.corpus(test)
        pairs = list(
            zip(retokenised_outputs(space, decoded, test), (e.target for e in examples), strict=True)
        )
        fitted, encode = fit_candidates(pairs, model.vocabulary, alignment), model.vocabulary.encode
        rows = [(encode(e.source), encode(e.target), ids) for e, ids in zip(examples, fitted, strict=True)]
        rows = [row for row in rows if max(map(len, row)) <= model.max_length]
        write_content(folder, rows=sorted(rows, key=lambda row: len(row[1])), pad=model.vocabulary.pad)

    return space.artifact("noisy", 1, make, [base, decoded], alignment=alignment)


def gold_log_probs(space: Workspace, trained: Artifact) -> Artifact:
    """A model's log-probability of each gold token, when its decoder reads the noisy inputs."""
    noisy, mask_pads = noisy_inputs(space), space.profile.augmentation.mask_pads

    def make(folder: Path) -> None:
        model, values = open_model(space, trained), []
        pairs = [Pair(source, target, (ids,)) for source, target, ids in read_content(noisy.folder)["rows"]]
        for batch in progress(
            by_length(pairs, lambda pair: len(pair.target), BATCH_TOKENS), label="gold tokens"
        ):
            sources, targets = [pair.source for pair in batch], [pair.target for pair in batch]
            values += token_log_probs(
                model, sources, targets, [pair.candidates[0] for pair in batch], mask_pads
            )
        write_content(folder, log_probs=[value for sentence in values for value in sentence])

    return space.artifact("log-probs", 1, make, [trained, noisy], mask_pads=mask_pads)


def scopes(targets: Sequence[Ids], inputs: Sequence[Ids], pad: int) -> dict[str, np.ndarray]:
    """Which gold tokens each reading of Table 7 counts."""
    diverged, unpadded = [], []
    for target, ids in zip(targets, inputs, strict=True):
        first = next((t for t in range(len(target)) if ids[t] != target[t]), len(target))
        diverged += [t > first for t in range(len(target))]  # token t is predicted from inputs before t
        unpadded += [pad not in ids] * len(target)
    return {
        "all": np.ones(len(diverged), bool),
        "after_divergence": np.array(diverged),
        "no_pads": np.array(unpadded),
    }


def win_ratios(
    log_probs: dict[str, Sequence[float]], masks: dict[str, np.ndarray], seed: int
) -> list[WinRatio]:
    """Every other model (B) against CE and against DM (A), as in Table 7."""
    ratios = []
    for model_a in (name for name in ("ce", "dm") if name in log_probs):
        for model_b in (name for name in log_probs if name not in ("ce", model_a)):
            for scope, mask in masks.items():
                b, a = np.array(log_probs[model_b])[mask], np.array(log_probs[model_a])[mask]
                if len(b):
                    means = float(b.mean()), float(a.mean())
                    ratios.append(WinRatio(model_b, model_a, seed, scope, int((b > a).sum()), len(b), *means))
    return ratios
