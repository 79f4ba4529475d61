"""A system is anything that gets a row in a table. Its name is parsed here, and nowhere else."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

CAO, SCHMALTZ = "cao", "schmaltz"  # the two papers
BASE, VOTE = "base", "vote"
RELEASED = "-released"  # after a method's name: with the options of the authors' released code
ENSEMBLE = "-ensemble"  # after a system's name: its seeds decoding together
SETTING = "@"  # before each setting that a run has changed for it: ce@beam=2
SHARED_SEED = 0  # of a system without seeds, and of the first base model
# In the order of Cao et al.'s Table 3.
LABELS = {
    BASE: "Base",
    "ce": "CE",
    "ss": "SS",
    "rn-word": "RN-Word",
    "rn-sent": "RN-Sent",
    "ad-bridge": "Ad-Bridge",
    "da": "DA",
    "re-dp": "DA + RE-DP",
    "dm": "DM",
}


class Kind(NamedTuple):
    """How some systems are made. To add a kind, write a `Builder` and name it in KINDS."""

    builder: str  # module:class
    paper: str = CAO
    has_seeds: bool = True  # else there is one such system, stored under SHARED_SEED
    # A pattern. Its group "member" names another system that this one is made of.
    names: str = ""
    label: str = "{name}"
    has_base: bool = True  # whether it is, or starts from, the base model of its seed


_CAO, _SCHMALTZ = "gec_eb_lib.experiment.kinds.", "gec_eb_lib.difftag.kinds."
KINDS = {
    "base": Kind(_CAO + "base:Base", has_seeds=False, names=BASE, label="Base"),
    "partner": Kind(_CAO + "base:Partner", has_seeds=False, has_base=False),
    "method": Kind(_CAO + "fine_tuned:FineTuned"),
    "ensemble": Kind(
        _CAO + "combined:Ensemble",
        CAO,
        False,
        f"(?P<member>.+){ENSEMBLE}",
        "{member} ensemble",
        has_base=False,
    ),
    "vote": Kind(_CAO + "combined:Vote", has_seeds=False, has_base=False),
    "lstm": Kind(
        _SCHMALTZ + "lstm:Lstm",
        SCHMALTZ,
        names=r"(word|charcnn|char)(\+bi)?(\+dom)?",
        label="{NAME}",
        has_base=False,
    ),
    "smt": Kind(_SCHMALTZ + "smt:Smt", SCHMALTZ, names="smt", label="SMT", has_base=False),
    "plain": Kind(
        _SCHMALTZ + "transformer:Plain", SCHMALTZ, names=r"(?P<member>.+)\+plain", label="{member}, plain"
    ),
    "tags": Kind(
        _SCHMALTZ + "transformer:Tags", SCHMALTZ, names=r"(?P<member>.+)\+tags", label="{member}, tags"
    ),
}


@dataclass(frozen=True)
class System:
    name: str
    kind: str = "method"  # a key of KINDS
    label: str = ""  # in tables and figures
    member: str = ""  # the system that it is made of: dm, for dm-ensemble and dm+tags
    # The rest is for a method, as a profile's [systems.NAME] gives it.
    method: str = ""  # built in, "file.py:Class" or "module:Class"
    needs: tuple[Literal["candidates", "dev"], ...] = ()  # what a user's class is given
    overrides: dict[str, dict[str, Any]] = field(default_factory=dict, hash=False)  # by part and key
    is_released: bool = False  # whether the released options come on top of those
    options: dict[str, Any] = field(default_factory=dict, hash=False)  # for a user's class to read

    @property
    def plain_name(self) -> str:
        return self.name.partition(SETTING)[0]

    @property
    def settings(self) -> set[str]:
        """Those that it was run with in place of the profile's, each as KEY=VALUE."""
        return set(self.name.split(SETTING)[1:])

    @property
    def paper(self) -> str:
        return KINDS[self.kind].paper

    @property
    def has_seeds(self) -> bool:
        return KINDS[self.kind].has_seeds

    @property
    def has_base(self) -> bool:
        return KINDS[self.kind].has_base

    @property
    def is_ensemble(self) -> bool:
        return self.kind == "ensemble"

    @property
    def family(self) -> str:
        """The paper's system that its name starts with, if any: da for da-plain."""
        return next((name for name in LABELS if f"{self.plain_name}-".startswith(f"{name}-")), "")

    def baselines(self, present: Collection[str]) -> dict[str, str]:
        """The CE and the DA to test against: for dm-x, ce-x; failing that, ce; or else the only ce-y.

        Of those, the one that shares most of its settings and has no others.
        """
        variant, baselines = self.plain_name.removeprefix(self.family) if self.family else "", {}
        others = [
            other
            for other in map(System, present)
            if other.name != self.name and other.settings <= self.settings
        ]
        for role in {BASE: (), "ce": ("ce",)}.get(self.family, ("ce", "da")):
            kin = sorted(
                (other for other in others if other.family == role), key=lambda other: -len(other.settings)
            )
            choices = [
                role + variant,
                role,
                *([kin[0].plain_name] if len(kin) == 1 and role != self.family else []),
            ]
            if found := [other.name for choice in choices for other in kin if other.plain_name == choice]:
                baselines[role] = found[0]
        return baselines


def system_named(name: str, defined: Mapping[str, System] | None = None) -> System:
    """`defined` are a profile's own systems, partners and votes. Any name that is not known is a method's."""
    defined = defined or {}
    plain_name, *settings = name.split(SETTING)
    if settings:
        plain, tag = system_named(plain_name, defined), name.removeprefix(plain_name)
        short = (re.sub(r"^(finetune|systems\.[\w-]+(\.options)?)\.", "", text) for text in settings)
        return replace(
            plain,
            name=name,
            label=", ".join([plain.label, *short]),
            member=plain.member and plain.member + tag,
        )
    if own := defined.get(name):
        # Rows go by their labels, so no two systems may share one.
        labels = LABELS | {other.name: other.label for other in defined.values() if other.label}
        is_shared = own.label and list(labels.values()).count(own.label) > 1
        return replace(own, label=f"{own.label} ({name})" if is_shared else labels.get(name, name))
    for kind, its in KINDS.items():
        if its.names and (match := re.fullmatch(its.names, name)):
            member = match.groupdict().get("member", "")
            label = its.label.format(
                name=name, NAME=name.upper(), member=member and system_named(member, defined).label
            )
            return System(name, kind, label, member)
    if name.endswith(RELEASED):
        plain = system_named(name.removesuffix(RELEASED), defined)
        return replace(plain, name=name, label=f"{plain.label} (released)", is_released=True)
    return System(name, label=LABELS.get(name, name), method=name)


def base_seed_of(seed: int, is_shared: bool = False) -> int:
    """The seed of the base model that a run starts from. Seed 1 has the one that all seeds may share."""
    return SHARED_SEED if is_shared or seed == 1 else seed


def in_order(names: Iterable[str]) -> list[str]:
    """Cao et al.'s systems in their order, each followed by its variants, then the others by name."""
    places = [*LABELS, ""]
    return sorted(set(names), key=lambda name: (places.index(System(name).family), name))


def check_name(name: str) -> str:
    """What is wrong with a name that a profile gives; it is typed in --methods, and is part of file names."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name):
        return f"a name is up to 60 of a-z, 0-9, - and _, which {name!r} is not"
    if name == BASE or name.endswith((RELEASED, ENSEMBLE)):
        return f"the name {name} is taken, as are all of {BASE}, NAME{RELEASED} and NAME{ENSEMBLE}"
    return ""
