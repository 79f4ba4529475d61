"""Runs under other settings than their profile's, which share its run folder.

Each keeps its own results and figures in `settings/`. In the folder's common results, a system that the
settings change goes by a name that spells them, such as ce@beam=2, and so keeps a row of its own.
"""

import json
import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment.plan import open_workspace
from gec_eb_lib.experiment.saving import (
    add_results,
    fingerprints,
    gathered,
    indexed,
    save_results,
    update_index,
)
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.profiles import load_profile
from gec_eb_lib.profiles.overrides import Settings
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import BASES, PER_RUN, Run
from gec_eb_lib.runtime.files import short_digest
from gec_eb_lib.runtime.hardware import choose_hardware
from gec_eb_lib.systems import SETTING, system_named

# These choose what is run and shown, and change no number.
CHOICES = {"name", "notice", "methods", "seeds", "tests", "extra_tests", "submissions"}
CHOICES |= {"ensembles", "recipe", "controls"}


class Variation:
    def __init__(self, profile: str | Path, settings: Settings, space: Workspace) -> None:
        """`space` has all the settings."""
        self._profile, self._settings, self.space = profile, settings, space
        self._spaces: dict[frozenset[str], Workspace | None] = {frozenset(): space}
        self._names: dict[str, str] = {}
        # Scores on another test set cannot share its column. Such a setting counts as an edit of the profile.
        varied = [
            key for key in sorted(settings) if key.partition(".")[0] not in CHOICES and self._without([key])
        ]
        self.varied = varied if self._without(varied) else []
        self.plain = self._without(self.varied) or space
        self.out = space.cache.root.parent
        tag = self._tag(self.varied)[1:].replace("/", "_")
        self.folder = (
            self.out / "settings" / (tag if len(tag) < 100 else tag[:80] + short_digest(tag))
            if tag
            else self.out
        )

    def name_of(self, system: str) -> str:
        """With only those of the settings that change it."""
        if system not in self._names:
            own, idle = _identity(self.space, system), list[str]()
            for key in self.varied:
                if (other := self._without([*idle, key])) and _identity(other, system) == own:
                    idle.append(key)
            self._names[system] = system + self._tag(key for key in self.varied if key not in idle)
        return self._names[system]

    def update_index(self, runs: Collection[Run]) -> None:
        keys, varied = fingerprints(self.space, [name for name, _ in runs]), []
        for name, seed in (run for run in runs if self.name_of(run[0]) != run[0]):
            if found := indexed(self.space, name, seed, keys.get(f"system {name}", "")):
                varied.append(
                    replace(found, system=system_named(self.name_of(name), self.space.profile.defined))
                )
        update_index(self.plain, self.out, [run for run in runs if self.name_of(run[0]) == run[0]], varied)

    def save_results(self, runs: Collection[Run]) -> Results:
        """Returns all that the run folder then holds."""
        own = save_results(self.space, self.folder, runs)
        if not self.varied:
            return own
        names = {name: self.name_of(name) for name, _ in own.all_runs()}
        common = gathered(self.plain, self.out, [], names)

        def is_alike(subject: str) -> bool:
            return own.fingerprints.get(subject) == common.fingerprints.get(subject)

        for part in PER_RUN.keys() - ({"gold_tokens"} if not is_alike("win ratios") else set()):
            for (*corpus, name, seed), value in getattr(own, part).items():
                if PER_RUN[part]["corpus"] != "dev set" or f"dev set {corpus[0]}" in common.fingerprints:
                    key = (*corpus, names[name], seed)
                    getattr(common, part)[key] = value
        common.density.update(own.density if is_alike("candidates") else {})
        common.systems.update(own.systems)
        for name in (name for name in names if names[name] != name):
            common.fingerprints[f"system {names[name]}"] = own.fingerprints[f"system {name}"]
        return add_results(common, self.out)

    def _without(self, keys: Iterable[str]) -> Workspace | None:
        """None if the profile is then not valid, or has other test sets."""
        keys = frozenset(keys)
        if keys not in self._spaces:
            self._spaces[keys] = None
            with suppress(GecError), warnings.catch_warnings():
                warnings.simplefilter("ignore", GecWarning)  # they are about a profile that is not run
                profile = load_profile(
                    self._profile, {k: v for k, v in self._settings.items() if k not in keys}
                )
                is_alike = profile.precision == self.space.profile.precision
                hardware = self.space.cache.hardware if is_alike else choose_hardware(profile.precision)
                other = open_workspace(profile, self.space.cache.root.parent, hardware)
                self._spaces[keys] = other if _test_sets(other) == _test_sets(self.space) else None
        return self._spaces[keys]

    def _tag(self, keys: Iterable[str]) -> str:
        """It can be typed in --methods, and be part of a file's name."""
        parts = []
        for key in keys:
            text = f"{key}={json.dumps(self._settings[key], ensure_ascii=False)}".replace('"', "")
            safe = re.sub(r"[^\w./=+-]+", "_", text).lower().rstrip("_")
            parts.append(SETTING + safe + f"~{short_digest(text)[:4]}" * (safe != text))
        return "".join(parts)


def _test_sets(space: Workspace) -> dict[str, tuple[str, str]]:
    names = (*space.profile.tests, *space.profile.extra_tests)
    return {name: (space.corpora.digest(name), space.profile.spec(name).metric) for name in names}


def _identity(space: Workspace, system: str) -> list[str | None]:
    """All that its scores depend on: its models, the search and the dev sets."""
    keys = fingerprints(space, [system])
    bases = keys[BASES] if space.profile.system(system, must_exist=False).has_base else None
    return [
        keys.get(f"system {system}"),
        bases,
        *(keys.get(f"test set {test}") for test in space.profile.tests),
    ]
