"""How the second paper's systems are measured: by M2, at the tag bias that is best on the dev set."""

import math
from abc import abstractmethod
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from gec_eb_lib.corpora.catalogue import share_sentences
from gec_eb_lib.difftag import measures
from gec_eb_lib.difftag.bias import best_bias, beyond_grid
from gec_eb_lib.difftag.filters import Filters
from gec_eb_lib.difftag.form import TagDecoder
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import evaluation, record
from gec_eb_lib.experiment.builder import Builder
from gec_eb_lib.experiment.cache import CONTENT, MANIFEST, Artifact, Cache, read_content, write_content
from gec_eb_lib.experiment.data import TrainingPairs
from gec_eb_lib.experiment.evaluation import score_of
from gec_eb_lib.experiment.form import Form
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import RunRecord, TagMeasures
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.scoring import Score
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import System


class Tuned(Builder):
    has_tags = True
    needs_dev = True

    def __init__(self, system: System, space: Workspace, form: Form, is_own_model: bool = False) -> None:
        """`is_own_model`: the profile's transformer. Others use float32: an LSTM's rounding adds up."""
        hardware = space.cache.hardware if is_own_model else Hardware(space.cache.hardware.device)
        self.settings, self.is_own_model = space.profile.difftag, is_own_model
        pairs = TrainingPairs(space.corpora, form, Filters(self.settings))
        super().__init__(system, Workspace(space.profile, pairs, Cache(space.cache.root, hardware)))

    @property
    def beam(self) -> int:
        return self.profile.beam

    @abstractmethod
    def stages(self) -> tuple[Stage, ...]: ...

    @abstractmethod
    def decoded(self, seed: int, corpus: str, bias: float | None) -> Artifact: ...

    def biases(self) -> tuple[float, ...]:
        """The grid that tuning starts with; none for a system without tags."""
        return ()

    def n_parameters(self, seed: int) -> int:
        return sum(
            parameter.numel() for parameter in self.space.open(self.models(seed)[0]).module.parameters()
        )

    def check(self) -> None:
        profile, needs = self.profile, f"profile {self.profile.name}: {self.system.name} needs"
        if not all(stage.corpora for stage in self.stages()):
            raise GecError(f"{needs} pairs to learn from; name `corpora` in [difftag]")
        if self.needs_dev and not profile.dev:
            raise GecError(f"{needs} a dev set to be tuned on; name one with `dev`")
        for test in profile.tests if profile.dev else ():
            if share_sentences(profile.spec(profile.dev), profile.spec(test)):
                raise GecError(f"{needs} {profile.dev} for tuning, so {test} cannot be reported")
        if self.has_tags and not (self.biases() and all(map(math.isfinite, self.biases()))):
            raise GecError(f"{needs} one or more finite numbers in `biases`")
        for name in self.settings.lang8:
            profile.spec(name)

    def steps(self, seed: int) -> list[Step]:
        name, profile = self.system.name, self.profile
        step = Step(
            f"{name}, seed {seed}",
            Notebook("13_difftag_training"),
            artifacts=lambda: self.measurements(seed),
            run=(name, seed),
            model=profile.model if self.is_own_model else None,
            training=tuple((stage, 1.0) for stage in self.stages()),
            decoded=(*profile.tests, *[profile.dev] * len(self.biases())),
            n_models=len(self.stages()),
        )
        return [step]

    def grid(self, seed: int, may_decode: bool = True) -> dict[float, Score]:
        """The dev set's score at each bias. While the best is at an end of the grid, that end moves out."""
        scores: dict[float, Score] = {}
        waiting, limit = list(self.biases()), len(self.biases()) + self.settings.further_biases
        while waiting and len(scores) < limit:
            scored = self._scored(seed, self.profile.dev, bias := waiting.pop(0))
            if not (may_decode or (scored.folder / MANIFEST).is_file()):
                break
            scores[bias] = score_of(scored) if may_decode else evaluation.read_score(scored)
            waiting = waiting or beyond_grid(_values(scores))
        return dict(sorted(scores.items()))

    def best_bias(self, seed: int) -> float | None:
        """It tunes, if need be."""
        return best_bias(_values(self.grid(seed)))

    def outputs(self, seed: int, test: str) -> Artifact:
        return self.decoded(seed, test, self.best_bias(seed))

    def score(self, seed: int, test: str) -> Artifact:
        """It holds the `TagMeasures` too."""
        space, profile, trained = self.space, self.profile, self.models(seed)[0]
        counted = self._frequencies()

        def make(folder: Path) -> None:
            grid, gold = self.grid(seed), space.corpora.load(test)
            bias = best_bias(_values(grid))
            outputs = evaluation.corrected(space, self.decoded(seed, test, bias), test)
            seen = {(old, new): n for old, new, n in read_content(counted.folder)["counts"]}
            summaries = {tried: score.summary() for tried, score in grid.items()}
            measured = TagMeasures(
                test_label=profile.spec(test).label or test,
                dev_label=profile.dev and (profile.spec(profile.dev).label or profile.dev),
                bias=bias,
                grid=[[tried, s["tp"], s["fp"], s["fn"]] for tried, s in summaries.items()],
                gleu=score_of(self._scored(seed, test, bias, "gleu")).value,
                detection=measures.detection_counts(outputs, gold),
                replacements=measures.replacement_counts(outputs, gold, seen),
                n_parameters=self.n_parameters(seed),
                seconds=round(sum(_seconds(trained).values()), 1),
            )
            made_with = record.machine_record(space) | {"weights": record.weights_digest(trained)}
            score = score_of(self._scored(seed, test, bias))
            if processes.is_first():
                score.save(folder / evaluation.SCORE_FILE, force=True)
                write_content(folder, **asdict(measured), record=made_with)

        on_test = self._scored(seed, test, None).folder.name  # stands for the test set, search and scorer
        needs = [trained, counted, *(self._scored(seed, profile.dev, bias) for bias in self.biases())]
        return space.cache.artifact(
            "difftag", 1, make, needs, collective=True, test=on_test, **self._further()
        )

    def measurements(self, seed: int) -> list[Artifact]:
        return [self.score(seed, test) for test in self.profile.tests]

    def collect(self, results: Results, seed: int) -> None:
        for test in self.profile.tests:
            if (measured := self.score(seed, test)).exists():
                content, key = read_content(measured.folder), (test, self.system.name, seed)
                results.runs[key[1:]] = RunRecord(**content.pop("record"))
                results.scores[key], results.tag_measures[key] = (
                    evaluation.read_score(measured),
                    TagMeasures(**content),
                )

    def fingerprints(self) -> dict[str, object]:
        first = self.profile.tests[0]
        search = self.decoded(0, first, None).recipe["settings"] | {"test": None} | self._further()
        tests = {f"corpus {test}": self.space.corpora.digest(test) for test in self.profile.tests}
        return {**tests, f"system {self.system.name}": [self.score(0, first).recipe["needs"], search]}

    def options(self, seed: int) -> dict[str, Any]:
        """Until the dev set has been scored at every bias of the first grid, there is none."""
        grid = self.grid(seed, may_decode=False)
        best = best_bias(_values(grid)) if len(grid) >= len(self.biases()) else None
        return {"difftag": asdict(self.settings), "bias": best}

    def decoded_by_own_decoder(self, seed: int, corpus: str, bias: float | None, **key: Any) -> Artifact:
        space, models = self.space, self.models(seed)

        def make(folder: Path) -> None:
            options = {"difftag": asdict(self.settings), "bias": bias}
            decoder = self.decoder([model.ensure() for model in models], options, space.cache.hardware)
            examples = list(Filters.with_domains(corpus, space.corpora.load(corpus)))
            label = f"decoding {corpus}" + ("" if bias is None else f", bias {bias:g}")
            if isinstance(decoder, TagDecoder):
                found = decoder.n_best_of(examples, self.beam, label, rivals=False)
            else:
                found = decoder.n_best(
                    [example.source for example in examples], self.beam, label, rivals=False
                )
            write_content(folder, hypotheses=[[(row[0][0], 0.0)] for row in found])

        return space.cache.artifact(
            "tagged", 1, make, models[:1], True, test=space.corpora.digest(corpus), **key
        )

    def _scored(self, seed: int, corpus: str, bias: float | None, metric: str = "m2") -> Artifact:
        return evaluation.score(self.space, self.decoded(seed, corpus, bias), corpus, metric)

    def _further(self) -> dict[str, Any]:
        """Part of a key, for a grid that can grow."""
        can_grow = self.settings.further_biases and len(self.biases()) > 1
        return {"further_biases": self.settings.further_biases} if can_grow else {}

    def _frequencies(self) -> Artifact:
        """Of each replacement in the training pairs. All systems share them, and so their groups."""
        stage, pairs = Stage(self.profile.difftag_corpora), replace(self.space.pairs, form=Form())

        def make(folder: Path) -> None:
            kept = (
                pair for name in stage.corpora for pair in pairs.trainable(name, pairs.corpora.load(name))
            )
            write_content(folder, counts=[[*key, n] for key, n in measures.count_replacements(kept).items()])

        return Artifact(self.space.cache.root, "replacements", 1, {"data": pairs.key(stage)}, (), make)


def _values(grid: dict[float, Score]) -> dict[float, float]:
    return {bias: score.value for bias, score in grid.items()}


def _seconds(artifact: Artifact) -> dict[Path, float]:
    """Of training it, and each model that it builds on."""
    own = read_content(artifact.folder).get("seconds", 0.0) if (artifact.folder / CONTENT).exists() else 0.0
    return {k: v for need in artifact.needs for k, v in _seconds(need).items()} | {artifact.folder: own}
