"""Partners are other models that are trained beside a profile's base model, and vote with it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from gec_eb_lib.errors import GecError, unknown
from gec_eb_lib.settings import ModelSettings, Stage, bounded
from gec_eb_lib.systems import BASE, VOTE, check_name

Votes = Mapping[str, Sequence[str]]  # each vote's voters


@dataclass(frozen=True)
class Partner:
    """A profile's [[partners]]."""

    name: str
    model: ModelSettings
    # For every stage; 0 keeps each stage's own.
    learning_rate: float = bounded(0.0, 0)
    max_sentences: int = bounded(0, 0)
    trained: bool = True  # else it is measured as it comes, and votes only where [votes] names it
    base: tuple[Stage, ...] = ()  # in place of the profile's stages

    def stages(self, shared: Sequence[Stage]) -> tuple[Stage, ...]:
        """`shared` are the profile's. A stage of its own that names no corpora reads all of theirs."""
        corpora = tuple(dict.fromkeys(name for stage in shared for name in stage.corpora))
        return tuple(
            replace(
                stage,
                corpora=stage.corpora or corpora,
                learning_rate=self.learning_rate or stage.learning_rate,
                max_sentences=self.max_sentences or stage.max_sentences,
            )
            for stage in ((self.base or shared) if self.trained else ())
        )


def all_votes(trained: Sequence[str], stated: Votes) -> Votes:
    """Unless it is stated, `vote` is of the base model and all trained partners."""
    return {**({VOTE: (BASE, *trained)} if trained else {}), **stated}


def check_partners(partners: Sequence[Partner], votes: Votes, taken: Collection[str]) -> None:
    """`taken` are the names of the profile's other systems."""
    names = [partner.name for partner in partners]
    for number, name in enumerate(names):
        _check_name("[[partners]]", name, (*taken, VOTE, *names[:number]))
    for name, voters in votes.items():
        _check_name("[votes]", name, (*taken, *names))
        if strangers := [voter for voter in voters if voter not in (BASE, *names)]:
            raise GecError(f"votes.{name}: {unknown('voter', strangers[0], [BASE, *names])}")
        if not 2 <= len(set(voters)) == len(voters):
            raise GecError(f"votes.{name} must name two or more voters, each once")


def _check_name(where: str, name: str, taken: Collection[str]) -> None:
    if fault := check_name(name):
        raise GecError(f"{where}: {fault}")
    if name in taken:
        raise GecError(f"{where}: the name {name} is taken; choose another")
