"""The notebooks' view of a run folder. Whatever is asked for is made if missing, and reused if there."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gec_eb_lib.analysis.win_ratios import GoldTokens, WinRatio, win_ratios
from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import analyses, evaluation, fine_tuning
from gec_eb_lib.experiment.base_model import base_stages
from gec_eb_lib.experiment.builder import Builder, build
from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.experiment.plan import open_workspace, plan
from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.experiment.variation import Variation
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.profiles import Profile, load_profile
from gec_eb_lib.profiles.checks import check_profile
from gec_eb_lib.profiles.overrides import parse_settings
from gec_eb_lib.profiles.recipe import default_recipe
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import Run
from gec_eb_lib.results.records import Density, History
from gec_eb_lib.results.results import saved_results
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.files import run_folder
from gec_eb_lib.runtime.hardware import choose_hardware
from gec_eb_lib.runtime.parameters import parse_names, parse_seeds
from gec_eb_lib.scoring import Score
from gec_eb_lib.settings import Stage
from gec_eb_lib.systems import BASE, CAO, ENSEMBLE, SHARED_SEED
from gec_eb_lib.text.examples import Example


class Experiment:
    """Wherever a seed is left out, it is the first of the experiment's."""

    def __init__(
        self,
        profile: str | Path | Profile = "demo",
        out: str | Path = "",
        methods: object = "",
        seeds: object = "",
        dev: str = "",
        settings: object = "",
    ) -> None:
        """Empty arguments leave the profile's own choice; `out` then is PROFILE in GEC_EB_RUNS or ./runs."""
        overrides = parse_settings(settings)
        if overrides and isinstance(profile, Profile):
            raise GecError(
                "`settings` change a profile that is given by name or file; give the keys to `make_profile`"
            )
        if overrides and dev:
            raise GecError(f'beside other settings, give the dev set among them, as in settings="dev={dev}"')
        own = profile if isinstance(profile, Profile) else load_profile(profile, overrides)
        own = replace(own, dev=dev, devs={}) if dev else own
        self.profile = replace(
            own, methods=parse_names(methods) or own.methods, seeds=parse_seeds(seeds) or own.seeds
        )
        self._chosen = parse_names(methods), parse_seeds(seeds)
        self.out = run_folder(out, own.name)
        processes.join()
        self.hardware = choose_hardware(own.precision)
        # The profile's own seeds make its ensembles.
        self.space = open_workspace(own, self.out, self.hardware)
        self.replicate = self.space.for_seed(self.profile.seeds[0] if self.profile.seeds else SHARED_SEED)
        self._listed: list[Run] = []
        for system in self.profile.methods:
            self.builder(system).check()
        check_profile(own)
        self.variation = Variation("" if isinstance(profile, Profile) else profile, overrides, self.space)
        self.folder = self.variation.folder  # `out`, or a folder in it for these settings
        self.figures = self.folder / "figures"

    def corpus(self, name: str) -> list[Example]:
        return self.space.corpora.load(name)

    def examples(self, stage: Stage) -> list[Example]:
        return self.replicate.pairs.examples(stage)

    def train_base(self) -> list[History]:
        """One history for each base stage."""
        self.trained(BASE)
        return [History(**stage.content()) for stage in base_stages(self.replicate)[1:]]

    def candidates(self) -> list[list[str]]:
        """By beam rank, for each of `examples(profile.finetune)`."""
        return fine_tuning.candidates(self.replicate).content()["candidates"]

    def fitted_candidates(self) -> list[list[Ids]]:
        fitted = fine_tuning.fitted_candidates(self.replicate, self.profile.augmentation.alignment)
        return [[tuple(ids) for ids in row] for row in fitted.content()["fitted"]]

    def fine_tune(self, system: str, seed: int | None = None) -> History:
        return History(**self._single(system, seed).content())

    def model_folder(self, system: str = BASE, seed: int | None = None, test: str = "") -> Path:
        """In the back end's own format. `test` matters where it has a dev set of its own."""
        return self._single(system, seed, test).folder

    def model(self, system: str = BASE, seed: int | None = None, test: str = "") -> Model:
        return self.builder(system).space.open(self._single(system, seed, test))

    def outputs(self, test: str, system: str = BASE, seed: int | None = None) -> list[str]:
        """In the test set's own tokenisation."""
        builder, seed = self.trained(system, seed, test)
        return evaluation.corrected(self.space, builder.outputs(seed, test), test)

    def score(self, test: str, system: str = BASE, seed: int | None = None) -> Score:
        builder, seed = self.trained(system, seed, test)
        return evaluation.score_of(builder.score(seed, test))

    def submission(self, test: str, system: str = BASE, seed: int | None = None) -> Path:
        """Writes the file to upload for a blind test set, into `out`/submissions."""
        builder, seed = self.trained(system, seed, test)
        run = f"{system}-seed{seed}" if builder.system.has_seeds else system
        path = self.folder / "submissions" / re.sub(r"[^\w.-]+", "-", f"{test}-{run}.zip")
        corrected = self.outputs(test, system, seed)
        if processes.is_first():
            evaluation.write_submission(path, corrected)
        return path

    def measure(self, system: str = BASE, seed: int | None = None) -> dict[tuple[str, str], Score]:
        """Makes all that the results hold of one run, and its submissions; scores by test set and system.

        The last of a system's seeds to be trained in this run folder is followed by their ensemble.
        """
        builder, seed = self.trained(system, seed)
        scores = self.run(builder.steps(seed))
        if self.space.profile.has_ensemble(system):
            members = self.builder(system + ENSEMBLE).models(SHARED_SEED)
            if processes.from_all(processes.is_first() and all(model.exists() for model in members))[0]:
                scores |= self.run(self.builder(system + ENSEMBLE).steps(SHARED_SEED)[-1:])
        return {key: score for key, score in scores.items() if key[1] in (system, system + ENSEMBLE)}

    def measure_controls(self, system: str = BASE, seed: int | None = None) -> None:
        """`measure`, with the controls even where the profile leaves them out."""
        self.measure(system, seed)
        builder, seed = self.trained(system, seed)
        for artifact in builder.controls(seed):
            artifact.ensure()

    def measure_recipe(self) -> None:
        """Makes all that `best_recipe` needs. Without a [[recipe]], that is of the first method."""
        for step in self.profile.recipe or default_recipe(self.space.profile.methods):
            for seed in self.profile.seeds:
                self.measure_controls(self.builder(step.system).system.member or step.system, seed)

    def density(self) -> dict[str, Density]:
        """Table 5."""
        fine_tuning.candidates(self.replicate).ensure()
        return analyses.densities(self.replicate)

    def win_ratios(self, seed: int) -> list[WinRatio]:
        """Table 7."""
        read = {
            name: analyses.gold_log_probs(self.space.for_seed(seed), self._single(name, seed))
            for name in self.profile.methods
        }
        return win_ratios({(name, seed): GoldTokens(**each.content()) for name, each in read.items()})

    def results(self) -> Results:
        """Adds what has been measured for these methods and seeds to `out`/results, and returns all there.

        It trains nothing. What an edit of the profile has outdated moves to `out`/earlier-results.
        """
        own, chosen = self.space.profile, self.profile.methods
        runs = [self._run(name, seed) for name in chosen for seed in self.profile.seeds]
        if not chosen or any(own.system(name).paper == CAO for name in chosen):
            shared = [BASE, *(name for name, system in own.defined.items() if not system.has_seeds)]
            ensembles = [name + ENSEMBLE for name in chosen if own.has_ensemble(name)]
            bases = [self._run(BASE, seed) for seed in self.profile.seeds]
            runs = [
                *((name, SHARED_SEED) for name in shared),
                *bases,
                *runs,
                *((name, SHARED_SEED) for name in ensembles),
            ]
        runs = list(dict.fromkeys([*runs, *self._listed]))
        self.variation.update_index(runs)  # first, as a folder of format 1 knows its models by its results
        return self.variation.save_results(runs)

    def chosen_results(self, show: str = "chosen", every_setting: bool = False) -> Results:
        """`results()`, of the methods and seeds that were asked for by name, unless `show` is "all".

        They are those under this experiment's own settings, unless `every_setting` is asked for.
        """
        results = self.results()
        if self.variation.varied and not every_setting:
            results = saved_results(self.folder)
        return results if show == "all" else results.only(*self._chosen)

    def plan(self, recipe: bool = False) -> list[Step]:
        return plan(self.space, self.profile.methods, self.profile.seeds, recipe)

    def run(self, steps: Iterable[Step]) -> dict[tuple[str, str], Score]:
        """Makes them, in this order. Returns the scores that they end with, by test set and system."""
        scores: dict[tuple[str, str], Score] = {}
        for step in steps:
            if step.run:
                builder, seed = self.trained(*step.run)
            for artifact in step.artifacts():
                artifact.ensure()
            if step.run:
                scores |= {(test, step.run[0]): self.score(test, *step.run) for test in builder.tests(seed)}
                for test in builder.submissions(seed):
                    self.submission(test, *step.run)
        return scores

    def builder(self, system: str) -> Builder:
        return build(self.space.profile.system(system), self.space)

    def trained(self, system: str, seed: int | None = None, test: str = "") -> tuple[Builder, int]:
        """Trains it if need be, and lists it in the run folder's index. Returns its builder and its seed."""
        builder, run = self.builder(system), self._run(system, seed)
        builder.check()
        for artifact in builder.training(run[1], test):
            artifact.ensure()
        if run not in self._listed:
            self._listed.append(run)
            if processes.is_first():
                self.variation.update_index([run, *[self._run(BASE, run[1])] * (builder.system.paper == CAO)])
        return builder, run[1]

    def _run(self, system: str, seed: int | None) -> Run:
        own, seed = self.space.profile.system(system), self.profile.seeds[0] if seed is None else seed
        if own.has_seeds:
            return system, seed
        return system, self.space.for_seed(seed).base_seed if own.has_base else SHARED_SEED

    def _single(self, system: str, seed: int | None, test: str = "") -> Artifact:
        if self.builder(system).models(self._run(system, seed)[1], test)[1:]:
            raise GecError(f"{system} is several models; ask for one system and one of its seeds")
        builder, seed = self.trained(system, seed, test)
        (model,) = builder.models(seed, test)
        model.ensure()  # which notices damage
        return model
