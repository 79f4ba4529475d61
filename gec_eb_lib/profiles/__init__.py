"""A profile says which model is trained on which data, and how. It is a TOML file; see docs/profiles.md."""

from gec_eb_lib.profiles.loading import load_profile, make_profile
from gec_eb_lib.profiles.profile import Profile

__all__ = ["Profile", "load_profile", "make_profile"]
