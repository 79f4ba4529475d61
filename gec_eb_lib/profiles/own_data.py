"""A profile's [data] table: from a user's files to each stage's corpora, the dev set and the test sets."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gec_eb_lib.corpora.catalogue import CorpusSpec, catalogue
from gec_eb_lib.errors import GecError, GecWarning, suggestion, unknown
from gec_eb_lib.profiles.validation import build
from gec_eb_lib.settings import bounded
from gec_eb_lib.text.encoding import main_code

Table = dict[str, Any]

ROLES = ("train", "dev", "test")
HELD_OUT_KEYS = ("dev", "devs", "tests", "extra_tests", "submissions")
# Fine-tuning gets sentences of its own: on those it has seen, the base model's mistakes are unrealistic.
FINE_TUNING_SHARE = 0.35


@dataclass(frozen=True)
class DataOptions:
    raw: bool = True
    metric: str = "m2"
    tokenisation: str = ""  # by default the language's
    held_out: float = bounded(0.1, 0.0001, 0.4)  # the share of `train` for each of dev and test, if not named
    # The columns of every table, where its contents leave them open.
    source: str = ""
    target: tuple[str, ...] = ()
    document: str = ""


@dataclass(frozen=True)
class _Roles:
    """The corpora that [data] makes, by name, and for each role the names that fill it."""

    corpora: dict[str, Table] = field(default_factory=dict)
    names: dict[str, list[str]] = field(default_factory=lambda: {role: [] for role in ROLES})


def anchor_data(data: object, folder: Path) -> None:
    """Turns each entry into a corpus table or a corpus's name, in place. Paths come to start at `folder`."""
    if not isinstance(data, dict):
        raise GecError('data must be a table: write [data], and below it train = "pairs.csv"')
    _columns_as_text(data)
    for role in set(ROLES) & set(data):
        entries = data[role] if isinstance(data[role], list) else [data[role]]
        if not all(entry and isinstance(entry, str | dict) for entry in entries):
            raise GecError(f"data.{role} is {data[role]!r}, but must name a file or a corpus, in quotes")
        data[role] = [
            anchor_corpus(entry if isinstance(entry, dict) else {"files": entry, "typed": entry}, folder)
            for entry in entries
        ]


def _columns_as_text(table: Table) -> None:
    """A column is named by its header or by its number."""
    for key in {"source", "target", "document"} & set(table):
        if isinstance(table[key], list):
            table[key] = list(map(str, table[key]))
        elif type(table[key]) is int:
            table[key] = str(table[key])


def anchor_corpus(entry: Table, folder: Path) -> Table:
    _columns_as_text(entry)
    for key in {"files", "references", "essays"} & set(entry) if "origin" not in entry else ():
        names = entry[key] if isinstance(entry[key], list) else [entry[key]]
        entry[key] = [str(folder / Path(str(name)).expanduser()) for name in names]
    return entry


def forget_data(parent: Table) -> None:
    """A profile with [data] takes its parent's model and settings, and none of its corpora."""
    for key in HELD_OUT_KEYS:
        parent.pop(key, None)
    for stage in (*_stages(parent), *_partners_stages(parent)):
        stage.pop("corpora", None)
    for key in ("corpora", "lang8", "default_domain") if isinstance(parent.get("difftag"), dict) else ():
        parent["difftag"].pop(key, None)


def warn_if_data_is_inherited(child: Table, parent: Table, parent_name: str) -> None:
    """For a profile that brings files of its own in [corpora], without [data]."""
    if all("origin" in entry for entry in child.get("corpora", {}).values()) or "data" in child | parent:
        return
    if any("origin" not in entry for entry in parent.get("corpora", {}).values()):
        return  # the parent is a user's too, and has been looked at
    kept = [parent[key] for key in ("dev", "tests", "extra_tests") if key not in child and parent.get(key)]
    kept += [stage.get("corpora", []) for stage in parent.get("base", []) if "base" not in child]
    kept += [stage.get("corpora", []) for stage in _partners_stages(parent) if "partners" not in child]
    if "corpora" not in _stages(child)[-1]:
        kept.append(parent.get("finetune", {}).get("corpora", []))
    if names := dict.fromkeys(name for each in kept for name in ([each] if isinstance(each, str) else each)):
        warnings.warn(
            f"beside your own files, this profile still uses {', '.join(names)} from {parent_name}. "
            "To use yours alone, name them under [data]",
            GecWarning,
            stacklevel=2,
        )


