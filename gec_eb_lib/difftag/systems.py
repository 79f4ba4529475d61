"""The names of this paper's systems, and what each needs of a profile. It needs no torch."""

import importlib.util
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gec_eb_lib.corpora.catalogue import share_sentences
from gec_eb_lib.errors import GecError, GecWarning, unknown
from gec_eb_lib.profiles import Profile
from gec_eb_lib.profiles.checks import require_stages
from gec_eb_lib.profiles.profile import ADD_FAIRSEQ
from gec_eb_lib.settings import Lstm, Stage

UNITS = ("word", "charcnn", "char")
LSTMS = tuple(unit + extras for unit in UNITS for extras in ("", "+bi", "+dom", "+bi+dom"))
SMT = "smt"
FALLBACK = ("word+bi", SMT)  # for a notebook, where the profile names none
PLAIN, TAGS = "plain", "tags"  # after "METHOD+": the profile's own model, with targets of this form


@dataclass(frozen=True)
class System:
    name: str

    @property
    def kind(self) -> str:
        """One of UNITS, SMT, PLAIN or TAGS."""
        return self.method if self.name in (*LSTMS, SMT) else self.name.partition("+")[2]

    @property
    def method(self) -> str:
        return self.name.partition("+")[0]

    def has(self, extra: str) -> bool:
        return extra in self.name.split("+")[1:]

    def lstm(self, profile: Profile) -> Lstm:
        return getattr(profile.difftag, self.kind)

    def stages(self, profile: Profile) -> tuple[Stage, ...]:
        if self.kind == SMT:
            return (Stage(corpora_of(profile)),)
        if self.kind not in UNITS:
            return (*profile.base, profile.for_system(self.method)[1].finetune)
        # The paper's limits leave out the end symbol, the domain's token and CHAR's first space.
        spare = 1 + self.has("dom") + (self.kind == "char")
        return tuple(
            replace(stage, corpora=stage.corpora or corpora_of(profile), max_length=stage.max_length + spare)
            for stage in self.lstm(profile).stages
        )

    def biases(self, profile: Profile) -> tuple[float, ...]:
        """Those that the dev set chooses among; none for a system without tags."""
        if self.kind in (SMT, PLAIN):
            return ()
        own = self.lstm(profile).biases if self.kind in UNITS else profile.difftag.transformer_biases
        return tuple(sorted(set(own or profile.difftag.biases)))


def with_systems(profile: Profile, names: Sequence[str]) -> Profile:
    """`check_profile` asks less of a profile that names some."""
    return replace(profile, difftag=replace(profile.difftag, systems=profile.difftag.systems or tuple(names)))


def corpora_of(profile: Profile) -> tuple[str, ...]:
    stages = (stage for stage in (*profile.base, profile.finetune) if not stage.stream)
    return profile.difftag.corpora or tuple(dict.fromkeys(name for stage in stages for name in stage.corpora))


def split_methods(profile: Profile, names: Sequence[str] | None) -> tuple[Sequence[str], Sequence[str]]:
    """`--methods`, or else the profile's choice, as the first paper's methods and this paper's systems."""
    if names is None:
        return profile.methods, available(profile.difftag.systems)
    built_in = {*LSTMS, SMT} - {own.name for own in profile.systems}  # a profile's own system keeps its name
    systems = [name for name in names if "+" in name or name in built_in]
    require_fairseq(systems)
    return [name for name in names if name not in systems], systems


def available(names: Sequence[str]) -> tuple[str, ...]:
    """Leaves out, with a warning, those that this environment cannot train."""
    if importlib.util.find_spec("fairseq") or not set(names) & set(LSTMS):
        return tuple(names)
    warnings.warn(f"the LSTMs are left out, since they need fairseq. To add it: {ADD_FAIRSEQ}", GecWarning, 2)
    return tuple(name for name in names if name not in LSTMS)


def check_systems(profile: Profile, names: Sequence[str]) -> None:
    """Stops at once for whatever would stop these systems hours later."""
    for system in map(System, names):
        needs = f"profile {profile.name}: {system.name} needs"
        if system.kind in (PLAIN, TAGS):
            require_stages(profile)
            profile.for_system(system.method)
        elif system.name not in (*LSTMS, SMT):
            raise GecError(unknown("system", system.name, [*LSTMS, SMT, f"ce+{PLAIN}", f"ce+{TAGS}"]))
        elif not system.stages(profile):
            raise GecError(f"{needs} a stage of training; add [[difftag.{system.kind}.stages]]")
        elif not all(stage.corpora for stage in system.stages(profile)):
            raise GecError(f"{needs} pairs to learn from; name `corpora` in [difftag]")
        if system.kind != PLAIN and not profile.dev:
            raise GecError(f"{needs} a dev set to be tuned on; name one with `dev`")
        for test in profile.tests if profile.dev else ():
            if share_sentences(profile.spec(profile.dev), profile.spec(test)):
                raise GecError(f"{needs} {profile.dev} for tuning, so {test} cannot be reported")
        biases = system.biases(profile)
        if system.kind not in (SMT, PLAIN) and not (biases and all(map(math.isfinite, biases))):
            raise GecError(f"{needs} one or more finite numbers in `biases`")
    for name in profile.difftag.lang8:
        profile.spec(name)


def require_fairseq(names: Sequence[str]) -> None:
    if not importlib.util.find_spec("fairseq") and (lstms := [name for name in names if name in LSTMS]):
        raise GecError(f"{lstms[0]} needs fairseq. To add it: {ADD_FAIRSEQ}")
