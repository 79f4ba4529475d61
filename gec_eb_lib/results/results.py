"""What a run leaves behind: numbers only, and enough of them to redraw every table and figure."""

import re
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.analysis.win_ratios import GoldTokens, WinRatio
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import read_json, write_json
from gec_eb_lib.scoring import Score

FORMAT = 1
INDEX = "results.json"


@dataclass(frozen=True)
class TestSet:
    """`lengths` and `n_edits` hold each sentence's source tokens and gold edits."""

    __test__ = False  # pytest would take the name for a test class

    label: str
    metric: str
    lengths: list[int]
    n_edits: list[int]
    dev: str = ""  # the label of the dev set of the models that are scored on it
    dev_name: str = ""  # its name, as in `Results.dev_scores`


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
class Exposure:
    """Exposure bias: the gold edits that lie after the first mistake of a model's output.

    Each row is [sentence, source words since the mistake, own, gold]. `own` is 1 if the model makes the
    edit after reading its own output up to there, and `gold` if it does after reading the target.
    """

    edits: list[list[int]]


@dataclass(frozen=True)
class History:
    """Rows of logs["updates"] hold update, loss and rate.

    DM adds logs["scorer"], whose rows hold update, and rewards and probabilities as lists by beam rank.
    """

    seconds: float
    logs: dict[str, list[dict[str, Any]]]


@dataclass(frozen=True)
class DiffTagRun:
    """A system of the second paper on one test set. Each list of counts is [tp, fp, fn]."""

    test_label: str
    dev_label: str
    bias: float | None  # the best on the dev set; None for a system without tags
    grid: list[list[float]]  # [bias, tp, fp, fn] by M2 on the dev set
    gleu: float
    detection: list[int]  # of sentences that need a change
    replacements: dict[str, list[int]]  # by the appendix's groups
    n_parameters: int
    seconds: float  # of all training and, for SMT, tuning
    record: dict[str, Any]


# The parts of `Results` that hold something for each run: the type of a value, and what its key is made of.
PER_RUN: dict[str, tuple[Any, tuple[str, ...]]] = {
    "scores": (Score, ("test_set", "system", "seed")),
    "sweeps": (Sweep, ("test_set", "system", "seed")),
    "exposure": (Exposure, ("test_set", "system", "seed")),
    "dev_scores": (Score, ("dev_set", "system", "seed")),
    "dev_sweeps": (Sweep, ("dev_set", "system", "seed")),
    "histories": (History, ("system", "seed")),
    "gold_tokens": (GoldTokens, ("system", "seed")),
    "runs": (dict, ("system", "seed")),
    "difftag_scores": (Score, ("difftag_test", "difftag_system", "seed")),
    "difftag_runs": (DiffTagRun, ("difftag_test", "difftag_system", "seed")),
}


@dataclass(frozen=True)
class Results:
    """Any part may be empty. The first test set is the one for Table 7 and Figure 3."""

    profile: str
    # The profile's caveat, which everything drawn from these numbers repeats.
    notice: str = ""
    # The settings, data hashes, versions and hardware of the latest addition; `runs` has those of each run.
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
    # Keyed as `scores` are. `score_at` reads the sweeps.
    sweeps: dict[tuple[str, str, int], Sweep] = field(default_factory=dict)
    exposure: dict[tuple[str, str, int], Exposure] = field(default_factory=dict)
    # By dev set, system and seed. They are for tuning a threshold, and never to be reported.
    dev_scores: dict[tuple[str, str, int], Score] = field(default_factory=dict)
    dev_sweeps: dict[tuple[str, str, int], Sweep] = field(default_factory=dict)
    # By system and seed, so that a later run can be compared with a model that is gone.
    gold_tokens: dict[tuple[str, int], GoldTokens] = field(default_factory=dict)
    runs: dict[tuple[str, int], dict[str, Any]] = field(default_factory=dict)
    # A digest of the settings and data behind each system, test set and analysis. Merging compares them.
    fingerprints: dict[str, str] = field(default_factory=dict)
    # The second paper's, by test set, system and seed. The scores are M2's.
    difftag_scores: dict[tuple[str, str, int], Score] = field(default_factory=dict)
    difftag_runs: dict[tuple[str, str, int], DiffTagRun] = field(default_factory=dict)

    def score_at(self, test: str, system: str, seed: int, threshold: float, on_dev: bool = False) -> Score:
        """Of the edits with at least this confidence; with `on_dev`, on the test set's dev set."""
        scores, sweeps = (self.dev_scores, self.dev_sweeps) if on_dev else (self.scores, self.sweeps)
        corpus = self.test_sets[test].dev_name if on_dev and test in self.test_sets else test
        if (key := (corpus, system, seed)) not in sweeps:
            where = f"the dev set of {test}" if on_dev else test
            raise GecError(f"the results hold no edit confidences of {system}, seed {seed}, on {where}")
        return sweeps[key].at(threshold, scores[key])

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
    foreign = names - {INDEX, "test_sets", *PER_RUN} if INDEX in names else names
    if INDEX in names and not foreign:
        index = (folder / INDEX).read_text(encoding="utf-8", errors="replace")
        inside = (
            path.relative_to(folder).as_posix() for path in folder.glob("*/*") if path.name != ".DS_Store"
        )
        foreign = {name for name in inside if f'"{name}"' not in index}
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

    test_sets = {}
    for name, test_set in results.test_sets.items():
        test_sets[name] = file = file_for("test_sets", name)
        write_json(folder / file, FORMAT, asdict(test_set))
    listed: dict[str, list[dict[str, Any]]] = {part: [] for part in PER_RUN}
    for part, (kind, key_names) in PER_RUN.items():
        for key, value in getattr(results, part).items():
            file = file_for(part, *key)
            if kind is Score:
                value.save(folder / file)
            else:
                write_json(folder / file, FORMAT, value if kind is dict else vars(value))
            listed[part].append({**dict(zip(key_names, key, strict=True)), "file": file})
    index = {
        "profile": results.profile,
        "notice": results.notice,
        "record": results.record,
        "labels": results.labels,
        "test_sets": test_sets,
        "density": {name: asdict(density) for name, density in results.density.items()},
        "win_ratios": [asdict(ratio) for ratio in results.win_ratios],
        **listed,
        "fingerprints": results.fingerprints,
    }
    write_json(folder / INDEX, FORMAT, index, indent=1)


def _read(folder: Path) -> Results:
    def value(kind: Any, file: str) -> Any:
        return Score.load(folder / file) if kind is Score else kind(**read_json(folder / file, FORMAT))

    index = read_json(folder / INDEX, FORMAT)
    per_run: dict[str, Any] = {
        part: {tuple(row[name] for name in names): value(kind, row["file"]) for row in index.get(part, [])}
        for part, (kind, names) in PER_RUN.items()
    }
    return Results(
        profile=index["profile"],
        notice=index["notice"],
        record=index["record"],
        labels=index.get("labels", {}),
        test_sets={name: value(TestSet, file) for name, file in index["test_sets"].items()},
        density={name: Density(**counts) for name, counts in index["density"].items()},
        win_ratios=[WinRatio(**row) for row in index["win_ratios"]],
        fingerprints=index.get("fingerprints", {}),
        **per_run,
    )
