"""A run is a system and a seed. This says what each is measured on, and needs no torch.

Every function takes the profile with its own seeds, not those chosen for one command, so that a
measurement comes out the same in however many pieces it is made.
"""

from gec_eb_lib.profiles import BASE, Profile

ENSEMBLE = "-ensemble"  # after a system's name: its seeds decoding together, stored under seed 0


def scored_on(profile: Profile, system: str, seed: int) -> list[str]:
    is_first = system == BASE or (not system.endswith(ENSEMBLE) and seed in profile.seeds[:1])
    return list(dict.fromkeys([*profile.tests, *(profile.extra_tests if is_first else ())]))


def submitted_to(profile: Profile, system: str, seed: int) -> list[str]:
    submits = system.endswith(ENSEMBLE) or (system != BASE and seed in profile.seeds[:1])
    return list(profile.submissions if submits else ())


def has_ensemble(profile: Profile, system: str) -> bool:
    return system in profile.ensembles and len(profile.seeds) > 1
