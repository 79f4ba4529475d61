"""What every step of training starts from."""

from dataclasses import dataclass, replace

from gec_eb_lib.experiment.cache import Artifact, Cache
from gec_eb_lib.experiment.data import Corpora, TrainingPairs
from gec_eb_lib.models.model import Model
from gec_eb_lib.profiles import Profile
from gec_eb_lib.systems import base_seed_of


@dataclass(frozen=True)
class Workspace:
    profile: Profile
    pairs: TrainingPairs
    cache: Cache

    @property
    def corpora(self) -> Corpora:
        return self.pairs.corpora

    @property
    def base_seed(self) -> int:
        return self.pairs.seed

    def for_seed(self, seed: int) -> "Workspace":
        """The replicate that a run with this seed belongs to."""
        return replace(self, pairs=replace(self.pairs, seed=base_seed_of(seed, self.profile.share_base)))

    def open(self, trained: Artifact) -> Model:
        return self.pairs.form.open(trained.folder, self.cache.hardware)
