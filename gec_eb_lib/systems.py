"""From a system's name to the method behind it, and the settings that it runs with."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomli

from gec_eb_lib.errors import GecError
from gec_eb_lib.files import shipped
from gec_eb_lib.methods import METHODS
from gec_eb_lib.parameters import unknown

if TYPE_CHECKING:
    from gec_eb_lib.profiles import Profile

RELEASED = "-released"  # after a method's name: with the options of the authors' released code


@dataclass(frozen=True)
class System:
    name: str


def read_systems(tables: dict[str, Any], folder: Path) -> tuple[System, ...]:
    return tuple(map(System, tables))


def resolve_system(profile: "Profile", system: str) -> tuple[str, "Profile"]:
    method = system.removesuffix(RELEASED)
    if method not in METHODS:
        raise GecError(unknown("method", system, [m + end for m in METHODS for end in ("", RELEASED)]))
    if METHODS[method].needs_dev and not profile.dev:
        raise GecError(f"profile {profile.name}: {system} needs a dev set; name one with `dev`")
    if method == system:
        return method, profile
    preset = tomli.loads(shipped("data", "presets", "released.toml").read_text(encoding="utf-8"))
    del preset["format"]
    return method, replace(
        profile, **{part: replace(getattr(profile, part), **preset[part]) for part in preset}
    )
