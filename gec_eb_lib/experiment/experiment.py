"""The notebooks' view of a run folder. Whatever is asked for is made if missing, and reused if there."""

import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from gec_eb_lib import __version__
from gec_eb_lib.experiment import analyses, evaluation, fine_tuning
from gec_eb_lib.experiment.base_model import BASE_SEED, base_stages, open_model
from gec_eb_lib.experiment.cache import read_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.files import run_folder
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.parameters import parse_names, parse_seeds
from gec_eb_lib.profiles import BASE, Profile, load_profile
from gec_eb_lib.results import Density, History, Results, TestSet, WinRatio
from gec_eb_lib.scoring import Score
from gec_eb_lib.settings import Stage
from gec_eb_lib.text.examples import Example, tokens

PACKAGES_THAT_MOVE_SCORES = ("torch", "transformers", "fairseq", "errant", "spacy", "en_core_web_sm")


class Experiment:
    def __init__(
        self,
        profile: str | Path | Profile = "demo",
        out: str | Path = "",
        methods: object = "",
        seeds: object = "",
        dev: str = "",
    ) -> None:
        """Empty arguments leave the profile's own choice; `out` then is PROFILE in GEC_EB_RUNS or ./runs."""
        chosen = profile if isinstance(profile, Profile) else load_profile(profile)
        self.profile = replace(
            chosen,
            methods=parse_names(methods) or chosen.methods,
            seeds=parse_seeds(seeds) or chosen.seeds,
            dev=dev or chosen.dev,
        )
        for system in self.profile.methods:
            self.profile.for_system(system)
        self.out = run_folder(out, self.profile.name)
        self.figures = self.out / "figures"
        self._space = Workspace(self.profile, self.out)
        self.hardware = self._space.hardware

    def corpus(self, name: str) -> list[Example]:
        return self._space.corpus(name)

    def examples(self, stage: Stage) -> list[Example]:
        return self._space.examples(stage)

    def train_base(self) -> list[History]:
        """One history for each base stage."""
        return [History(**stage.content()) for stage in base_stages(self._space)[1:]]

    def candidates(self) -> list[list[str]]:
        """By beam rank, for each of `examples(profile.finetune)`."""
        return fine_tuning.candidates(self._space).content()["candidates"]

    def fitted_candidates(self) -> list[list[Ids]]:
        fitted = fine_tuning.fitted_candidates(self._space, self.profile.augmentation.alignment)
        return [[tuple(ids) for ids in row] for row in fitted.content()["fitted"]]

    def fine_tune(self, system: str, seed: int) -> History:
        return History(**fine_tuning.trained_model(self._space, system, seed).content())

    def model_folder(self, system: str = BASE, seed: int = BASE_SEED) -> Path:
        """In the back end's own format."""
        return fine_tuning.trained_model(self._space, system, seed).ensure()

    def model(self, system: str = BASE, seed: int = BASE_SEED) -> Model:
        trained = fine_tuning.trained_model(self._space, system, seed)
        trained.ensure()
        return open_model(self._space, trained)

    def outputs(self, test: str, system: str = BASE, seed: int = BASE_SEED) -> list[str]:
        """In the test set's own tokenisation."""
        decoded = evaluation.outputs(self._space, fine_tuning.trained_model(self._space, system, seed), test)
        decoded.ensure()
        return evaluation.retokenised_outputs(self._space, decoded, test)

    def score(self, test: str, system: str = BASE, seed: int = BASE_SEED) -> Score:
        scored = evaluation.score(self._space, fine_tuning.trained_model(self._space, system, seed), test)
        return Score.load(scored.ensure() / evaluation.SCORE_FILE)

    def density(self) -> dict[str, Density]:
        """Table 5: the fine-tuning sources, then each beam rank, against the targets."""
        examples = self.examples(self.profile.finetune)
        targets = [example.target for example in examples]
        rows: dict[str, Sequence[str]] = {"train": [example.source for example in examples]}
        rows.update({f"bs-{j}": texts for j, texts in enumerate(zip(*self.candidates(), strict=True), 1)})
        return {name: analyses.density(texts, targets) for name, texts in rows.items()}

    def win_ratios(self, seed: int) -> list[WinRatio]:
        """Table 7."""
        noisy = analyses.noisy_inputs(self._space).content()
        masks = analyses.scopes(
            [row[1] for row in noisy["rows"]], [row[2] for row in noisy["rows"]], noisy["pad"]
        )
        models = {
            system: fine_tuning.trained_model(self._space, system, seed) for system in self.profile.methods
        }
        values = {
            s: analyses.gold_log_probs(self._space, model).content()["log_probs"]
            for s, model in models.items()
        }
        return analyses.win_ratios(values, masks, seed)

    def results(self) -> Results:
        """All that has been measured for this profile, methods and seeds; also saved in `out`/results.

        It trains and decodes nothing, and holds nothing that was made under other settings.
        """
        space, profile = self._space, self.profile
        runs = [(BASE, BASE_SEED), *((system, seed) for system in profile.methods for seed in profile.seeds)]
        models = {run: fine_tuning.trained_model(space, *run) for run in runs}
        compared = [
            seed
            for seed in profile.seeds
            if all(
                analyses.gold_log_probs(space, models[system, seed]).exists() for system in profile.methods
            )
        ]
        results = Results(
            profile.name,
            profile.notice,
            self._record(),
            test_sets={test: self._test_set(test) for test in profile.tests},
            scores={
                (test, *run): self.score(test, *run)
                for test in profile.tests
                for run, model in models.items()
                if evaluation.score(space, model, test).exists()
            },
            density=self.density() if fine_tuning.candidates(space).exists() else {},
            win_ratios=[ratio for seed in compared for ratio in self.win_ratios(seed)],
            histories={
                run: History(**read_content(model.folder))
                for run, model in models.items()
                if model.needs and model.exists()  # an initial model has no history
            },
        )
        results.save(self.out / "results")
        return results

    def _test_set(self, name: str) -> TestSet:
        spec, examples = self.profile.spec(name), self.corpus(name)
        lengths = [len(tokens(example.source)) for example in examples]
        return TestSet(spec.label or name, spec.metric, lengths, [analyses.count_edits(e) for e in examples])

    def _record(self) -> dict[str, Any]:
        versions = {"gec-eb": __version__, "python": platform.python_version()}
        for package in PACKAGES_THAT_MOVE_SCORES:
            with suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
        return {
            "settings": asdict(self.profile),
            "data": {name: self._space.digest(name) for name in self.profile.used_corpora},
            "versions": versions,
            "hardware": self.hardware.describe(),
        }
