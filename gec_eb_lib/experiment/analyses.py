"""The numbers behind Table 5 (error density) and Table 7 (win ratio)."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from gec_eb_lib.analysis.win_ratios import gold_tokens
from gec_eb_lib.experiment.base_model import base_model, to_pairs
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.evaluation import outputs, retokenised_outputs
from gec_eb_lib.experiment.fine_tuning import candidates
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.methods.fitting import fit_candidates
from gec_eb_lib.models.batches import by_length
from gec_eb_lib.models.likelihood import token_log_probs
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.results.records import Density
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import Example, tokens

BATCH_TOKENS = 1024


def density(sentences: Iterable[str], targets: Iterable[str]) -> Density:
    """An edit is one word-level Levenshtein operation, counted before any padding."""
    counts = [Levenshtein.distance(tokens(s), tokens(t)) for s, t in zip(sentences, targets, strict=True)]
    return Density(len(counts), sum(count > 0 for count in counts), sum(counts))


def densities(space: Workspace) -> dict[str, Density]:
    """Table 5: the fine-tuning sources, then each beam rank, against the targets. It needs the candidates."""
    examples = space.pairs.examples(space.profile.finetune)
    by_rank = zip(*read_content(candidates(space).folder)["candidates"], strict=True)
    rows: dict[str, Sequence[str]] = {"train": [example.source for example in examples]}
    rows.update({f"bs-{j}": texts for j, texts in enumerate(by_rank, 1)})
    return {name: density(texts, (example.target for example in examples)) for name, texts in rows.items()}


def count_edits(example: Example) -> int:
    """For Figure 3: the first annotator's edits or, in a corpus of plain pairs, runs of changed words."""
    if example.edits:
        return sum(edit.kind != "UNK" for edit in example.edits[min(example.edits)])
    return len(word_edits(example.source, example.target))


def noisy_inputs(space: Workspace) -> Artifact:
    """Section 4.5.3: the base model's best outputs on the first test set, fitted to the first reference."""
    test, alignment, base = space.profile.tests[0], space.profile.augmentation.alignment, base_model(space)
    decoded = outputs(space, [base], test)

    def make(folder: Path) -> None:
        model, examples = space.open(base), space.corpora.load(test)
        pairs = list(
            zip(retokenised_outputs(space, decoded, test), (e.target for e in examples), strict=True)
        )
        rows = zip(to_pairs(model, examples), fit_candidates(pairs, model.vocabulary, alignment), strict=True)
        kept = [
            (number, pair.source, pair.target, ids)
            for number, (pair, ids) in enumerate(rows)
            if max(model.length_of(pair.source), len(pair.target)) <= model.max_length
        ]
        write_content(folder, rows=kept)

    return space.cache.artifact("noisy", 2, make, [base, decoded], alignment=alignment)


def gold_log_probs(space: Workspace, trained: Artifact) -> Artifact:
    """A model's log-probability of each gold token, when its decoder reads the noisy inputs."""
    noisy, mask_pads = noisy_inputs(space), space.profile.augmentation.mask_pads

    def make(folder: Path) -> None:
        model, rows = space.open(trained), read_content(noisy.folder)["rows"]
        read: dict[int, tuple[Ids, Ids]] = {}
        values: list[float] = []
        for batch in progress(by_length(rows, lambda row: len(row[2]), BATCH_TOKENS), label="gold tokens"):
            numbers, sources, targets, inputs = zip(*batch, strict=True)
            read.update(zip(numbers, zip(targets, inputs, strict=True), strict=True))
            values += chain(*token_log_probs(model, sources, targets, inputs, mask_pads))
        write_content(folder, **vars(gold_tokens(read, model.vocabulary.pad, values)))

    return space.cache.artifact("log-probs", 2, make, [trained, noisy], mask_pads=mask_pads)
