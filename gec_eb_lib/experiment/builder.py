"""What each kind of system must be able to do. `systems.KINDS` lists the kinds."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.experiment.steps import Step
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.results import Results
from gec_eb_lib.runtime.hardware import Hardware
from gec_eb_lib.search.decoders import Decoder
from gec_eb_lib.systems import KINDS, System


class Builder(ABC):
    """Describes one system's artifacts. Nothing is made until an artifact's `ensure` is called."""

    def __init__(self, system: System, space: Workspace) -> None:
        self.system, self.space, self.profile = system, space, space.profile

    def check(self) -> None:  # noqa: B027
        """Stops at once for whatever would stop this system hours later."""

    @abstractmethod
    def steps(self, seed: int) -> list[Step]:
        """All that it takes to measure it, its own step last."""

    @abstractmethod
    def models(self, seed: int, test: str = "") -> list[Artifact]:
        """What corrects this test set; by default the first."""

    def training(self, seed: int, test: str = "") -> list[Artifact]:
        """The models, and whatever is made as soon as they are."""
        return self.models(seed, test)

    @abstractmethod
    def outputs(self, seed: int, test: str) -> Artifact:
        """Each sentence's (output, total log-probability) pairs, best first."""

    @abstractmethod
    def score(self, seed: int, test: str) -> Artifact: ...

    def tests(self, seed: int) -> list[str]:
        """Those that it is scored on."""
        return list(self.profile.tests)

    def submissions(self, seed: int) -> list[str]:
        """The blind test sets that it corrects."""
        return []

    @abstractmethod
    def measurements(self, seed: int) -> list[Artifact]:
        """All that the results hold of it."""

    def controls(self, seed: int) -> list[Artifact]:
        """The measurements that a profile can leave out."""
        return []

    @abstractmethod
    def collect(self, results: Results, seed: int) -> None:
        """Adds those of the measurements that have been made."""

    @abstractmethod
    def fingerprints(self) -> dict[str, object]:
        """Cache keys that cover all that its results depend on, by the names that merging goes by."""

    def options(self, seed: int) -> dict[str, Any]:
        """For the index of models: what `decoder` needs beside the folders."""
        return {}

    @staticmethod
    @abstractmethod
    def decoder(folders: Sequence[Path], options: dict[str, Any], hardware: Hardware) -> Decoder:
        """The trained system, from the folders of its `models`."""

    def other(self, name: str) -> "Builder":
        return build(self.profile.system(name), self.space)


def builder_class(system: System) -> type[Builder]:
    return pkgutil.resolve_name(KINDS[system.kind].builder)


def build(system: System, space: Workspace) -> Builder:
    return builder_class(system)(system, space)
