"""From TOML, or from the same keys in Python, to a `Profile`."""

import importlib.util
import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

from gec_eb_lib.corpora.catalogue import CorpusSpec
from gec_eb_lib.errors import GecError, GecWarning, naming
from gec_eb_lib.methods import METHODS
from gec_eb_lib.models.prompt import Prompt
from gec_eb_lib.profiles import own_data
from gec_eb_lib.profiles.inheritance import language_code, locate, parse, section, with_parents
from gec_eb_lib.profiles.overrides import override, parse_settings
from gec_eb_lib.profiles.partners import check_partners
from gec_eb_lib.profiles.profile import ADD_FAIRSEQ, Profile
from gec_eb_lib.profiles.recipe import check_recipe
from gec_eb_lib.profiles.validation import build
from gec_eb_lib.profiles.variants import read_systems
from gec_eb_lib.scoring.metrics import metric_named
from gec_eb_lib.settings import (
    ModelSettings,
)
from gec_eb_lib.systems import BASE, ENSEMBLE, VOTE
from gec_eb_lib.text.alignment import SPACY_MODEL, has_spacy_model
from gec_eb_lib.text.encoding import ENGLISH


def load_profile(name_or_path: str | Path, settings: object = "") -> Profile:
    """A built-in profile by name, or a TOML file. `settings` override its keys, as "KEY=VALUE KEY=VALUE"."""
    path = locate(str(name_or_path), Path())
    table = with_parents(parse(path), path, [])
    if overrides := parse_settings(settings):
        table.setdefault("name", path.stem)
        path = Path(f"profile {path.stem} with {', '.join(overrides)} set")  # only for messages
        with naming(path):
            override(table, overrides)
    return _build(table, path)


def make_profile(name: str = "mine", **keys: Any) -> Profile:
    """From the keys that a profile's file would hold. Paths are relative to the current folder."""
    table = json.loads(json.dumps({"name": name, **keys}, default=str))  # a copy, in TOML's own types
    path = Path(f"profile {name}".replace("/", " "))  # only for messages
    return _build(with_parents(table, path, []), path)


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
        for entry in named:
            metric_named(str(entry.get("metric", CorpusSpec.metric)))
        systems = table.pop("systems", {})
        profile = build(Profile, {**table, "name": table.get("name", path.stem), "corpora": named})
        check_recipe(
            profile.recipe, _measured(profile), all(map(profile.dev_for, profile.tests)), profile.beam
        )
        profile = replace(profile, systems=read_systems(systems, path.parent))
        own = [system.name for system in profile.systems]
        check_partners(profile.partners, profile.votes, [BASE, *METHODS, *own])
        if profile.partners and VOTE in own:
            raise GecError(f"[systems.{VOTE}]: [[partners]] takes that name; choose another")
        return _resolve_auto(profile)


def _measured(profile: Profile) -> list[str]:
    """The systems that `gec-eb reproduce` scores by default."""
    ensembles = filter(profile.has_ensemble, profile.methods)
    return [
        BASE,
        *(name for name, own in profile.defined.items() if not own.has_seeds),
        *profile.methods,
        *(name + ENSEMBLE for name in ensembles),
    ]


def _checked(model: ModelSettings) -> ModelSettings:
    Prompt(model.prefix, model.template)  # it refuses what cannot work
    if model.lora_rank and (not model.name or model.backend == "fairseq"):
        raise GecError("`lora_rank` adapts a trained model of transformers; give its `name` in [model]")
    if model.backend != "auto":
        return model
    if importlib.util.find_spec("fairseq"):
        return replace(model, backend="fairseq")
    message = f"fairseq is not installed, so the model is a transformers one. To add it: {ADD_FAIRSEQ}"
    warnings.warn(message, GecWarning, stacklevel=4)
    return replace(model, backend="transformers")


def _resolve_auto(profile: Profile) -> Profile:
    partners = tuple(replace(each, model=_checked(each.model)) for each in profile.partners)
    profile = replace(profile, model=_checked(profile.model), partners=partners)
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
