"""How the first paper's systems are measured: on each test and dev set, at every threshold of confidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.experiment import evaluation
from gec_eb_lib.experiment.builder import Builder
from gec_eb_lib.experiment.cache import Artifact, read_content
from gec_eb_lib.experiment.record import training_record
from gec_eb_lib.models.backends.opening import open_any
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoders import Decoder, ModelDecoder


class Swept(Builder):
    def training(self, seed: int, test: str = "") -> list[Artifact]:
        return [training_record(self.space.for_seed(seed), model) for model in self.models(seed, test)]

    def outputs(self, seed: int, test: str) -> Artifact:
        return self.decoded(seed, test, test)

    def decoded(self, seed: int, test: str, corpus: str) -> Artifact:
        """Any corpus, by the models for this test set."""
        return evaluation.outputs(self.space, self.models(seed, test), corpus)

    def score(self, seed: int, test: str) -> Artifact:
        return evaluation.score(self.space, self.outputs(seed, test), test)

    def measurements(self, seed: int) -> list[Artifact]:
        made = [
            each
            for test in (*self.tests(seed), *self.submissions(seed))
            for each in self.training(seed, test)
        ]
        made += [self._sweep(seed, test, test) for test in self.tests(seed)]
        made += self.controls(seed) if self.profile.controls else []
        return made + [self.outputs(seed, test) for test in self.submissions(seed)]

    def controls(self, seed: int) -> list[Artifact]:
        return [self._sweep(seed, test, dev) for test, dev in self._scored(self.tests(seed)) if dev != test]

    def corpora_decoded(self, seed: int) -> tuple[str, ...]:
        tests = self.tests(seed)
        scored = [corpus for _, corpus in self._scored(tests)] if self.profile.controls else tests
        # A corpus whose edits are extracted afresh has the same sentences, and so the same outputs.
        texts = {replace(self.profile.spec(c), name="", label="", extract_edits=False): c for c in scored}
        return (*texts.values(), *self.submissions(seed))

    def collect(self, results: Results, seed: int) -> None:
        for test, corpus in self._scored([*self.profile.tests, *self.profile.extra_tests]):
            scored = evaluation.score(self.space, self.decoded(seed, test, corpus), corpus)
            if scored.exists():
                score, key, is_test = (
                    evaluation.read_score(scored),
                    (corpus, self.system.name, seed),
                    test == corpus,
                )
                (results.scores if is_test else results.dev_scores)[key] = (
                    score if is_test else replace(score, typed=None)
                )
                if (swept := self._sweep(seed, test, corpus)).exists():
                    (results.sweeps if is_test else results.dev_sweeps)[key] = Sweep(
                        **read_content(swept.folder)
                    )

    def fingerprints(self) -> dict[str, object]:
        return {f"system {self.system.name}": [model.folder.name for model in self.models(0)]}

    @staticmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        return ModelDecoder([open_any(folder, hardware) for folder in folders])

    def _scored(self, tests: Sequence[str]) -> Iterator[tuple[str, str]]:
        """Each test set with itself, and with its dev set, on which thresholds are tuned."""
        return ((test, corpus) for test in tests for corpus in (test, self.profile.dev_for(test)) if corpus)

    def _sweep(self, seed: int, test: str, corpus: str) -> Artifact:
        return evaluation.sweep(self.space, self.decoded(seed, test, corpus), corpus)
