"""A profile says which model is trained on which data, and how. It is a TOML file; see docs/profiles.md."""

import importlib.util
import json
import warnings
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from gec_eb_lib import own_data
from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue, require_corpora, share_sentences
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.corpora.overlap import seen_in
from gec_eb_lib.errors import GecError, GecWarning, naming
from gec_eb_lib.methods import METHODS
from gec_eb_lib.parameters import unknown
from gec_eb_lib.partners import VOTE, Partner, check_partners, partner_systems
from gec_eb_lib.profile_files import language_code, locate, parse, section, with_parents
from gec_eb_lib.recipe import RecipeStep, check_recipe
from gec_eb_lib.scoring.gold import prepared_gold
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
from gec_eb_lib.suffixes import ENSEMBLE
from gec_eb_lib.systems import System, read_systems, resolve_system
from gec_eb_lib.text.alignment import SPACY_MODEL, has_spacy_model, require_spacy_model
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.validation import build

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


def load_profile(name_or_path: str | Path) -> Profile:
    """A built-in profile by name, or a TOML file."""
    path = locate(str(name_or_path), Path())
    return _build(with_parents(parse(path), path, []), path)


def make_profile(name: str = "mine", **keys: Any) -> Profile:
    """From the keys that a profile's file would hold. Paths are relative to the current folder."""
    table = json.loads(json.dumps({"name": name, **keys}, default=str))  # a copy, in TOML's own types
    path = Path(f"profile {name}".replace("/", " "))  # only for messages
    return _build(with_parents(table, path, []), path)


def check_profile(profile: Profile) -> None:
    """Stops at once for whatever would stop the run hours later."""
    if not profile.tests:
        raise GecError(f"profile {profile.name}: it names no test set in `tests`")
    if profile.methods or profile.recipe or not profile.difftag.systems:
        require_stages(profile, fine_tunes=bool(profile.methods or not profile.recipe))
    for stage in (*profile.base, profile.finetune, *profile.difftag.stages):
        if stage.stream and (stage is profile.finetune or not stage.max_updates):
            raise GecError(f"profile {profile.name}: only a base stage with `max_updates` can be streamed")
    scored = [*profile.tests, *profile.extra_tests]
    reported = [*scored, *profile.submissions]
    if strangers := [test for test in profile.devs if test not in reported]:
        raise GecError(f"profile {profile.name}: " + unknown("test set in [devs]:", strangers[0], reported))
    for system in profile.ensembles:
        profile.for_system(system)
    require_corpora(map(profile.spec, profile.used_corpora))
    # The paper tunes on BEA dev for BEA test, so a test set's own dev set may be another's test set.
    learnt = [*product(profile.training_corpora, reported), *((profile.dev_for(t), t) for t in reported)]
    for name, test in learnt:
        if name and share_sentences(profile.spec(name), profile.spec(test)):
            learnt_from, scored_on = (profile.spec(each).label or each for each in (name, test))
            raise GecError(
                f"profile {profile.name}: models learn from {name} ({learnt_from}), so {test} ({scored_on}) "
                "cannot be reported: they have the same contents"
            )
    _check_own_held_out_sets(profile, scored)
    if profile.augmentation.alignment == "errant" or any(profile.spec(t).metric == "errant" for t in scored):
        if profile.language != ENGLISH:
            raise GecError(
                f"profile {profile.name}: ERRANT knows English alone; "
                'use the alignment "plain", and the metric "m2" or "gleu"'
            )
        require_spacy_model()
    backends = [each.backend for each in (profile.model, *(partner.model for partner in profile.partners))]
    if "fairseq" in backends and not importlib.util.find_spec("fairseq"):
        raise GecError(f"profile {profile.name} needs fairseq. To add it: {ADD_FAIRSEQ}")


