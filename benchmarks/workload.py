"""A trained T5-small, and real W&I sentences with their candidates.

It is the base model of `laptop-short` if the default run folder has that, and else the demo's.
"""

import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from gec_eb_lib.experiment import Experiment
from gec_eb_lib.experiment.base_model import base_model, to_pairs
from gec_eb_lib.methods.fitting import fit_candidates
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.models.batches import Batch, by_length
from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime.hardware import Hardware, choose_hardware
from gec_eb_lib.search.decoding import decode
from gec_eb_lib.settings import Precision, Stage
from gec_eb_lib.text.examples import Example

precision: Precision = "float32"  # of our side; the command line sets it


@cache
def model_folder() -> Path:
    larger = Experiment("laptop-short")
    chosen = larger if base_model(larger.space).exists() else Experiment("demo")
    print(f"The base model of the profile {chosen.profile.name}, in {precision}", file=sys.stderr)
    return chosen.model_folder()


def cpu_model(float32: bool = False) -> Model:
    return open_any(
        model_folder(), Hardware(dtype=choose_hardware("float32" if float32 else precision).dtype)
    )


def examples(n: int) -> list[Example]:
    return random.Random(1).sample(Experiment("laptop-short").corpus("wi.train"), n)


def typical_batches(model: Model, n: int) -> list[Batch]:
    """Evenly spaced by length among the batches of an epoch, which hold hardly any padding."""
    epoch = by_length(
        examples(10_000), lambda e: len(model.vocabulary.encode(e.target)), Stage().batch_tokens
    )
    return [with_candidates(model, epoch[len(epoch) * (2 * i + 1) // (2 * n)]) for i in range(n)]


def with_candidates(model: Model, chosen: Sequence[Example]) -> Batch:
    lists = decode(model, [example.source for example in chosen], 5)
    texts = [(text, example.target) for row, example in zip(lists, chosen, strict=True) for text, _ in row]
    fitted = fit_candidates(texts, model.vocabulary, "errant")
    pairs = to_pairs(model, chosen)
    return [replace(pair, candidates=tuple(fitted[5 * i : 5 * i + 5])) for i, pair in enumerate(pairs)]
