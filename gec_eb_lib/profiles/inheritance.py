"""From a profile's file, and those that it extends, to one table of keys."""

import re
import warnings
from pathlib import Path
from typing import Any

import tomli

from gec_eb_lib.errors import GecError, GecWarning, naming, unknown
from gec_eb_lib.models.backends.locating import backend_of
from gec_eb_lib.profiles import own_data
from gec_eb_lib.profiles.partners import all_votes
from gec_eb_lib.profiles.variants import anchor_methods
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.settings import ModelSettings
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.reading import read_text

FORMAT = 1


def locate(name: str, relative_to: Path) -> Path:
    built_in = {path.stem: path for path in shipped("data", "profiles").glob("*.toml")}
    if name in built_in:
        return built_in[name]
    path = relative_to / Path(name).expanduser()
    if not path.is_file():
        raise GecError(f"{path}: no such file" if path.suffix else unknown("profile", name, built_in))
    return path


def parse(path: Path) -> dict[str, Any]:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".m2", ".jsonl"):
        raise GecError(f"{path} is data, not a profile; `gec-eb init DIR --data {path}` writes one for it")
    try:
        table = tomli.loads(read_text(path))
    except tomli.TOMLDecodeError as error:
        raise GecError(f"{path}: {error}") from error
    if (version := table.pop("format", FORMAT)) != FORMAT:
        raise GecError(f"{path}: its format version is {version}, but this gec-eb reads version {FORMAT}")
    return table


def with_parents(table: dict[str, Any], path: Path, children: list[Path]) -> dict[str, Any]:
    """A table changes the keys that it names; a list, such as [[base]], is replaced whole."""
    if path.resolve() in children:
        raise GecError(f"{path}: the profile extends itself")
    with naming(path):
        anchor_paths(table, path.parent.absolute())
        if "extends" not in table:
            return table
        above = locate(str(table.pop("extends")), path.parent)
    parent = with_parents(parse(above), above, [*children, path.resolve()])
    parent.pop("name", None)
    parent.pop("notice", None)  # it describes the parent's model and data
    parent.pop("controls", None)  # the demo does without them, and a profile of real data should not
    if parent.get("methods", True):  # the child of a profile of both papers starts with the first alone
        section(parent, "difftag").pop("systems", None)
    if "partners" in table:
        _forget_partners(parent, table)
    if "data" in table and "data" not in parent:
        own_data.forget_data(parent)
    own_data.warn_if_data_is_inherited(table, parent, above.stem)
    drop_replaced_model(section(table, "model"), section(parent, "model"))
    if (
        language_code(table.get("language", ENGLISH))
        != ENGLISH
        == language_code(parent.get("language", ENGLISH))
    ):
        _leave_english(table, parent)
    for key, value in section(table, "difftag").items() if "difftag" in table else ():
        if isinstance(value, dict):  # such as [difftag.word]
            table["difftag"][key] = section(section(parent, "difftag"), key) | value
    for key, value in table.items():
        both_tables = isinstance(value, dict) and isinstance(parent.get(key), dict)
        parent[key] = {**parent[key], **value} if both_tables else value
    return parent


def anchor_paths(table: dict[str, Any], folder: Path) -> None:
    """A user's files are named relative to the profile that names them."""
    corpora, partners = table.get("corpora", {}), table.get("partners")
    if not isinstance(corpora, dict) or not all(isinstance(entry, dict) for entry in corpora.values()):
        raise GecError("each corpus needs a table of its own, such as [corpora.mine]")
    for entry in corpora.values():
        own_data.anchor_corpus(entry, folder)
    own_data.anchor_data(table.get("data", {}), folder)
    anchor_methods(table.get("systems"), folder)
    for owner in (table, *(partners if isinstance(partners, list) else [partners])):
        _anchor_model(owner.get("model") if isinstance(owner, dict) else None, folder)


def _anchor_model(model: object, folder: Path) -> None:
    if isinstance(model, dict) and (name := str(model.get("name") or "")):
        if (local := folder / Path(name).expanduser()).exists():
            model["name"] = name = str(local)
        model.setdefault("backend", backend_of(name))


def drop_replaced_model(model: dict[str, Any], inherited: dict[str, Any]) -> None:
    """A size or another back end asks for a model from scratch, which the parent's `name` would overrule."""
    backend = inherited.get("backend", ModelSettings.backend)
    if {"size", "family", "vocabulary_size"} & set(model) or model.get("backend", backend) != backend:
        inherited.pop("name", None)


def _forget_partners(parent: dict[str, Any], child: dict[str, Any]) -> None:
    """The votes among the parent's partners go with them, as do the recipe's steps that need either."""
    gone = _partners_systems(parent) - _partners_systems(child)
    parent.pop("votes", None)
    if "recipe" in parent:
        steps = own_data.tables(parent["recipe"])
        parent["recipe"] = [step for step in steps if str(step.get("system")) not in gone]


def _partners_systems(table: dict[str, Any]) -> set[str]:
    names = [str(partner.get("name")) for partner in own_data.tables(table.get("partners", []))]
    return {*names, *all_votes(names, section(table, "votes"))}


def _leave_english(table: dict[str, Any], parent: dict[str, Any]) -> None:
    section(parent, "augmentation").pop("alignment", None)
    if "name" not in section(table, "model") and (name := section(parent, "model").get("name")):
        message = f"the inherited model {name} was chosen for English; name one for your language in [model]"
        warnings.warn(message, GecWarning, stacklevel=2)


def section(table: dict[str, Any], key: str) -> dict[str, Any]:
    """What is no table is left for validation to report."""
    found = table.setdefault(key, {})
    return found if isinstance(found, dict) else {}


def language_code(value: Any) -> Any:
    is_english = isinstance(value, str) and re.fullmatch(r"(?i)(en|eng|english)([-_].*)?|", value.strip())
    return ENGLISH if is_english else value
