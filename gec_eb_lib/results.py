"""What a run leaves behind: numbers only, and enough of them to redraw every table and figure."""

import re
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.files import read_json, write_json
from gec_eb_lib.scoring import Score

FORMAT = 1
INDEX = "results.json"
SUBFOLDERS = ("test_sets", "scores", "histories")


@dataclass(frozen=True)
class TestSet:
    """`lengths` and `n_edits` hold each sentence's source tokens and gold edits."""

    __test__ = False  # pytest would take the name for a test class

    label: str
    metric: str
    lengths: list[int]
    n_edits: list[int]
    dev: str = ""  # the label of the dev set of the models that are scored on it


@dataclass(frozen=True)
class Density:
    """A row of Table 5: how far some sentences are from their targets."""

    n_sentences: int
    n_erroneous: int
    n_edits: int

    @property
    def erroneous_share(self) -> float:
        return self.n_erroneous / self.n_sentences if self.n_sentences else 0.0

    @property
    def edits_per_erroneous(self) -> float:
        return self.n_edits / self.n_erroneous if self.n_erroneous else 0.0


@dataclass(frozen=True)
class WinRatio:
    """Table 7: on `wins` of `n_tokens` gold tokens, model B's probability is strictly above model A's."""

    model_b: str
    model_a: str
    seed: int
    scope: str  # "all", "after_divergence" or "no_pads"
    wins: int
    n_tokens: int
    mean_log_prob_b: float
    mean_log_prob_a: float


@dataclass(frozen=True)
class History:
    """Rows of logs["updates"] hold update, loss and rate.

    DM adds logs["scorer"], whose rows hold update, and rewards and probabilities as lists by beam rank.
    """

    seconds: float
    logs: dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class Results:
    """Any part may be empty. The first test set is the one for Table 7 and Figure 3."""

    profile: str
    # The profile's caveat, which everything drawn from these numbers repeats.
    notice: str = ""
    # Settings, data hashes, versions and hardware.
    record: dict[str, Any] = field(default_factory=dict)
    test_sets: dict[str, TestSet] = field(default_factory=dict)
    # By test set, system and seed. The stage-2 model is the system "base", with seed 0.
    scores: dict[tuple[str, str, int], Score] = field(default_factory=dict)
    # By "train", "bs-1", "bs-2" and so on; "rn-sent" is what that method read, summed over seeds.
    density: dict[str, Density] = field(default_factory=dict)
    win_ratios: list[WinRatio] = field(default_factory=list)
    # By system and seed.
    histories: dict[tuple[str, int], History] = field(default_factory=dict)
    # What tables call a profile's own systems.
    labels: dict[str, str] = field(default_factory=dict)

    def save(self, folder: Path | str) -> None:
        """Replaces the results in `folder` as a whole, and only once the new ones are all written."""
        folder = Path(folder).resolve()
        _check_replaceable(folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as scratch:
            _write(self, Path(scratch, "new"))
            if folder.exists():
                folder.rename(Path(scratch, "old"))
            Path(scratch, "new").rename(folder)

    @classmethod
    def load(cls, folder: Path | str) -> "Results":
        """`folder` holds saved results, or is a run folder with such a `results` folder inside."""
        for place in (Path(folder), Path(folder, "results")):
            if (place / INDEX).is_file():
                try:
                    return _read(place)
                except (KeyError, TypeError, AttributeError) as error:
                    raise GecError(f"{place}: the results are damaged ({error!r})") from error
        raise GecError(f"{folder}: no results here (no {INDEX}). `gec-eb reproduce` makes them.")


def _check_replaceable(folder: Path) -> None:
    names = {path.name for path in folder.glob("*")} - {".DS_Store"}
    foreign = names - {INDEX, *SUBFOLDERS} if INDEX in names else names
    if folder.is_file() or foreign:
        raise GecError(f"{folder}: saving results here would delete {min(foreign, default=folder.name)}")


def _write(results: Results, folder: Path) -> None:
    taken: set[str] = set()

    def file_for(subfolder: str, *key: str | int) -> str:
        # A system may be called anything, and some file systems ignore case.
        stem = "_".join(re.sub(r"[^a-z0-9.-]+", "-", str(part).lower())[:60].strip(".") for part in key)
        while (name := f"{subfolder}/{stem}.json") in taken:
            stem += "_"
        taken.add(name)
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
        return name

    test_sets, scores, histories = {}, [], []
    for name, test_set in results.test_sets.items():
        test_sets[name] = file = file_for("test_sets", name)
        write_json(folder / file, FORMAT, asdict(test_set))
    for (name, system, seed), score in results.scores.items():
        file = file_for("scores", name, system, seed)
        score.save(folder / file)
        scores.append({"test_set": name, "system": system, "seed": seed, "file": file})
    for (system, seed), history in results.histories.items():
        file = file_for("histories", system, seed)
        write_json(folder / file, FORMAT, asdict(history))
        histories.append({"system": system, "seed": seed, "file": file})
    index = {
        "profile": results.profile,
        "notice": results.notice,
        "record": results.record,
        "labels": results.labels,
        "test_sets": test_sets,
        "scores": scores,
        "density": {name: asdict(density) for name, density in results.density.items()},
        "win_ratios": [asdict(ratio) for ratio in results.win_ratios],
        "histories": histories,
    }
    write_json(folder / INDEX, FORMAT, index, indent=1)


def _read(folder: Path) -> Results:
    index = read_json(folder / INDEX, FORMAT)
    return Results(
        profile=index["profile"],
        notice=index["notice"],
        record=index["record"],
        labels=index.get("labels", {}),
        test_sets={
            name: TestSet(**read_json(folder / file, FORMAT)) for name, file in index["test_sets"].items()
        },
        scores={
            (row["test_set"], row["system"], row["seed"]): Score.load(folder / row["file"])
            for row in index["scores"]
        },
        density={name: Density(**counts) for name, counts in index["density"].items()},
        win_ratios=[WinRatio(**row) for row in index["win_ratios"]],
        histories={
            (row["system"], row["seed"]): History(**read_json(folder / row["file"], FORMAT))
            for row in index["histories"]
        },
    )
