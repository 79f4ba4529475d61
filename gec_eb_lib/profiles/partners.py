"""Partners are other models that go through a profile's base stages, and then vote with its base model."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gec_eb_lib.errors import GecError
from gec_eb_lib.settings import ModelSettings, Stage, bounded
from gec_eb_lib.suffixes import SUFFIXES

if TYPE_CHECKING:
    from gec_eb_lib.profiles.profile import Profile

VOTE = "vote"  # the system of the base model and all partners; like them, it is stored under seed 0


@dataclass(frozen=True)
class Partner:
    """A profile's [[partners]]."""

    name: str
    model: ModelSettings
    # For every base stage; 0 keeps each stage's own.
    learning_rate: float = bounded(0.0, 0)
    max_sentences: int = bounded(0, 0)

    def version_of(self, stage: Stage) -> Stage:
        return replace(
            stage,
            learning_rate=self.learning_rate or stage.learning_rate,
            max_sentences=self.max_sentences or stage.max_sentences,
        )


def partner_profiles(profile: "Profile") -> dict[str, "Profile"]:
    """For each partner, the profile whose base model it is."""
    return {
        partner.name: replace(profile, model=partner.model, base=tuple(map(partner.version_of, profile.base)))
        for partner in profile.partners
    }


def partner_systems(profile: "Profile") -> list[str]:
    return [*(partner.name for partner in profile.partners), VOTE] if profile.partners else []


def check_partners(partners: Sequence[Partner], taken: Collection[str]) -> None:
    """`taken` are the names of the profile's other systems."""
    names = [partner.name for partner in partners]
    for number, name in enumerate(names):
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
            raise GecError(f"[[partners]]: a name is up to 60 of a-z, 0-9, - and _, which {name!r} is not")
        if name in (*taken, VOTE, *names[:number]) or name.endswith(SUFFIXES):
            raise GecError(f"[[partners]]: the name {name} is taken; choose another")
