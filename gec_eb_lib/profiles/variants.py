"""From a system's name to the method behind it, and the settings that it runs with."""

import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tomli

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.methods import METHODS, MethodEntry
from gec_eb_lib.methods.own import find_method
from gec_eb_lib.profiles.validation import build
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.settings import Augmentation, Baselines, Reweighting, Stage
from gec_eb_lib.suffixes import ENSEMBLE, RELEASED, SUFFIXES
from gec_eb_lib.text.alignment import has_spacy_model, require_spacy_model

if TYPE_CHECKING:
    from gec_eb_lib.profiles.profile import Profile

PARTS = {"finetune": Stage, "augmentation": Augmentation, "reweighting": Reweighting, "baselines": Baselines}
Overrides = dict[str, dict[str, Any]]  # part -> key -> value


@dataclass(frozen=True)
class System:
    """A profile's [systems.NAME]."""

    name: str
    method: str  # built in, "file.py:Class" or "module:Class"
    label: str = ""  # in tables and figures; read_systems falls back to the name
    needs: tuple[Literal["candidates", "dev"], ...] = ()  # what a user's class is given
    overrides: Overrides = field(default_factory=dict, hash=False)


def anchor_methods(tables: object, folder: Path) -> None:
    """Makes each "file.py:Class" absolute, in place. `folder` holds the profile that names it."""
    for table in tables.values() if isinstance(tables, dict) else ():
        if isinstance(table, dict) and re.fullmatch(r".+\.py:\w+", str(table.get("method")), re.IGNORECASE):
            table["method"] = str(folder.absolute() / Path(table["method"]).expanduser())


def read_systems(tables: object, folder: Path) -> tuple[System, ...]:
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise GecError("each system needs a table of its own, such as [systems.mine]")
    anchor_methods(tables, folder)
    return tuple(_read_system(name, table) for name, table in tables.items())


def resolve_system(profile: "Profile", system: str) -> tuple[str, "Profile"]:
    entry, own = method_entry(profile, system), _system_called(profile, system)
    if entry.needs_dev and not (profile.dev or all(map(profile.dev_for, profile.tests or [""]))):
        raise GecError(f"profile {profile.name}: {system} needs a dev set; name one with `dev`")
    if own.method.endswith(RELEASED):
        profile = _overridden(profile, _released())
    profile = _overridden(profile, own.overrides)
    if system.endswith(RELEASED):
        profile = _overridden(profile, _released())
    if entry.needs_weights and profile.augmentation.random_noise:
        raise GecError(f"{system} weighs the model's own candidates, so it cannot have `random_noise`")
    if "alignment" in own.overrides.get("augmentation", {}) and profile.augmentation.alignment == "errant":
        require_spacy_model()
    return own.method.removesuffix(RELEASED), profile


def method_entry(profile: "Profile", system: str) -> MethodEntry:
    """Needs no torch. It checks a user's class as far as that can be done without running it."""
    own = _system_called(profile, system)
    if built_in := METHODS.get(own.method.removesuffix(RELEASED)):
        return built_in
    find_method(own.method)
    like = METHODS["dm" if "dev" in own.needs else "da" if own.needs else "ce"]
    return MethodEntry(own.method, like.cost, "candidates" in own.needs, "dev" in own.needs)


def _system_called(profile: "Profile", system: str) -> System:
    systems = {name: System(name, name) for name in METHODS} | {own.name: own for own in profile.systems}
    if (name := system.removesuffix(RELEASED)) not in systems:
        raise GecError(unknown("method", system, [*systems, *(method + RELEASED for method in METHODS)]))
    return systems[name]


def _read_system(name: str, table: dict[str, Any]) -> System:
    where = f"systems.{name}"
    # A name is typed in --methods, and becomes part of file names.
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        raise GecError(f"[{where}]: a name is up to 60 of a-z, 0-9, - and _; put any other in `label`")
    if name == "base" or name.endswith(SUFFIXES):
        raise GecError(f"[{where}]: base, NAME{RELEASED} and NAME{ENSEMBLE} are taken; choose another name")
    keys = {f.name for f in fields(System)} - {"name", "overrides"}
    if strangers := sorted(set(table) - keys - set(PARTS)):
        raise GecError(unknown(f"key in [{where}]:", strangers[0], [*keys, *PARTS]))
    implied = {"name": name, "method": name} if name in METHODS else {"name": name, "label": name}
    system = build(System, implied | {key: table[key] for key in keys & set(table)}, where)
    method = system.method.removesuffix(RELEASED)
    if method not in METHODS and not re.fullmatch(r".+:\w+", system.method):
        message = unknown(f"value of {where}.method:", system.method, METHODS)
        raise GecError(message + ' (a class of your own is "file.py:Class")')
    if name in METHODS and method != name:
        raise GecError(f"[{where}]: {name} is a built-in method, so {system.method} needs another name")
    if method in METHODS and system.needs:
        raise GecError(f"{where}.needs is only for a class of your own")
    return replace(system, overrides={p: _read_part(p, table[p], where) for p in PARTS if p in table})


def _read_part(part: str, table: Any, where: str) -> dict[str, Any]:
    checked: object = build(PARTS[part], table, f"{where}.{part}")
    if fixed := sorted({"corpora", "stream"} & set(table)):
        raise GecError(f"{where}.{part}.{fixed[0]} cannot be set: all systems read the profile's corpora")
    values = {key: getattr(checked, key) for key in table}
    if values.get("alignment") == "auto":
        values["alignment"] = "errant" if has_spacy_model() else "plain"
    return values


def _released() -> Overrides:
    preset = tomli.loads(shipped("data", "presets", "released.toml").read_text(encoding="utf-8"))
    del preset["format"]
    return preset


def _overridden(profile: "Profile", overrides: Overrides) -> "Profile":
    return replace(profile, **{p: replace(getattr(profile, p), **keys) for p, keys in overrides.items()})
