"""A profile says which model is trained on which data, and how. It is a TOML file; see docs/profiles.md."""

from dataclasses import dataclass, field

from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue
from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.profiles.partners import Partner
from gec_eb_lib.profiles.recipe import RecipeStep
from gec_eb_lib.profiles.variants import System, resolve_system
from gec_eb_lib.settings import (
    Augmentation,
    Baselines,
    DiffTag,
    ModelSettings,
    Precision,
    Reweighting,
    Stage,
    bounded,
)
from gec_eb_lib.text.encoding import ENGLISH

ADD_FAIRSEQ = "install micromamba and use `./run` in a clone, since only conda-forge has a working build"
BASE = "base"  # the system that every method starts from: the model after the last base stage


@dataclass(frozen=True)
class Profile:
    name: str = ""
    notice: str = ""  # the caveat that every table and figure repeats
    language: str = ENGLISH  # of the text; any other code turns off all that knows English
    methods: tuple[str, ...] = ("ce", "da", "dm")
    seeds: tuple[int, ...] = (1,)
    precision: Precision = "auto"
    beam: int = bounded(5, 1)  # for the test sets
    model: ModelSettings = ModelSettings()
    base: tuple[Stage, ...] = ()  # the paper's stages 1 and 2, in order
    finetune: Stage = Stage()  # its stage 3, where the methods differ
    augmentation: Augmentation = Augmentation()
    reweighting: Reweighting = Reweighting()
    baselines: Baselines = Baselines()
    systems: tuple[System, ...] = ()  # the profile's own, beside the built-in methods
    dev: str = ""
    devs: dict[str, str] = field(default_factory=dict, hash=False)  # test set -> a dev set of its own
    tests: tuple[str, ...] = ()
    extra_tests: tuple[str, ...] = ()  # scored for the first seed alone
    submissions: tuple[str, ...] = ()  # blind test sets: corrected, but not scored
    ensembles: tuple[str, ...] = ()  # systems whose seeds also decode together
    corpora: tuple[CorpusSpec, ...] = ()  # the profile's own, beside the built-in catalogue
    difftag: DiffTag = DiffTag()  # the second paper's systems
    partners: tuple[Partner, ...] = ()  # other models, which vote with the base model
    recipe: tuple[RecipeStep, ...] = ()  # the rows of `best_recipe`

    def spec(self, name: str) -> CorpusSpec:
        specs = catalogue() | {spec.name: spec for spec in self.corpora}
        if name not in specs:
            raise GecError(f"profile {self.name}: " + unknown("corpus", name, specs))
        return specs[name]

    @property
    def training_corpora(self) -> list[str]:
        stages = (*self.base, self.finetune, *self.difftag.stages)
        return list(dict.fromkeys([*(n for stage in stages for n in stage.corpora), *self.difftag.corpora]))

    @property
    def dev_corpora(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.dev, *self.devs.values()])))

    @property
    def used_corpora(self) -> list[str]:
        held_out = [*self.dev_corpora, *self.tests, *self.extra_tests, *self.submissions]
        return list(dict.fromkeys([*self.training_corpora, *held_out]))

    def dev_for(self, test: str) -> str:
        """The dev set of the models that are scored on this test set."""
        return self.devs.get(test, self.dev)

    def for_system(self, system: str) -> tuple[str, "Profile"]:
        """The method behind a system's name, and the settings that it runs with."""
        return resolve_system(self, system)
