"""Exposure bias, measured directly: is a gold edit made after the model's own prefix, and after the gold one?

Both are judged alike, by teacher forcing, so the prefix is all that differs. The edit counts as made if
every subword of its correction, and of the word after it, is the model's first choice.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import torch

from gec_eb_lib.analysis.accumulation import later_edits
from gec_eb_lib.experiment.cache import Artifact, read_content, write_content
from gec_eb_lib.experiment.evaluation import outputs, retokenised_outputs
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.models.batches import by_length
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import Run
from gec_eb_lib.results.records import Exposure
from gec_eb_lib.runtime.hardware import explaining_memory
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.text.examples import Edit, Example, tokens

BATCH_TOKENS = 1024


class Question(NamedTuple):
    """Having read ids[:start], does the model go on to write the rest?"""

    source: Ids
    ids: Ids
    start: int


def exposure(space: Workspace, trained: Artifact, test: str) -> Artifact:
    decoded = outputs(space, [trained], test)

    def make(folder: Path) -> None:
        model, texts = space.open(trained), retokenised_outputs(space, decoded, test)
        write_content(folder, edits=count_exposure(model, space.corpora.load(test), texts))

    return space.cache.artifact("exposure", 1, make, [trained, decoded])


def collect_exposure(
    results: Results, run: Run, space: Workspace, model_for: Callable[[str], Artifact]
) -> None:
    for test in space.profile.tests:
        if (counted := exposure(space, model_for(test), test)).exists():
            results.exposure[test, run[0], run[1]] = Exposure(**read_content(counted.folder))


def count_exposure(model: Model, examples: Sequence[Example], texts: Sequence[str]) -> list[list[int]]:
    """The rows of `results.Exposure`, against the first reference. `texts` are the model's outputs."""
    cases = []
    for sentence, (example, text) in enumerate(zip(examples, texts, strict=True)):
        for later in later_edits(example.source, example.target, text):
            own, gold = (
                question(model.vocabulary, example.source, prefix, later.edit)
                for prefix in (later.own_prefix, later.gold_prefix)
            )
            if max(model.length_of(own.source), len(own.ids), len(gold.ids)) <= model.max_length:
                cases.append((sentence, later.distance, own, gold))
    made = answers(model, [asked for case in cases for asked in case[2:]])
    return [[sentence, distance, int(made[own]), int(made[gold])] for sentence, distance, own, gold in cases]


def question(vocabulary: Vocabulary, source: str, prefix: str, edit: Edit) -> Question:
    """The next word, or the end symbol, shows that a deletion was made and that a correction stops there."""
    following = tokens(source)[edit.end : edit.end + 1]
    words = vocabulary.encode_words(" ".join([prefix, edit.corrections[0], *following]))
    ids = vocabulary.enclose([*chain(*words)])
    start = len(vocabulary.opening) + sum(map(len, words[: len(tokens(prefix))]))
    return Question(vocabulary.encode_source(source), ids[:-1] if following else ids, start)


@torch.no_grad()
def answers(model: Model, questions: Sequence[Question]) -> dict[Question, bool]:
    found = {}
    batches = by_length(dict.fromkeys(questions), lambda asked: len(asked.source), BATCH_TOKENS)
    with model.dropping(0.0), explaining_memory("use a smaller model"):
        for batch in progress(batches, label="own and gold prefixes", unit="batch"):
            packed = model.decoder_inputs([[asked.ids] for asked in batch], False)
            choices = model.decode(model.encode([asked.source for asked in batch]), packed).argmax(-1).cpu()
            for asked, chosen in zip(batch, choices.split([len(q.ids) for q in batch]), strict=True):
                found[asked] = tuple(chosen[asked.start :].tolist()) == asked.ids[asked.start :]
    return found
