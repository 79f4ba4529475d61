"""A run is a system and a seed. This says what each is measured on, and needs no torch.

Every function takes the profile with its own seeds, not those chosen for one command, so that a
measurement comes out the same in however many pieces it is made.
"""

from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.partners import VOTE, partner_systems
from gec_eb_lib.profiles.profile import BASE
from gec_eb_lib.suffixes import ENSEMBLE


def base_systems(profile: Profile) -> list[str]:
    """Those with no fine-tuning, and so with no seed but 0."""
    return [BASE, *partner_systems(profile)]


def is_vote(profile: Profile, system: str) -> bool:
    return system == VOTE and bool(profile.partners)


def is_single(profile: Profile, system: str) -> bool:
    return not (system.endswith(ENSEMBLE) or is_vote(profile, system))


def scored_on(profile: Profile, system: str, seed: int) -> list[str]:
    is_first = system in base_systems(profile) or (is_single(profile, system) and seed in profile.seeds[:1])
    return list(dict.fromkeys([*profile.tests, *(profile.extra_tests if is_first else ())]))


def submitted_to(profile: Profile, system: str, seed: int) -> list[str]:
    is_first_tuned = system not in base_systems(profile) and seed in profile.seeds[:1]
    submits = is_first_tuned or not is_single(profile, system)
    return list(profile.submissions if submits else ())


def has_ensemble(profile: Profile, system: str) -> bool:
    return system in profile.ensembles and len(profile.seeds) > 1
