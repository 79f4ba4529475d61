"""A run folder's `models.json`: which folders of its cache each trained system consists of."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gec_eb_lib.results import format1
from gec_eb_lib.results.numbers import Run
from gec_eb_lib.results.results import FORMAT, saved_results
from gec_eb_lib.runtime.files import read_json, write_json
from gec_eb_lib.systems import System

INDEX = "models.json"


@dataclass(frozen=True)
class IndexedSystem:
    """All that it takes to correct text with it, without the profile or the corpora."""

    system: System
    seed: int
    folders: tuple[str, ...]  # in the cache
    # Of the text that it was trained on.
    tokenisation: str = "spacy"
    language: str = "en"
    options: dict[str, Any] = field(default_factory=dict)  # what its kind needs besides, such as a tag bias
    fingerprint: str = ""  # as in `Results.fingerprints`
    is_current: bool = True  # False once the folder has been used with other settings or data for it


def read_index(run: Path) -> dict[Run, IndexedSystem]:
    if (run / INDEX).is_file():
        rows = read_json(run / INDEX, FORMAT)["systems"]
        found = [row | {"system": System(**row["system"]), "folders": tuple(row["folders"])} for row in rows]
    else:
        found = list(format1.models_in(run, saved_results(run)))
    return {(row["system"].name, row["seed"]): IndexedSystem(**row) for row in found}


def write_index(run: Path, systems: Iterable[IndexedSystem]) -> None:
    write_json(run / INDEX, FORMAT, {"systems": list(map(asdict, systems))}, indent=1)