def _check_own_held_out_sets(profile: Profile, tests: list[str]) -> None:
    """Where a user's files are involved: each can be scored, and no dev set is its test set again."""
    load = cache(lambda name: load_corpus(profile.spec(name)))
    for name in (*tests, *profile.dev_corpora):
        if not profile.spec(name).origin:
            prepared_gold(load(name), profile.spec(name).tokenisation)
    for test in tests:
        if (dev := profile.dev_for(test)) and not (profile.spec(test).origin and profile.spec(dev).origin):
            n_of_test, n_of_dev = (
                len(seen_in(load(one), load(other), short_too=True))
                for one, other in ((test, dev), (dev, test))
            )
            if 2 * n_of_test > len(load(test)) or n_of_dev == len(load(dev)):
                test_label, dev_label = (profile.spec(name).label or name for name in (test, dev))
                raise GecError(
                    f"profile {profile.name}: the dev set ({dev_label}) holds {n_of_test:,} of the "
                    f"{len(load(test)):,} sentences of the test set ({test_label}). Models learn from it, so "
                    "that test set cannot be reported; give the dev set sentences of its own"
                )


def require_stages(profile: Profile, fine_tunes: bool = True) -> None:
    """Every system needs them, but the LSTMs and SMT of the second paper. A recipe may end at its base."""
    if not all(stage.corpora for stage in profile.base):
        raise GecError(f"profile {profile.name}: a training stage names no `corpora` in [[base]]")
    if fine_tunes and not profile.finetune.corpora:
        raise GecError(f"profile {profile.name}: a training stage names no `corpora` in [finetune]")


def _build(table: dict[str, Any], path: Path) -> Profile:
    with naming(path):
        table["language"] = language_code(table.get("language", ENGLISH))
        style = "spacy" if table["language"] == ENGLISH else "plain"
        if style == "plain" and section(table, "augmentation").get("alignment", "auto") == "auto":
            section(table, "augmentation")["alignment"] = "plain"
        if "data" in table:
            origin = own_data.expand_data(table, style)
            if isinstance(notice := table.get("notice", ""), str):
                table["notice"] = f"{notice} {origin}".strip()
        corpora = table.get("corpora", {}).items()
        named = [
            {"name": name, "tokenisation": style, "language": table["language"], **entry}
            for name, entry in corpora
        ]
        systems = table.pop("systems", {})
        profile = build(Profile, {**table, "name": table.get("name", path.stem), "corpora": named})
        check_recipe(
            profile.recipe, _measured(profile), all(map(profile.dev_for, profile.tests)), profile.beam
        )
        profile = replace(profile, systems=read_systems(systems, path.parent))
        own = [system.name for system in profile.systems]
        check_partners(profile.partners, [BASE, *METHODS, *own])
        if profile.partners and VOTE in own:
            raise GecError(f"[systems.{VOTE}]: [[partners]] takes that name; choose another")
        return _resolve_auto(profile)


def _measured(profile: Profile) -> list[str]:
    """The systems that `gec-eb reproduce` scores by default."""
    ensembles = [name for name in profile.methods if name in profile.ensembles and len(profile.seeds) > 1]
    return [BASE, *partner_systems(profile), *profile.methods, *(name + ENSEMBLE for name in ensembles)]


def _with_backend(model: ModelSettings) -> ModelSettings:
    if model.backend != "auto":
        return model
    if importlib.util.find_spec("fairseq"):
        return replace(model, backend="fairseq")
    message = f"fairseq is not installed, so the model is a transformers one. To add it: {ADD_FAIRSEQ}"
    warnings.warn(message, GecWarning, stacklevel=4)
    return replace(model, backend="transformers")


def _resolve_auto(profile: Profile) -> Profile:
    partners = tuple(replace(each, model=_with_backend(each.model)) for each in profile.partners)
    profile = replace(profile, model=_with_backend(profile.model), partners=partners)
    if profile.augmentation.alignment == "auto":
        if not has_spacy_model():
            warnings.warn(
                "candidates are aligned by plain edit distance, since ERRANT's spaCy model is not installed. "
                f"To add it: python -m spacy download {SPACY_MODEL}",
                GecWarning,
                stacklevel=3,
            )
        options = replace(profile.augmentation, alignment="errant" if has_spacy_model() else "plain")
        profile = replace(profile, augmentation=options)
    return profile
