"""A profile's [systems]: variants of the methods, and methods of a user's own."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.methods import METHODS, MethodEntry
from gec_eb_lib.methods.own import find_method
from gec_eb_lib.profiles.validation import build
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.settings import Augmentation, Baselines, Reweighting, Stage
from gec_eb_lib.systems import RELEASED, System, check_name
from gec_eb_lib.text.alignment import has_spacy_model

PARTS = {"finetune": Stage, "augmentation": Augmentation, "reweighting": Reweighting, "baselines": Baselines}
Overrides = dict[str, dict[str, Any]]  # part -> key -> value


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


def method_entry(system: System) -> MethodEntry:
    """Needs no torch. It checks a user's class as far as that can be done without running it."""
    if built_in := METHODS.get(system.method):
        return built_in
    find_method(system.method)
    like = METHODS["dm" if "dev" in system.needs else "da" if system.needs else "ce"]
    return MethodEntry(system.method, like.cost, "candidates" in system.needs, "dev" in system.needs)


def _read_system(name: str, table: dict[str, Any]) -> System:
    where = f"systems.{name}"
    if fault := check_name(name):
        raise GecError(f"[{where}]: {fault}; choose another name, and put any text in `label`")
    keys = {"method", "label", "needs"}
    if strangers := sorted(set(table) - keys - {*PARTS, "options"}):
        raise GecError(unknown(f"key in [{where}]:", strangers[0], [*keys, *PARTS, "options"]))
    implied = {"name": name, "method": name} if name in METHODS else {"name": name, "label": name}
    if "method" not in implied | table:
        raise GecError(f"[{where}] needs the key 'method'")
    system = build(System, implied | {key: table[key] for key in keys & set(table)}, where)
    method = system.method.removesuffix(RELEASED)
    if method not in METHODS and not re.fullmatch(r".+:\w+", system.method):
        message = unknown(f"value of {where}.method:", system.method, METHODS)
        raise GecError(message + ' (a class of your own is "file.py:Class")')
    if name in METHODS and method != name:
        raise GecError(f"[{where}]: {name} is a built-in method, so {system.method} needs another name")
    if method in METHODS and (system.needs or "options" in table):
        raise GecError(f"{where}.{'needs' if system.needs else 'options'} is only for a class of your own")
    if not isinstance(options := table.get("options", {}), dict):
        raise GecError(f"{where}.options must be a table, such as [{where}.options]")
    start = released_options() if system.method.endswith(RELEASED) else {}
    overrides = {
        p: start.get(p, {}) | _read_part(p, table.get(p, {}), where) for p in PARTS if p in table | start
    }
    return replace(
        system, method=method, overrides=overrides, options=json.loads(json.dumps(options, default=str))
    )


def _read_part(part: str, table: Any, where: str) -> dict[str, Any]:
    checked: object = build(PARTS[part], table, f"{where}.{part}")
    if fixed := sorted({"corpora", "stream"} & set(table)):
        raise GecError(f"{where}.{part}.{fixed[0]} cannot be set: all systems read the profile's corpora")
    values = {key: getattr(checked, key) for key in table}
    if values.get("alignment") == "auto":
        values["alignment"] = "errant" if has_spacy_model() else "plain"
    return values


def released_options() -> Overrides:
    preset = tomli.loads(shipped("data", "presets", "released.toml").read_text(encoding="utf-8"))
    del preset["format"]
    return preset
