"""A profile says which model is trained on which data, and how. It is a TOML file; see docs/profiles.md."""

import importlib.util
import warnings
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import tomli

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.files import shipped
from gec_eb_lib.parameters import unknown
from gec_eb_lib.settings import Augmentation, Baselines, ModelSettings, Precision, Reweighting, Stage, bounded
from gec_eb_lib.systems import System, read_systems, resolve_system
from gec_eb_lib.text.alignment import SPACY_MODEL, has_spacy_model, require_spacy_model
from gec_eb_lib.text.corpora import CorpusSpec, catalogue, require_corpora, share_sentences
from gec_eb_lib.text.reading import read_text
from gec_eb_lib.validation import build

FORMAT = 1
ENGLISH = "en"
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

    def spec(self, name: str) -> CorpusSpec:
        specs = catalogue() | {spec.name: spec for spec in self.corpora}
        if name not in specs:
            raise GecError(f"profile {self.name}: " + unknown("corpus", name, specs))
        return specs[name]

    @property
    def training_corpora(self) -> list[str]:
        return list(dict.fromkeys(name for stage in (*self.base, self.finetune) for name in stage.corpora))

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
    path = _locate(str(name_or_path), Path())
    table = _with_parents(path, [])
    try:
        named = [{"name": name, **entry} for name, entry in table.get("corpora", {}).items()]
        systems = table.pop("systems", {})
        profile = build(Profile, {**table, "name": table.get("name", path.stem), "corpora": named})
        return _resolve_auto(replace(profile, systems=read_systems(systems, path.parent)))
    except GecError as error:
        raise GecError(f"{path}: {error}") from error


def check_profile(profile: Profile) -> None:
    """Stops at once for whatever would stop the run hours later."""
    if not profile.tests:
        raise GecError(f"profile {profile.name}: it names no test set in `tests`")
    for stage in (*profile.base, profile.finetune):
        if not stage.corpora:
            raise GecError(f"profile {profile.name}: a training stage names no `corpora`")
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
            raise GecError(f"profile {profile.name}: models learn from {name}, so {test} cannot be reported")
    if profile.augmentation.alignment == "errant" or any(profile.spec(t).metric == "errant" for t in scored):
        require_spacy_model()
    if profile.model.backend == "fairseq" and not importlib.util.find_spec("fairseq"):
        raise GecError(f"profile {profile.name} needs fairseq, which `./run` installs where it finds conda")


def _locate(name: str, relative_to: Path) -> Path:
    built_in = {path.stem: path for path in shipped("data", "profiles").glob("*.toml")}
    if name in built_in:
        return built_in[name]
    path = relative_to / Path(name).expanduser()
    if not path.is_file():
        raise GecError(f"{path}: no such file" if path.suffix else unknown("profile", name, built_in))
    return path


def _parse(path: Path) -> dict[str, Any]:
    try:
        table = tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise GecError(f"{path}: {error}") from error
    if (version := table.pop("format", FORMAT)) != FORMAT:
        raise GecError(f"{path}: its format version is {version}, but this gec-eb reads version {FORMAT}")
    return table


def _with_parents(path: Path, children: list[Path]) -> dict[str, Any]:
    """A table changes the keys that it names; a list, such as [[base]], is replaced whole."""
    if path.resolve() in children:
        raise GecError(f"{path}: the profile extends itself")
    table = _parse(path)
    _anchor_paths(table, path)
    if "extends" not in table:
        return table
    parent = _with_parents(_locate(str(table.pop("extends")), path.parent), [*children, path.resolve()])
    parent.pop("name", None)
    parent.pop("notice", None)  # it describes the parent's model and data
    for key, value in table.items():
        both_tables = isinstance(value, dict) and isinstance(parent.get(key), dict)
        parent[key] = {**parent[key], **value} if both_tables else value
    return parent


def _anchor_paths(table: dict[str, Any], path: Path) -> None:
    """A user's files are named relative to the profile that names them."""
    folder, corpora, model = path.parent.absolute(), table.get("corpora", {}), table.get("model")
    if not isinstance(corpora, dict) or not all(isinstance(entry, dict) for entry in corpora.values()):
        raise GecError(f"{path}: each corpus needs a table of its own, such as [corpora.mine]")
    for entry in corpora.values():
        for key in {"files", "references", "essays"} & set(entry) if "origin" not in entry else ():
            names = entry[key] if isinstance(entry[key], list) else [entry[key]]
            entry[key] = [str(folder / Path(str(name)).expanduser()) for name in names]
    name = model.get("name") if isinstance(model, dict) else None
    if name and (local := folder / Path(str(name)).expanduser()).exists():
        table["model"]["name"] = str(local)


def _resolve_auto(profile: Profile) -> Profile:
    if profile.model.backend == "auto":
        has_fairseq = importlib.util.find_spec("fairseq") is not None
        if not has_fairseq:
            warnings.warn(
                "fairseq is not installed, so the model is a transformers one", GecWarning, stacklevel=3
            )
        profile = replace(
            profile, model=replace(profile.model, backend="fairseq" if has_fairseq else "transformers")
        )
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
