"""A profile's corpora, and the pairs that a stage of training reads of them."""

import json
import random
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from gec_eb_lib.corpora.loading import corpus_digest, load_corpus, stream_corpus
from gec_eb_lib.data_summary import count_overlap, overlap_sentence, warn_unless_english
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.experiment.cache import FORMAT
from gec_eb_lib.experiment.form import Form
from gec_eb_lib.profiles import Profile
from gec_eb_lib.runtime.files import read_json, short_digest, write_json
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import SHARED_SEED
from gec_eb_lib.text.corruption import copying_pairs, synthetic_pairs
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.imitation import imitated_pairs, learn_habits


class Corpora:
    """Reads each corpus once."""

    def __init__(self, profile: Profile, cache: Path) -> None:
        self.profile, self._cache = profile, cache
        self._loaded: dict[str, list[Example]] = {}
        self._digests: dict[str, str] = {}

    def load(self, name: str) -> list[Example]:
        if name not in self._loaded:
            self._loaded[name] = load_corpus(self.profile.spec(name))
            if name in self.profile.training_corpora:
                warn_unless_english(self.profile, name, self._loaded[name])
                for row in self.overlap():
                    warnings.warn(overlap_sentence(row), GecWarning, stacklevel=2)
        return self._loaded[name]

    def digest(self, name: str) -> str:
        if name not in self._digests:
            self._digests[name] = corpus_digest(self.profile.spec(name))
        return self._digests[name]

    def overlap(self) -> list[dict[str, Any]]:
        """The rows of `count_overlap`. They are kept, since counting reads all the training data."""
        profile = self.profile
        if all(profile.spec(name).origin for name in profile.used_corpora):
            return []
        roles = [profile.training_corpora, profile.dev, profile.devs]
        corpora = [[name, profile.spec(name).label, self.digest(name)] for name in profile.used_corpora]
        path = self._cache / f"overlap-{short_digest(json.dumps([roles, corpora]))}.json"
        if not path.is_file():
            write_json(path, FORMAT, {"rows": count_overlap(profile)})
        return read_json(path, FORMAT)["rows"]


@dataclass(frozen=True)
class PairsKey:
    """All that a stage's pairs depend on."""

    corpora: list[str]  # digests
    max_sentences: int
    synthetic: int
    copy_words: int
    synthetic_only: bool
    error_density: float
    errors: str  # where synthetic ones come from: "rules" or "imitated"
    targets: str  # their form
    # The second paper's filters.
    lang8: tuple[str, ...] = ()
    max_source_words: int = 0
    max_target_words: int = 0
    subset_seed: int = SHARED_SEED


class PairFilter(Protocol):
    def kept(self, corpus: str, examples: Iterable[Example]) -> Iterable[Example]: ...

    def key(self, digests: dict[str, str]) -> dict[str, Any]:
        """Fields of `PairsKey`, for the corpora with these digests."""


@dataclass(frozen=True)
class TrainingPairs:
    corpora: Corpora
    form: Form
    filter: PairFilter | None = None
    seed: int = SHARED_SEED  # the replicate's

    def examples(self, stage: Stage) -> list[Example]:
        """They are the same for every method of a replicate."""
        examples = [e for name in stage.corpora for e in self.trainable(name, self.corpora.load(name))]
        if 0 < stage.max_sentences < len(examples):
            examples = random.Random(self.seed).sample(examples, stage.max_sentences)
        return self.form.as_read(self._with_synthetic(examples, stage))

    def windows(self, stage: Stage, size: int) -> Iterator[list[Example]]:
        """One pass over them in file order, holding `size` of them at a time."""
        spec = self.corpora.profile.spec
        pairs = (e for name in stage.corpora for e in self.trainable(name, stream_corpus(spec(name))))
        remaining = islice(pairs, stage.max_sentences or None)
        while window := list(islice(remaining, size)):
            yield self.form.as_read(self._with_synthetic(window, stage))

    def trainable(self, corpus: str, examples: Iterable[Example]) -> Iterable[Example]:
        corrected = (example for example in examples if example.references)
        return self.filter.kept(corpus, corrected) if self.filter else corrected

    def key(self, stage: Stage) -> PairsKey:
        digests = {name: self.corpora.digest(name) for name in stage.corpora}
        own = ("max_sentences", "synthetic", "copy_words", "synthetic_only", "error_density")
        return PairsKey(
            corpora=[digests[name] for name in stage.corpora],
            **{name: getattr(stage, name) for name in own},
            errors="imitated" if self._imitates(stage) else "rules",
            targets=self.form.name,
            subset_seed=self.seed if stage.max_sentences else SHARED_SEED,
            **(self.filter.key(digests) if self.filter else {}),
        )

    def _imitates(self, stage: Stage) -> bool:
        """The rules for errors are English, so other languages take theirs from the stage's pairs."""
        return stage.synthetic > 0 and self.corpora.profile.language != ENGLISH

    def _with_synthetic(self, examples: list[Example], stage: Stage) -> list[Example]:
        examples = copying_pairs(examples, stage.copy_words) if stage.copy_words else examples
        clean = [example for example in examples if example.target.strip()]
        targets, habits = [e.target for e in clean], learn_habits(examples) if self._imitates(stage) else None
        pairs = [] if stage.synthetic_only else list(examples)
        for seed in range(stage.synthetic):
            if habits is None:
                made = synthetic_pairs(targets, seed, stage.error_density)
            else:
                made = imitated_pairs(targets, habits, seed)
            pairs += [replace(pair, domain=example.domain) for example, pair in zip(clean, made, strict=True)]
        return pairs
