"""What every step of training starts from."""

from dataclasses import dataclass

from gec_eb_lib.experiment.cache import Artifact, Cache
from gec_eb_lib.experiment.data import Corpora, TrainingPairs
from gec_eb_lib.models.model import Model
from gec_eb_lib.profiles import Profile


@dataclass(frozen=True)
class Workspace:
    profile: Profile
    pairs: TrainingPairs
    cache: Cache

    @property
    def corpora(self) -> Corpora:
        return self.pairs.corpora

    def open(self, trained: Artifact) -> Model:
        return self.pairs.form.open(trained.folder, self.cache.hardware)
