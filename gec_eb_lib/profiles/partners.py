"""Partners are other models that go through a profile's base stages, and then vote with its base model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from gec_eb_lib.errors import GecError
from gec_eb_lib.settings import ModelSettings, Stage, bounded
from gec_eb_lib.systems import VOTE, check_name


@dataclass(frozen=True)
class Partner:
    """A profile's [[partners]]."""

    name: str
    model: ModelSettings
    # For every base stage; 0 keeps each stage's own.
    learning_rate: float = bounded(0.0, 0)
    max_sentences: int = bounded(0, 0)
    trained: bool = True  # else it is measured as it comes, and does not vote

    def version_of(self, stage: Stage) -> Stage:
        return replace(
            stage,
            learning_rate=self.learning_rate or stage.learning_rate,
            max_sentences=self.max_sentences or stage.max_sentences,
        )


def check_partners(partners: Sequence[Partner], taken: Collection[str]) -> None:
    """`taken` are the names of the profile's other systems."""
    names = [partner.name for partner in partners]
    for number, name in enumerate(names):
        if fault := check_name(name):
            raise GecError(f"[[partners]]: {fault}")
        if name in (*taken, VOTE, *names[:number]):
            raise GecError(f"[[partners]]: the name {name} is taken; choose another")
