"""`Results`: a run's numbers, in memory and in a folder.

The folder has a readable index, and one packed file of all that is kept for each run or sentence.
"""

import json
import lzma
import os
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from gec_eb_lib.analysis.win_ratios import WinRatio
from gec_eb_lib.errors import GecError
from gec_eb_lib.results import format1
from gec_eb_lib.results.numbers import PER_RUN, Numbers
from gec_eb_lib.results.records import Density, Record, TestSet
from gec_eb_lib.runtime.files import format_of, read_json, shipped, write_json
from gec_eb_lib.scoring import Score
from gec_eb_lib.systems import System

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
INDEX, PACKED = "results.json", "numbers.json.xz"


class Results(Numbers):
    @classmethod
    def load(cls, folder: Path | str) -> "Results":
        """`folder` is a run folder, a folder of saved results, or else the name of a published run."""
        if not (place := results_in(Path(folder).expanduser()) or published().get(str(folder))):
            raise GecError(
                f"{folder}: no results here (no {INDEX}). `gec-eb reproduce` makes them. "
                f"The published runs are {', '.join(published())}"
            )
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

        of_seeds = {record.base_seed for (_, seed), record in self.runs.items() if seed in seeds}

        def is_kept(system: System, seed: int) -> bool:
            if system.kind == "base" and of_seeds:
                return seed in of_seeds
            is_chosen = (
                not systems or bool({system.name, system.plain_name} & {*systems}) or system.kind == "base"
            )
            if system.is_ensemble and not is_chosen:
                return System(system.member).plain_name in systems and not seeds
            return is_chosen and (not seeds or seed in seeds or not system.has_seeds)

        kept = {run for run in self.all_runs() if is_kept(self.system(run[0]), run[1])}
        dropped = {name for name, _ in self.all_runs()} - {name for name, _ in kept}
        return replace(self.keeping(kept), left_out=(*self.left_out, *sorted(dropped)))

    def to_frame(self, by_type: bool = False) -> "pd.DataFrame":
        """A row for each test set, system and seed, with scores in per cent.

        With `by_type`, a row for each error type of those, on the test sets that ERRANT scores.
        """
        import pandas as pd

        rows = []
        for (test, name, seed), score in sorted(self.scores.items()):
            facts = {"test_set": test, "system": name, "label": self.system(name).label, "seed": seed}
            parts = (score.by_type() if score.typed else {}) if by_type else {"": score.summary()}
            for kind, summary in parts.items():
                numbers = {key: n if key in ("tp", "fp", "fn") else 100 * n for key, n in summary.items()}
                rows.append(facts | {"metric": score.metric} | ({"type": kind} if by_type else {}) | numbers)
        frame = pd.DataFrame(rows)
        return frame.astype({name: "Int64" for name in ("tp", "fp", "fn") if name in frame})


def saved_results(run: Path) -> Results:
    """A run folder's, or empty ones. It waits for a job that is replacing them."""
    if not run.is_dir():
        return Results("")
    with FileLock(run / ".results.lock") if os.access(run, os.W_OK) else nullcontext():
        return Results.load(run) if results_in(run) else Results("")


def published() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(shipped("data", "results").glob(f"*/{INDEX}"))}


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
