"""A method: the base model, fine-tuned with one seed."""

from dataclasses import replace

from gec_eb_lib.analysis.win_ratios import GoldTokens
from gec_eb_lib.experiment import analyses, record
from gec_eb_lib.experiment.cache import Artifact, read_content
from gec_eb_lib.experiment.exposure import collect_exposure, exposure
from gec_eb_lib.experiment.fine_tuning import candidates, trained_model
from gec_eb_lib.experiment.kinds.swept import Swept
from gec_eb_lib.experiment.steps import Notebook, Step
from gec_eb_lib.profiles.checks import require_stages
from gec_eb_lib.profiles.variants import method_entry
from gec_eb_lib.results import Results
from gec_eb_lib.systems import BASE


class FineTuned(Swept):
    def check(self) -> None:
        require_stages(self.profile)
        self.profile.for_system(self.system.name)

    def steps(self, seed: int) -> list[Step]:
        name, profile, entry = self.system.name, self.profile, method_entry(self.system)
        space = self.space.for_seed(seed)
        *base, tested = self.other(BASE).steps(space.base_seed)
        beam = Step(
            f"seed {seed}: " * bool(space.base_seed) + "candidates",
            Notebook("03_augmentation"),
            (base[-1].label,),
            lambda: [candidates(space)],
            model=profile.model,
            decoded=(profile.finetune,),
        )
        # A method that learns from a dev set is trained once for each.
        corrected = [
            *self.tests(seed),
            *(profile.submissions if profile.has_ensemble(name) else self.submissions(seed)),
        ]
        n_trainings = len(set(map(profile.dev_for, corrected))) if entry.needs_dev else 1
        makes_weights = entry.needs_weights and (self._is_first(seed) or not profile.share_base)
        own = Step(
            f"{name}, seed {seed}",
            Notebook("04_fine_tuning", f"-{name}-seed{seed}", {"method": name, "seed": seed}),
            (beam.label, tested.label),
            lambda: self.measurements(seed),
            (name, seed),
            profile.model,
            training=((profile.for_system(name)[1].finetune, entry.cost),) * n_trainings,
            decoded=self.corpora_decoded(seed),
            n_models=n_trainings + 2 * makes_weights,  # RE-DP's weights take two
        )
        # The notebooks that explain base training and candidates do so for the first replicate alone.
        return [
            replace(s, notebook=own.notebook) if space.base_seed else s for s in (*base, tested, beam, own)
        ]

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        dev = self.profile.dev_for(test or self.profile.tests[0])
        return [trained_model(self.space, self.system.name, seed, dev)]

    def tests(self, seed: int) -> list[str]:
        return list(dict.fromkeys([*self.profile.tests, *self.profile.extra_tests * self._is_first(seed)]))

    def submissions(self, seed: int) -> list[str]:
        return list(self.profile.submissions * self._is_first(seed))

    def gold_tokens(self, seed: int) -> Artifact:
        return analyses.gold_log_probs(self.space.for_seed(seed), self.models(seed)[0])

    def measurements(self, seed: int) -> list[Artifact]:
        return [*super().measurements(seed), self.gold_tokens(seed)]

    def controls(self, seed: int) -> list[Artifact]:
        exposures = [exposure(self.space, self.models(seed, test)[0], test) for test in self.profile.tests]
        return super().controls(seed) + exposures

    def collect(self, results: Results, seed: int) -> None:
        super().collect(results, seed)
        run = (self.system.name, seed)
        record.collect_training(results, run, self.space.for_seed(seed), self.models(seed)[0])
        collect_exposure(results, run, self.space, lambda test: self.models(seed, test)[0])
        if (gold := self.gold_tokens(seed)).exists():
            results.gold_tokens[run] = GoldTokens(**read_content(gold.folder))

    def _is_first(self, seed: int) -> bool:
        """Among the profile's own seeds, so that a run is the same in however many commands it is made."""
        return seed in self.profile.seeds[:1]
