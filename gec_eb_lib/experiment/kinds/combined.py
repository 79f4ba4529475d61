"""Several models as one system: an ensemble's decode together, and a vote's decode apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.experiment import evaluation, record
from gec_eb_lib.experiment.builder import Builder
from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.experiment.kinds.base import Partner
from gec_eb_lib.experiment.kinds.swept import Swept
from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoders import Decoder, VotingDecoder


class Ensemble(Swept):
    """Of all the profile's own seeds."""

    def check(self) -> None:
        self.other(self.system.member).check()
        if len(self.profile.seeds) < 2:
            raise GecError(
                f"profile {self.profile.name}: {self.system.name} needs two "
                "or more `seeds` in the profile itself"
            )

    def steps(self, seed: int) -> list[Step]:
        members = [self.other(self.system.member).steps(each) for each in self.profile.seeds]
        own = Step(
            f"{self.system.member}, ensemble",
            members[-1][-1].notebook,  # measuring the last seed measures the ensemble too
            tuple(steps[-1].label for steps in members),
            lambda: self.measurements(seed),
            (self.system.name, seed),
            self.profile.model,
            decoded=self.corpora_decoded(seed) * len(members),
        )
        return [*(step for steps in members for step in steps), own]

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        return [self.other(self.system.member).models(each, test)[0] for each in sorted(self.profile.seeds)]

    def training(self, seed: int, test: str = "") -> list[Artifact]:
        return [self.other(self.system.member).training(each, test)[0] for each in sorted(self.profile.seeds)]

    def submissions(self, seed: int) -> list[str]:
        return list(self.profile.submissions)

    def collect(self, results: Results, seed: int) -> None:
        super().collect(results, seed)
        recorded = dict(zip(sorted(self.profile.seeds), self.training(seed), strict=True))
        is_scored = any(key[1] == self.system.name for key in results.scores)
        if is_scored and all(each.exists() for each in recorded.values()):
            results.runs[self.system.name, seed] = record.ensemble_record(recorded)


class Vote(Swept):
    """Among the base model and its partners."""

    def steps(self, seed: int) -> list[Step]:
        voters = [voter.steps(seed) for voter in self._voters()]
        needs, run = tuple(steps[-1].label for steps in voters), (self.system.name, seed)
        own = Step(run[0], Partner.notebook, needs, lambda: self.measurements(seed), run, self.profile.model)
        return [*(step for steps in voters for step in steps), own]

    def models(self, seed: int, test: str = "") -> list[Artifact]:
        return [voter.models(seed)[0] for voter in self._voters()]

    def training(self, seed: int, test: str = "") -> list[Artifact]:
        return [voter.training(seed)[0] for voter in self._voters()]

    def tests(self, seed: int) -> list[str]:
        return self._voters()[0].tests(seed)

    def decoded(self, seed: int, test: str, corpus: str) -> Artifact:
        return evaluation.voted(self.space, [voter.outputs(seed, corpus) for voter in self._voters()], corpus)

    def submissions(self, seed: int) -> list[str]:
        return list(self.profile.submissions)

    def fingerprints(self) -> dict[str, object]:
        return {name: [models, evaluation.VOTE_VERSION] for name, models in super().fingerprints().items()}

    @staticmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        return VotingDecoder(
            [Swept.decoder([each], options, hardware) for each in folders], options["tokenisation"]
        )

    def _voters(self) -> list[Builder]:
        return list(map(self.other, self.profile.voters[self.system.name]))
