"""`Results`: a run's numbers, in memory and in a folder.

The folder has a readable index, and one packed file of all that is kept for each run or sentence.
"""

import json
import lzma
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.errors import GecError
from gec_eb_lib.results import format1
from gec_eb_lib.results.numbers import PER_RUN, Numbers
from gec_eb_lib.results.records import Density, Record, TestSet
from gec_eb_lib.runtime.files import format_of, read_json, write_json
from gec_eb_lib.scoring import Score
from gec_eb_lib.systems import System

FORMAT = 2
INDEX, PACKED = "results.json", "numbers.json.xz"


class Results(Numbers):
    @classmethod
    def load(cls, folder: Path | str) -> "Results":
        """`folder` holds saved results, or is a run folder with such a `results` folder inside."""
        if not (place := results_in(Path(folder))):
            raise GecError(f"{folder}: no results here (no {INDEX}). `gec-eb reproduce` makes them.")
        try:
            if format_of(place / INDEX) == format1.FORMAT:
                return _from_content(format1.read_results(place))
            index = read_json(place / INDEX, FORMAT)
            return _from_content(index | json.loads(lzma.decompress((place / PACKED).read_bytes())))
        except (KeyError, TypeError, AttributeError, ValueError, OSError, lzma.LZMAError) as error:
            raise GecError(f"{place}: the results are damaged ({error!r})") from error

    def save(self, folder: Path | str) -> None:
        """Replaces the results in `folder` as a whole, and only once the new ones are all written."""
        folder = Path(folder).resolve()
        _check_replaceable(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
            _write(self, Path(scratch, "new"))
            try:
                if folder.exists():
                    folder.rename(Path(scratch, "old"))
                Path(scratch, "new").rename(folder)
            finally:
                if not folder.exists() and Path(scratch, "old").exists():
                    Path(scratch, "old").rename(folder)

    def only(self, systems: Sequence[str] = (), seeds: Sequence[int] = ()) -> "Results":
        """These systems and seeds, beside the base model and their ensembles. Empty means all."""

        def is_kept(system: System, seed: int) -> bool:
            is_chosen = not systems or system.name in systems or system.kind == "base"
            if system.is_ensemble and not is_chosen:
                return system.member in systems and not seeds
            return is_chosen and (not seeds or seed in seeds or not system.has_seeds)

        return self.keeping({run for run in self.all_runs() if is_kept(self.system(run[0]), run[1])})


def results_in(folder: Path) -> Path | None:
    return next((place for place in (folder, folder / "results") if (place / INDEX).is_file()), None)


def _check_replaceable(folder: Path) -> None:
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".DS_Store")
    foreign = {path.relative_to(folder).as_posix() for path in paths}
    if INDEX in foreign:
        is_old = format_of(folder / INDEX) == format1.FORMAT
        foreign -= {INDEX, *(format1.files_of_results(folder) if is_old else [PACKED])}
    if folder.is_file() or foreign:
        raise GecError(f"{folder}: saving results here would delete {min(foreign, default=folder.name)}")


def _write(results: Results, folder: Path) -> None:
    index = {
        "profile": results.profile,
        "notice": results.notice,
        "record": vars(results.record),
        "systems": list(map(vars, results.systems.values())),
        "density": {name: asdict(density) for name, density in results.density.items()},
        "fingerprints": results.fingerprints,
    }
    write_json(folder / INDEX, FORMAT, index, indent=1)
    packed: dict[str, Any] = {
        "test_sets": {name: vars(test_set) for name, test_set in results.test_sets.items()},
        "win_ratios": list(map(vars, results.win_ratios)),
    }
    for part, its in PER_RUN.items():
        as_dict: Any = Score.to_dict if its["kind"] is Score else vars
        packed[part] = [[*key, as_dict(value)] for key, value in getattr(results, part).items()]
    (folder / PACKED).write_bytes(lzma.compress(json.dumps(packed, separators=(",", ":")).encode(), preset=2))


def _from_content(content: dict[str, Any]) -> Results:
    per_run: dict[str, Any] = {
        part: {
            tuple(key): Score.from_dict(value) if its["kind"] is Score else its["kind"](**value)
            for *key, value in content[part]
        }
        for part, its in PER_RUN.items()
    }
    return Results(
        content["profile"],
        content["notice"],
        Record(**content["record"]),
        {own["name"]: System(**own | {"needs": tuple(own.get("needs", ()))}) for own in content["systems"]},
        {name: TestSet(**test_set) for name, test_set in content["test_sets"].items()},
        {name: Density(**counts) for name, counts in content["density"].items()},
        [WinRatio(**row) for row in content["win_ratios"]],
        content["fingerprints"],
        **per_run,
    )
