"""How large a profile's corpora and model are, and what that costs. Rough, and good for planning alone."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

from gec_eb_lib.corpora.catalogue import CorpusSpec, corpus_paths
from gec_eb_lib.corpora.loading import stream_corpus
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment.cache import MANIFEST
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.models.backends.adapters import base_of, is_adapter
from gec_eb_lib.models.backends.locating import (
    FAST_FAMILIES,
    auto_class,
    backend_of,
    cached_config,
    fairseq_files,
)
from gec_eb_lib.models.backends.sizes import SHAPES, Shape
from gec_eb_lib.profiles import Profile
from gec_eb_lib.settings import ModelSettings, Stage

SUBWORDS_PER_WORD = 1.25
BYTES_PER_PAIR, TOKENS_PER_PAIR = 190, 24
START_UP_SECONDS = 2.0  # of a notebook
SMALL_MODEL_SHARE = 0.05  # of T5-small's time, for an LSTM or SMT
PLAIN_SLOWNESS = 2.0  # SmolLM2 against T5-small, for each parameter, between training and decoding
READ_WHOLE_BYTES = 100_000_000  # a larger corpus is judged by its first sentences
# For corpora that are not there yet: sentences, and words in one, rounded.
USUAL_SIZES = {
    "c4_200m": (200_000_000, 25),
    "clang8": (2_372_000, 12),
    "lang8": (1_038_000, 11),
    "nucle": (57_000, 20),
    "fce.train": (28_400, 16),
    "fce.dev": (2_200, 16),
    "fce.test": (2_700, 16),
    "wi.train": (34_300, 18),
    "bea.dev": (4_400, 20),
    "bea.dev.extracted": (4_400, 20),
    "bea.test": (4_500, 19),
    "conll13": (1_400, 21),
    "conll14": (1_300, 23),
    "jfleg.dev": (750, 19),
    "jfleg.test": (750, 19),
    "cweb-s.dev": (2_900, 24),
    "cweb-s.test": (2_900, 24),
    "cweb-g.dev": (3_900, 20),
    "cweb-g.test": (4_000, 20),
}
# For hub models that are not downloaded yet.
USUAL_PARAMETERS = {
    "flan-t5-base": 248e6,
    "t5-small": 60e6,
    "t5-base": 223e6,
    "t5-large": 738e6,
    "bart-base": 139e6,
    "bart-large": 406e6,
}


class Work(NamedTuple):
    tokens: float  # trained on, weighed by the method's cost
    updates: float
    decoded: float  # sentences


@dataclass(frozen=True)
class Machine:
    """Rates for a model of `n_parameters`. Others take time in proportion to their size."""

    name: str
    n_parameters: float
    tokens_a_second: float  # target tokens, training with CE
    seconds_an_update: float  # what does not shrink with the batch
    sentences_a_second: float  # beam 5

    def seconds(self, n_parameters: float, work: Work) -> float:
        at_its_size = work.tokens / self.tokens_a_second + work.decoded / self.sentences_a_second
        return at_its_size * n_parameters / self.n_parameters + work.updates * self.seconds_an_update


MACHINES = (
    Machine("2 CPU cores", 60e6, 700, 0.0, 16),
    # From docs/speed.md. Of a large CE update, 0.028 s go into launching kernels, as measured on an H100.
    Machine("one H200", 207e6, 300_000, 0.028, 1_900),
)


class Size(NamedTuple):
    sentences: float
    tokens: float  # target subwords


def work_of(step: Step, sizes: Mapping[str, Size]) -> Work:
    def size(stage: Stage) -> Size:
        sentences, tokens = map(sum, zip(Size(0, 0), *(sizes[name] for name in stage.corpora), strict=True))
        share = stage.max_sentences / sentences if 0 < stage.max_sentences < sentences else 1
        return Size(sentences * share * stage.pairs_per_sentence, tokens * share * stage.pairs_per_sentence)

    tokens = updates = 0.0
    for stage, cost in step.training:
        n = size(stage).tokens * stage.epochs / stage.batch_tokens
        n = stage.max_updates if stage.stream else min(n, stage.max_updates or math.inf)
        tokens, updates = tokens + cost * n * stage.batch_tokens, updates + cost * n
    return Work(
        tokens, updates, sum((sizes[c] if isinstance(c, str) else size(c)).sentences for c in step.decoded)
    )


def step_costs(profile: Profile, steps: Sequence[Step]) -> dict[str, float]:
    """By label, and good only for comparing one step with another. No corpus is read for it."""
    n_bytes = {
        name: sum(p.stat().st_size for p in corpus_paths(profile.spec(name))) for name in profile.used_corpora
    }
    sizes = {
        name: Size(n / BYTES_PER_PAIR, n / BYTES_PER_PAIR * TOKENS_PER_PAIR) for name, n in n_bytes.items()
    }
    costs = {}
    for step in steps:
        n_parameters = MACHINES[0].n_parameters * (1 if step.model else SMALL_MODEL_SHARE)
        costs[step.label] = MACHINES[0].seconds(n_parameters, work_of(step, sizes))
    return costs


def relative_costs(profile: Profile, steps: Sequence[Step]) -> dict[Notebook, float]:
    """Each notebook in order, with a weight for the estimate of the time left."""
    own = step_costs(profile, steps)
    costs = dict.fromkeys((step.notebook for step in steps), START_UP_SECONDS)
    for step in steps:
        costs[step.notebook] += own[step.label]
    return costs


def is_present(spec: CorpusSpec) -> bool:
    return all(path.is_file() for path in corpus_paths(spec))


def corpus_size(spec: CorpusSpec) -> Size | None:
    if not is_present(spec):
        name = "wi.train" if spec.origin == "wi" and spec.essays else spec.name.replace("-m2", "")
        if not spec.origin or name not in USUAL_SIZES:
            return None
        sentences, words = USUAL_SIZES[name]
        share = spec.part[1] - spec.part[0]
        return Size(share * sentences, share * sentences * words * SUBWORDS_PER_WORD)
    n_bytes = sum(path.stat().st_size for path in corpus_paths(spec))
    is_large = n_bytes > READ_WHOLE_BYTES
    examples = list(islice(stream_corpus(replace(spec, raw=False)), 10_000 if is_large else None))
    pairs = [(e.source, e.target if e.references else e.source) for e in examples]
    n = n_bytes / fmean(len("\t".join(pair).encode()) + 1 for pair in pairs) if is_large else len(pairs)
    return Size(n, n * fmean([len(target.split()) for _, target in pairs] or [0]) * SUBWORDS_PER_WORD)


def count_parameters(model: ModelSettings) -> float | None:
    if not model.name:
        n_tables = 3 if model.backend == "fairseq" else 1
        return _parameters(SHAPES[model.size], n_tables * model.vocabulary_size)
    if backend_of(model.name) == "fairseq":
        from gec_eb_lib.models.backends.opening import open_any
        from gec_eb_lib.runtime.hardware import Hardware

        module = open_any(fairseq_files(model.name).checkpoint, Hardware()).module
        return sum(parameter.numel() for parameter in module.parameters())
    if is_adapter(model.name):
        return count_parameters(replace(model, name=base_of(model.name)))
    if path := cached_config(model.name):
        try:
            config = json.loads(path.read_bytes())
            if config["model_type"] not in FAST_FAMILIES:
                return _counted(model.name, config)
            n_layers = config.get("num_layers") or config["encoder_layers"]
            shape = Shape(n_layers, config["d_model"], 1, config.get("d_ff") or config["encoder_ffn_dim"])
            n_tables = 1 if config.get("tie_word_embeddings", True) else 2
            is_gated = config.get("feed_forward_proj", "").startswith("gated")
            return _parameters(shape, n_tables * config["vocab_size"], is_gated)
        except (GecError, ValueError, KeyError, AttributeError):
            return None
    return next((n for name, n in USUAL_PARAMETERS.items() if model.name.endswith(name)), None)


def slowness(model: ModelSettings | None) -> float:
    """The time that it takes for each parameter, against a model on the fast path."""
    path = model and model.name and backend_of(model.name) == "transformers" and cached_config(model.name)
    is_fast = not path or json.loads(path.read_bytes()).get("model_type") in FAST_FAMILIES
    return 1.0 if is_fast and not (model and model.lora_rank) else PLAIN_SLOWNESS


def _counted(name: str, config: dict[str, Any]) -> float:
    """By building it with no storage."""
    import torch
    import transformers

    with torch.device("meta"):
        loader = getattr(transformers, auto_class(name, config))
        return loader.from_config(transformers.AutoConfig.for_model(**config)).num_parameters()


def _parameters(shape: Shape, n_embeddings: int, is_gated: bool = False) -> float:
    """An encoder layer and a decoder layer hold three attentions and two feed-forward blocks."""
    both_layers = 3 * 4 * shape.width**2 + 2 * (2 + is_gated) * shape.width * shape.hidden_width
    return shape.n_layers * both_layers + n_embeddings * shape.width


def time_to_make(profile: Profile, steps: Sequence[Step], on_gpu: bool) -> tuple[float, str]:
    """The seconds that the steps which are not cached would take on the nearer of MACHINES, and its name."""
    machine = MACHINES[on_gpu]
    missing = [
        step for step in steps if not all((each.folder / MANIFEST).exists() for each in step.artifacts())
    ]
    sizes = {name: corpus_size(profile.spec(name)) or Size(0, 0) for name in profile.used_corpora if missing}
    counts = {
        model: slowness(model) * (count_parameters(model) or machine.n_parameters)
        for step in missing
        if (model := step.model)
    }
    small = MACHINES[0].n_parameters * SMALL_MODEL_SHARE
    seconds = (
        machine.seconds(counts[step.model] if step.model else small, work_of(step, sizes)) for step in missing
    )
    return sum(seconds), machine.name
