"""Settings given apart from a profile's file: `--set KEY=VALUE`, and the notebooks' parameter `settings`."""

import copy
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import tomli

from gec_eb_lib.errors import GecError
from gec_eb_lib.profiles.inheritance import anchor_paths, drop_replaced_model, section

Settings = dict[str, Any]  # by dotted key, such as finetune.learning_rate
TEXT_KEYS = ("name", "notice", "label", "prefix", "template")  # a comma in these makes no list


def parse_settings(given: object) -> Settings:
    """From "KEY=VALUE KEY=VALUE", a list of such texts, or a mapping, which may be nested."""
    if isinstance(given, Mapping):
        return dict(_flat(json.loads(json.dumps(given, default=str))))
    texts = given if isinstance(given, list | tuple) else [given or ""]
    settings: Settings = {}
    for item in (item for text in texts for item in re.split(r"\s+(?=[\w.-]+=)", str(text).strip()) if item):
        key, equals, text = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise GecError(f"a setting is KEY=VALUE, as in finetune.learning_rate=1e-4, and {item!r} is not")
        value = _value(text, is_text=key.rpartition(".")[2] in TEXT_KEYS)
        if settings.setdefault(key, value) != value:
            raise GecError(f"{key} is set twice, to {settings[key]} and to {value}; a run takes one value")
    return settings


def override(table: dict[str, Any], settings: Settings) -> None:
    """Changes a profile's keys in place. Paths are relative to the current folder."""
    for key, value in settings.items():
        path = _path(table, key.split("."))
        change = reduce(lambda inner, name: {name: inner}, reversed(path), copy.deepcopy(value))
        if path[0] not in ("base", "partners", "recipe"):
            anchor_paths(change, Path.cwd())
            drop_replaced_model(change.get("model", {}), section(table, "model"))
        _merge(table, change, key)


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _value(text: str, is_text: bool) -> Any:
    """As in TOML, but text needs no quotes, and a list no brackets."""
    with suppress(tomli.TOMLDecodeError):
        value = tomli.loads(f"value = {text.lower() if text in ('True', 'False') else text}")["value"]
        return value if isinstance(value, str) or not is_text else text
    if not is_text and ("," in text or text.startswith("[")):
        return [_value(part.strip(), False) for part in text.strip("[]").split(",") if part.strip()]
    return text


def _path(table: Any, parts: list[str]) -> list[str]:
    """A corpus's name may have a dot in it, so the longest key that is there wins."""
    if not parts:
        return []
    known = table if isinstance(table, dict) else {}
    n = next((n for n in range(len(parts), 1, -1) if ".".join(parts[:n]) in known), 1)
    return [".".join(parts[:n]), *_path(known.get(".".join(parts[:n])), parts[n:])]


def _merge(table: dict[str, Any], change: dict[str, Any], key: str) -> None:
    for name, value in change.items():
        present = table.get(name)
        if isinstance(value, dict) and isinstance(present, dict):
            _merge(present, value, key)
        elif (
            isinstance(value, dict)
            and isinstance(present, list)
            and all(isinstance(each, dict) for each in present)
        ):
            # base.2.epochs is the second stage's, and base.epochs every stage's.
            number = next(iter(value), "")
            if number.isdecimal() and not 1 <= int(number) <= len(present):
                raise GecError(f"{key}: the profile has {len(present)} of [[{name}]], numbered from 1")
            for each in [present[int(number) - 1]] if number.isdecimal() else present:
                _merge(each, value[number] if number.isdecimal() else value, key)
        else:
            table[name] = value