def expand_data(table: Table, default_style: str) -> str:
    """Fills each role that `table` leaves open, in place. Returns a sentence on where the data comes from."""
    data = table.pop("data")
    keys = [*ROLES, *DataOptions.__annotations__]
    if strangers := sorted(set(data) - set(keys)):
        raise GecError(unknown("key in [data]:", strangers[0], keys))
    options = build(DataOptions, {key: data[key] for key in data if key not in ROLES}, "data")
    if not data.get("train"):
        raise GecError("[data] needs the key 'train', such as train = \"pairs.csv\"")
    for key, role in (("dev", "dev"), ("tests", "test")):
        if key in table and data.get(role):
            raise GecError(f"`{key}` and data.{role} both name the {role} data; keep one")
    if len(data.get("dev", ())) > 1:
        raise GecError('data.dev is one corpus; for several files write dev = { files = ["a.csv", "b.csv"] }')

    known = {name: dict(vars(spec)) for name, spec in catalogue().items()} | table.setdefault("corpora", {})
    by_character = options.raw and main_code(table["language"]) in ("zh", "ja")
    defaults = {
        "raw": options.raw,
        "metric": options.metric,
        "tokenisation": options.tokenisation or ("char" if by_character else default_style),
        **{key: data[key] for key in ("source", "target", "document") if key in data},
    }
    roles = _Roles()
    for role in ROLES:
        for entry in data.get(role, ()):
            if (name := entry.pop("typed", "")) not in known or Path(entry["files"][0]).is_file():
                name = _free_name(role, [*known, *roles.corpora])
                _require_files(entry, role, known)
                roles.corpora[name] = defaults | {"label": Path(entry["files"][0]).name} | entry
                build(CorpusSpec, {**roles.corpora[name], "name": name}, f"data.{role}")
            roles.names[role].append(name)
    inherited = {"tokenisation": default_style, "language": table["language"]}
    whole = {
        name: inherited | (known | roles.corpora)[name] | {"name": name} for name in roles.names["train"]
    }
    missing = [
        role for role, key in (("test", "tests"), ("dev", "dev")) if not (key in table or roles.names[role])
    ]
    _assign(table, roles, whole, missing, options.held_out)
    return _describe(whole, missing, options.held_out)


def _assign(table: Table, roles: _Roles, whole: dict[str, Table], missing: list[str], share: float) -> None:
    """Cuts each training corpus into the held-out sets, then a base part and a fine-tuning part."""

    def cut(use: str, low: float, high: float) -> list[str]:
        for name, entry in whole.items():
            share = {"split": [round(low, 9), round(high, 9)], "pool": list(whole.values())}
            own = {"name": f"{name}.{use}", "label": f"{entry.get('label') or name}, {use} part"}
            roles.corpora[own["name"]] = entry | share | own
        return [f"{name}.{use}" for name in whole]

    for number, role in enumerate(missing):
        roles.names[role] = cut(role, number * share, (number + 1) * share)
    rest = len(missing) * share
    table.setdefault("finetune", {})
    *base, finetune = _stages(table)
    if table.get("recipe") and table.get("methods") == []:
        finetune.setdefault("corpora", [])  # nothing would learn from its share
    open_base = [stage for stage in base if "corpora" not in stage]
    border = 1.0 if "corpora" in finetune else 1 - (1 - rest) * FINE_TUNING_SHARE if open_base else rest
    if not open_base and "corpora" in finetune:
        raise GecError("every stage names its own `corpora`, so none would learn from data.train")
    for stage in open_base:
        stage["corpora"] = cut("base", rest, border)
    if "corpora" not in finetune:
        finetune["corpora"] = cut("finetune", border, 1.0)
    table.setdefault("tests", roles.names["test"])
    table.setdefault("dev", "".join(roles.names["dev"][:1]))
    table["corpora"] |= roles.corpora


def _describe(whole: dict[str, Table], missing: list[str], share: float) -> str:
    trained = "Trained on " + ", ".join(entry.get("label") or name for name, entry in whole.items())
    held_out = " and ".join(f"{100 * share:g}% as the {role} set" for role in missing)
    return f"{trained}, after splitting off about {held_out}." if missing else f"{trained}."


def _require_files(entry: Table, role: str, known: Collection[str]) -> None:
    if not entry.get("files"):
        raise GecError(f"data.{role} needs the key 'files'")
    for path in map(Path, [*entry["files"], *entry.get("references", ())]):
        if not path.is_file():
            beside = [other.name for other in path.parent.glob("*") if other.is_file()]
            raise GecError(f"data.{role}: there is no file {path}{suggestion(path.name, [*beside, *known])}")


def _free_name(role: str, taken: Collection[str]) -> str:
    names = (f"own-{role}" + f"-{number}" * (number > 1) for number in range(1, len(taken) + 2))
    return next(name for name in names if name not in taken)


def _stages(table: Table) -> list[Table]:
    """The base stages, then fine-tuning."""
    return [*tables(table.get("base", [])), *tables([table.get("finetune")])]


def _partners_stages(table: Table) -> list[Table]:
    return [stage for partner in tables(table.get("partners", [])) for stage in _stages(partner)]


def tables(value: object) -> list[Table]:
    """What is no table is left for validation to report."""
    return [
        each if isinstance(each, dict) else {} for each in (value if isinstance(value, list) else [value])
    ]
