"""A cache key is a digest of all settings, whether a profile names them or not.

It spells each setting as its difference from a fixed origin, `data/presets/key-origin.toml`, which never
follows the defaults. So a changed default gives another key, and a new option need not: list it there with
the value that leaves results as they were, and the models in users' run folders stay valid.
"""

import hashlib
import json
from functools import cache
from typing import Any

import tomli

from gec_eb_lib.runtime.files import shipped


def spelled(settings: dict[str, Any]) -> dict[str, Any]:
    """In plain JSON values."""
    return json.loads(json.dumps(settings, default=_departures))


def key_of(recipe: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]


def _departures(settings: Any) -> dict[str, Any]:
    origin = _origin().get(type(settings).__name__, {})
    values = {
        name: list(value) if isinstance(value, tuple) else value for name, value in vars(settings).items()
    }
    return {name: value for name, value in values.items() if name not in origin or value != origin[name]}


@cache
def _origin() -> dict[str, Any]:
    return tomli.loads(shipped("data", "presets", "key-origin.toml").read_text(encoding="utf-8"))
