"""A checked profile, and what follows from it."""

import importlib.util
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue
from gec_eb_lib.errors import GecError, GecWarning, unknown
from gec_eb_lib.methods import METHODS
from gec_eb_lib.profiles.partners import Partner, Votes, all_votes
from gec_eb_lib.profiles.recipe import RecipeStep
from gec_eb_lib.profiles.variants import Overrides, method_entry, released_options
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
from gec_eb_lib.systems import RELEASED, System, system_named
from gec_eb_lib.text.alignment import require_spacy_model
from gec_eb_lib.text.encoding import ENGLISH

ADD_FAIRSEQ = "install micromamba and use `./run` in a clone, since only conda-forge has a working build"


@dataclass(frozen=True)
class Profile:
    name: str = ""
    notice: str = ""  # the caveat that every table and figure repeats
    language: str = ENGLISH  # of the text; any other code turns off all that knows English
    methods: tuple[str, ...] = ("ce", "da", "dm")
    seeds: tuple[int, ...] = (1,)
    share_base: bool = False  # else each seed has its own base model, candidates and subsets of the data
    controls: bool = True  # whether each run is also scored on the dev set, and its exposure gap counted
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
    votes: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # name -> its voters
    recipe: tuple[RecipeStep, ...] = ()  # the rows of `best_recipe`

    def spec(self, name: str) -> CorpusSpec:
        specs = catalogue() | {spec.name: spec for spec in self.corpora}
        if name not in specs:
            raise GecError(f"profile {self.name}: " + unknown("corpus", name, specs))
        return specs[name]

    @property
    def stages(self) -> tuple[Stage, ...]:
        """All that it states, of any model."""
        of_partners = (stage for partner in self.partners for stage in partner.base)
        return (*self.base, self.finetune, *self.difftag.stages, *of_partners)

    @property
    def training_corpora(self) -> list[str]:
        names = (name for stage in self.stages for name in stage.corpora)
        return list(dict.fromkeys([*names, *self.difftag.corpora]))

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

    @property
    def difftag_corpora(self) -> tuple[str, ...]:
        """What the LSTMs and SMT learn from."""
        stages = (stage for stage in (*self.base, self.finetune) if not stage.stream)
        return self.difftag.corpora or tuple(
            dict.fromkeys(name for stage in stages for name in stage.corpora)
        )

    @property
    def voters(self) -> Votes:
        return all_votes([partner.name for partner in self.partners if partner.trained], self.votes)

    @property
    def defined(self) -> dict[str, System]:
        """The systems whose names mean something under this profile alone."""
        partners = [System(partner.name, "partner") for partner in self.partners]
        votes = [System(name, "vote") for name in self.voters]
        return {each.name: each for each in (*self.systems, *partners, *votes)}

    def system(self, name: str, must_exist: bool = True) -> System:
        system = system_named(name, self.defined)
        if must_exist and system.settings:
            raise GecError(
                f"{name} is the row of a run with --set; to make it, name the method and set those keys"
            )
        if must_exist and system.member:
            self.for_system(system.member)
        elif (
            must_exist
            and system.kind == "method"
            and name.removesuffix(RELEASED) not in (*METHODS, *self.defined)
        ):
            others = [method + ending for method in METHODS for ending in (RELEASED, "+plain", "+tags")]
            raise GecError(
                unknown(
                    "method", name, [*METHODS, *self.defined, *others, "smt", "word", "word+bi", "char+bi"]
                )
            )
        return system

    def has_ensemble(self, system: str) -> bool:
        return system in self.ensembles and len(self.seeds) > 1

    def for_system(self, name: str) -> tuple[str, "Profile"]:
        """The method behind a system's name, and the settings that it runs with."""
        if (system := self.system(name)).kind != "method":
            raise GecError(unknown("method", name, [*METHODS, *(own.name for own in self.systems)]))
        entry, profile = method_entry(system), self._overridden(system.overrides)
        profile = profile._overridden(released_options()) if system.is_released else profile
        if entry.needs_dev and not (self.dev or all(map(self.dev_for, self.tests or [""]))):
            raise GecError(f"profile {self.name}: {name} needs a dev set; name one with `dev`")
        if entry.needs_weights and profile.augmentation.random_noise:
            raise GecError(f"{name} weighs the model's own candidates, so it cannot have `random_noise`")
        if (
            "alignment" in system.overrides.get("augmentation", {})
            and profile.augmentation.alignment == "errant"
        ):
            require_spacy_model()
        return system.method, profile

    def _overridden(self, overrides: Overrides) -> "Profile":
        return replace(
            self, **{part: replace(getattr(self, part), **keys) for part, keys in overrides.items()}
        )


def available(names: Sequence[str]) -> tuple[str, ...]:
    """Leaves out, with a warning, the systems that this environment cannot train."""
    kept = tuple(
        name for name in names if system_named(name).kind != "lstm" or importlib.util.find_spec("fairseq")
    )
    if len(kept) < len(names):
        warnings.warn(
            f"the LSTMs are left out, since they need fairseq. To add it: {ADD_FAIRSEQ}", GecWarning, 2
        )
    return kept
