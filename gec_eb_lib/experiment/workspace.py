"""What every stage starts from: the profile, the run folder, the hardware and the corpora."""

import copy
import json
import random
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from gec_eb_lib.corpora.loading import corpus_digest, load_corpus, stream_corpus
from gec_eb_lib.data_summary import count_overlap, overlap_sentence, warn_unless_english
from gec_eb_lib.errors import GecWarning
from gec_eb_lib.experiment.cache import FORMAT, Artifact
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.models.model import Model
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.profiles.partners import partner_profiles
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.files import read_json, short_digest, write_json
from gec_eb_lib.runtime.hardware import Hardware, choose_hardware
from gec_eb_lib.search.decoding import decode
from gec_eb_lib.settings import Stage
from gec_eb_lib.text.corruption import copying_pairs, synthetic_pairs
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.imitation import imitated_pairs, learn_habits

Space = TypeVar("Space", bound="Workspace")


class Workspace:
    """A subclass may choose the training pairs, and the form in which models read and write them."""

    def __init__(self, profile: Profile, out: Path) -> None:
        check_profile(profile)
        processes.join()
        self.profile, self.out = profile, out
        self.hardware = choose_hardware(profile.precision)
        self._corpora: dict[str, list[Example]] = {}
        self._digests: dict[str, str] = {}

    def corpus(self, name: str) -> list[Example]:
        if name not in self._corpora:
            self._corpora[name] = load_corpus(self.profile.spec(name))
            if name in self.profile.training_corpora:
                warn_unless_english(self.profile, name, self._corpora[name])
                for row in self.overlap():
                    warnings.warn(overlap_sentence(row), GecWarning, stacklevel=2)
        return self._corpora[name]

    def overlap(self) -> list[dict[str, Any]]:
        """The rows of `count_overlap`. They are kept, since counting reads all the training data."""
        profile = self.profile
        if all(profile.spec(name).origin for name in profile.used_corpora):
            return []
        roles = [profile.training_corpora, profile.dev, profile.devs]
        corpora = [[name, profile.spec(name).label, self.digest(name)] for name in profile.used_corpora]
        path = self.out / "cache" / f"overlap-{short_digest(json.dumps([roles, corpora]))}.json"
        if not path.is_file():
            write_json(path, FORMAT, {"rows": count_overlap(profile)})
        return read_json(path, FORMAT)["rows"]

    def notice(self) -> str:
        """What every table and figure repeats."""
        return " ".join([self.profile.notice, *map(overlap_sentence, self.overlap())]).strip()

    def share_corpora(self, other: "Workspace") -> None:
        """So that no file is read twice. Both have the same profile."""
        self._corpora, self._digests = other._corpora, other._digests

    def on_any_machine(self: Space) -> Space:
        """For fingerprints alone: its cache keys do not depend on the precision that `auto` chose here."""
        other = copy.copy(self)
        other.hardware = Hardware() if self.profile.precision == "auto" else self.hardware
        return other

    def of_partners(self: Space) -> dict[str, Space]:
        """For each partner, the workspace whose base model it is. They share the cache and the corpora."""
        spaces = {}
        for name, profile in partner_profiles(self.profile).items():
            spaces[name] = copy.copy(self)
            spaces[name].profile = profile
        return spaces

    def digest(self, name: str) -> str:
        if name not in self._digests:
            self._digests[name] = corpus_digest(self.profile.spec(name))
        return self._digests[name]

    def trainable(self, name: str, examples: Iterable[Example]) -> Iterable[Example]:
        """Those of this corpus's examples that training uses."""
        return (example for example in examples if example.references)

    def as_read(self, examples: list[Example]) -> list[Example]:
        """In the form that models read and write."""
        return examples

    def open(self, folder: Path) -> Model:
        return open_any(folder, self.hardware)

    def n_best(self, model: Model, sources: Sequence[str], n: int) -> list[list[tuple[str, float]]]:
        return decode(model, sources, n, label="decoding candidates")

    def examples(self, stage: Stage) -> list[Example]:
        """A stage's pairs. They are the same for every method and seed."""
        examples = [e for name in stage.corpora for e in self.trainable(name, self.corpus(name))]
        if 0 < stage.max_sentences < len(examples):
            examples = random.Random(0).sample(examples, stage.max_sentences)
        return self.as_read(self._with_synthetic(examples, stage))

    def windows(self, stage: Stage, size: int) -> Iterator[list[Example]]:
        """One pass over a stage's pairs in file order, holding `size` of them at a time."""
        pairs = (
            e for name in stage.corpora for e in self.trainable(name, stream_corpus(self.profile.spec(name)))
        )
        remaining = islice(pairs, stage.max_sentences or None)
        while window := list(islice(remaining, size)):
            yield self.as_read(self._with_synthetic(window, stage))

    def data_key(self, stage: Stage) -> dict[str, Any]:
        digests = [self.digest(name) for name in stage.corpora]
        key = {"corpora": digests, "max_sentences": stage.max_sentences, "synthetic": stage.synthetic}
        for name in ("copy_words", "synthetic_only", "error_density"):
            key |= {name: getattr(stage, name)} if getattr(stage, name) != getattr(Stage, name) else {}
        return key | ({"errors": "imitated"} if self._imitates(stage) else {})

    def artifact(
        self,
        kind: str,
        version: int,
        make: Callable[[Path], None],
        needs: Sequence[Artifact] = (),
        collective: bool = False,
        **settings: Any,
    ) -> Artifact:
        settings["precision"] = str(self.hardware.dtype)
        return Artifact(self.out / "cache", kind, version, settings, tuple(needs), make, collective)

    def _imitates(self, stage: Stage) -> bool:
        """The corruptor's rules are English, so other languages take their errors from the stage's pairs."""
        return stage.synthetic > 0 and self.profile.language != ENGLISH

    def _with_synthetic(self, examples: list[Example], stage: Stage) -> list[Example]:
        examples = copying_pairs(examples, stage.copy_words) if stage.copy_words else examples
        clean = [example for example in examples if example.target.strip()]
        targets, habits = [e.target for e in clean], learn_habits(examples) if self._imitates(stage) else None
        return ([] if stage.synthetic_only else examples) + [
            replace(pair, domain=example.domain)
            for seed in range(stage.synthetic)
            for example, pair in zip(
                clean,
                synthetic_pairs(targets, seed, stage.error_density)
                if habits is None
                else imitated_pairs(targets, habits, seed),
                strict=True,
            )
        ]
