"""The unit of a plan."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from gec_eb_lib.experiment.cache import Artifact
from gec_eb_lib.settings import ModelSettings, Stage


@dataclass(frozen=True)
class Notebook:
    """One execution, which makes all the steps that name it."""

    name: str
    suffix: str = ""  # tells apart the copies of one that runs several times
    parameters: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def label(self) -> str:
        return self.name + self.suffix


@dataclass(frozen=True)
class Step:
    label: str  # no other step of a plan has it
    notebook: Notebook
    needs: tuple[str, ...] = ()  # the labels of the steps that must come first
    # What it adds to the cache; nothing, if it only draws. Finding that out reads the corpora's files.
    artifacts: Callable[[], Sequence[Artifact]] = tuple
    run: tuple[str, int] | None = None  # the system and seed whose scores it ends with
    # For estimates.
    model: ModelSettings | None = None  # None, if it is of unknown size
    training: tuple[tuple[Stage, float], ...] = ()  # each with its cost, relative to CE
    decoded: tuple[str | Stage, ...] = ()  # corpora, or a stage's sources
    n_models: int = 0  # that it stores

    @property
    def is_work(self) -> bool:
        return self.artifacts is not tuple
