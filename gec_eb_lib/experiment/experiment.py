"""The notebooks' view of a run folder. Whatever is asked for is made if missing, and reused if there."""

import re
from dataclasses import replace
from pathlib import Path

from gec_eb_lib import runs
from gec_eb_lib.analysis.win_ratios import GoldTokens, WinRatio, win_ratios
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import analyses, evaluation, fine_tuning
from gec_eb_lib.experiment.base_model import BASE_SEED, base_stages, open_model
from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.experiment.collecting import collect
from gec_eb_lib.experiment.exposure import exposure
from gec_eb_lib.experiment.record import training_record
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.merging import merge_results
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.profiles import Profile, load_profile
from gec_eb_lib.profiles.checks import require_stages
from gec_eb_lib.profiles.profile import BASE
from gec_eb_lib.profiles.recipe import default_recipe
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import Density, History
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.files import run_folder
from gec_eb_lib.runtime.parameters import parse_names, parse_seeds
from gec_eb_lib.scoring import Score
from gec_eb_lib.settings import Stage
from gec_eb_lib.suffixes import ENSEMBLE
from gec_eb_lib.text.examples import Example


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
        own = profile if isinstance(profile, Profile) else load_profile(profile)
        own = replace(own, dev=dev, devs={}) if dev else own
        self.profile = replace(
            own, methods=parse_names(methods) or own.methods, seeds=parse_seeds(seeds) or own.seeds
        )
        for system in self.profile.methods:
            self.profile.for_system(system)
        require_stages(own, fine_tunes=bool(self.profile.methods or not own.recipe))
        self.out = run_folder(out, self.profile.name)
        self.figures = self.out / "figures"
        self._space = Workspace(own, self.out)  # the first seed and the ensembles go by its own seeds
        self.hardware = self._space.hardware

    def corpus(self, name: str) -> list[Example]:
        return self._space.corpus(name)

    def examples(self, stage: Stage) -> list[Example]:
        return self._space.examples(stage)

    def train_base(self) -> list[History]:
        """One history for each base stage."""
        self._models(BASE, BASE_SEED)
        return [History(**stage.content()) for stage in base_stages(self._space)[1:]]

    def candidates(self) -> list[list[str]]:
        """By beam rank, for each of `examples(profile.finetune)`."""
        return fine_tuning.candidates(self._space).content()["candidates"]

    def fitted_candidates(self) -> list[list[Ids]]:
        fitted = fine_tuning.fitted_candidates(self._space, self.profile.augmentation.alignment)
        return [[tuple(ids) for ids in row] for row in fitted.content()["fitted"]]

    def fine_tune(self, system: str, seed: int) -> History:
        return History(**self._single(system, seed).content())

    def model_folder(self, system: str = BASE, seed: int = BASE_SEED, test: str = "") -> Path:
        """In the back end's own format. `test` matters where it has a dev set of its own."""
        return self._single(system, seed, test).ensure()

    def model(self, system: str = BASE, seed: int = BASE_SEED, test: str = "") -> Model:
        trained = self._single(system, seed, test)
        trained.ensure()
        return open_model(self._space, trained)

    def outputs(self, test: str, system: str = BASE, seed: int = BASE_SEED) -> list[str]:
        """In the test set's own tokenisation. Here and below, a system may be "NAME-ensemble" or "vote"."""
        decoded = evaluation.outputs(self._space, self._models(system, seed, test), test)
        return evaluation.corrected(self._space, decoded, test)

    def score(self, test: str, system: str = BASE, seed: int = BASE_SEED) -> Score:
        return evaluation.score_of(evaluation.score(self._space, self._models(system, seed, test), test))

    def submission(self, test: str, system: str = BASE, seed: int = BASE_SEED) -> Path:
        """Writes the file to upload for a blind test set, into `out`/submissions."""
        has_no_seed = system in runs.base_systems(self.profile) or system.endswith(ENSEMBLE)
        run = system if has_no_seed else f"{system}-seed{seed}"
        path = self.out / "submissions" / re.sub(r"[^\w.-]+", "-", f"{test}-{run}.zip")
        corrected = self.outputs(test, system, seed)
        if processes.is_first():
            evaluation.write_submission(path, corrected)
        return path

    def measure(self, system: str = BASE, seed: int = BASE_SEED) -> dict[tuple[str, str], Score]:
        """Makes all that the results hold of one run, and its submissions; scores by test set and system.

        The last of a system's seeds to be trained in this run folder is followed by their ensemble.
        """
        return self._measure(system, seed, analysed=True)

    def measure_recipe(self) -> None:
        """Makes all that `best_recipe` needs. Without a [[recipe]], that is of the first method."""
        for step in self.profile.recipe or default_recipe(self._space.profile.methods):
            system = step.system.removesuffix(ENSEMBLE)
            for seed in [BASE_SEED] if system in runs.base_systems(self.profile) else self.profile.seeds:
                self._measure(system, seed, analysed=False)

    def density(self) -> dict[str, Density]:
        """Table 5."""
        fine_tuning.candidates(self._space).ensure()
        return analyses.densities(self._space)

    def win_ratios(self, seed: int) -> list[WinRatio]:
        """Table 7."""
        return win_ratios({(name, seed): self._gold_tokens(name, seed) for name in self.profile.methods})

    def results(self) -> Results:
        """Adds what has been measured for these methods and seeds to `out`/results, and returns all there.

        It trains and decodes nothing. Results of other settings move to `out`/earlier-results.
        """
        measured = collect(self._space, self.profile.methods, self.profile.seeds)
        return merge_results(measured, self.out / "results", set_aside=self.out / "earlier-results")

    def _measure(self, system: str, seed: int, analysed: bool) -> dict[tuple[str, str], Score]:
        """The analyses are the exposure gap and Table 7."""
        space, own = self._space, self._space.profile
        analysed = analysed and runs.is_single(own, system)
        scores = {}
        for test in runs.scored_on(own, system, seed):
            scores[test, system], models = self.score(test, system, seed), self._models(system, seed, test)
            for corpus in filter(None, (test, own.dev_for(test))):
                evaluation.sweep(space, models, corpus).ensure()
            if analysed and test in own.tests:
                exposure(space, models[0], test).ensure()
        if analysed and system not in runs.base_systems(own):
            self._gold_tokens(system, seed)
        for test in runs.submitted_to(own, system, seed):
            self.submission(test, system, seed)
        if runs.has_ensemble(own, system):
            members = evaluation.models_for(space, system + ENSEMBLE, 0)
            if processes.from_all(processes.is_first() and all(model.exists() for model in members))[0]:
                scores |= self._measure(system + ENSEMBLE, 0, analysed=False)
        return scores

    def _models(self, system: str, seed: int, test: str = "") -> list[Artifact]:
        models = evaluation.models_for(self._space, system, seed, test)
        for trained in models:
            training_record(self._space, trained).ensure()
        return models

    def _single(self, system: str, seed: int, test: str = "") -> Artifact:
        if not runs.is_single(self.profile, system):
            raise GecError(f"{system} is several models; ask for one system and one of its seeds")
        return self._models(system, seed, test)[0]

    def _gold_tokens(self, system: str, seed: int) -> GoldTokens:
        return GoldTokens(**analyses.gold_log_probs(self._space, self._single(system, seed)).content())
