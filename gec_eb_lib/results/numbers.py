"""A run's numbers: enough of them to redraw every table and figure."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from gec_eb_lib.analysis.thresholds import Sweep
from gec_eb_lib.analysis.win_ratios import GoldTokens, WinRatio
from gec_eb_lib.errors import GecError
from gec_eb_lib.results.records import Density, Exposure, History, Record, RunRecord, TagMeasures, TestSet
from gec_eb_lib.scoring import Score
from gec_eb_lib.systems import System, system_named

# Among the fingerprints: whether seeds share a base model. It matters to all seeds but the first.
BASES, SHARED, OWN = "base models", "shared", "own"

Run = tuple[str, int]  # a system's name and a seed
OnCorpus = tuple[str, str, int]  # a corpus's name, and a run
Self = TypeVar("Self", bound="Numbers")


def _per_run(kind: type, corpus: str = "") -> Any:
    """A part with a value for each run. `corpus` is the role of the corpus that its keys start with."""
    return field(default_factory=dict, metadata={"kind": kind, "corpus": corpus})


@dataclass(frozen=True)
class Numbers:
    """Any part may be empty. The first test set is the one for Table 7 and Figure 3."""

    profile: str
    notice: str = ""  # the profile's caveat, which everything drawn from these numbers repeats
    record: Record = field(default_factory=Record)  # of the latest addition; `runs` has each run's
    systems: dict[str, System] = field(default_factory=dict)  # those that the profile defines
    test_sets: dict[str, TestSet] = field(default_factory=dict)
    # By "train", "bs-1", "bs-2" and so on; "rn-sent" is what that method read, summed over seeds.
    density: dict[str, Density] = field(default_factory=dict)
    win_ratios: list[WinRatio] = field(default_factory=list)
    # A digest of the settings and data behind each system, test set and analysis. Merging compares them.
    fingerprints: dict[str, str] = field(default_factory=dict)

    # Systems and test sets that were measured, but that this selection of the numbers drops. It is not saved.
    left_out: tuple[str, ...] = field(default=(), compare=False)

    scores: dict[OnCorpus, Score] = _per_run(Score, "test set")
    sweeps: dict[OnCorpus, Sweep] = _per_run(Sweep, "test set")  # `score_at` reads them
    exposure: dict[OnCorpus, Exposure] = _per_run(Exposure, "test set")
    tag_measures: dict[OnCorpus, TagMeasures] = _per_run(TagMeasures, "test set")
    # For tuning a threshold, and never to be reported.
    dev_scores: dict[OnCorpus, Score] = _per_run(Score, "dev set")
    dev_sweeps: dict[OnCorpus, Sweep] = _per_run(Sweep, "dev set")
    histories: dict[Run, History] = _per_run(History)
    gold_tokens: dict[Run, GoldTokens] = _per_run(GoldTokens)  # so that a model that is gone can be compared
    runs: dict[Run, RunRecord] = _per_run(RunRecord)

    def system(self, name: str) -> System:
        return system_named(name, self.systems)

    def score_at(self, test: str, system: str, seed: int, threshold: float, on_dev: bool = False) -> Score:
        """Of the edits with at least this confidence; with `on_dev`, on the test set's dev set."""
        scores, sweeps = (self.dev_scores, self.dev_sweeps) if on_dev else (self.scores, self.sweeps)
        corpus = self.test_sets[test].dev_name if on_dev and test in self.test_sets else test
        if (key := (corpus, system, seed)) not in sweeps:
            where = f"the dev set of {test}" if on_dev else test
            raise GecError(f"the results hold no edit confidences of {system}, seed {seed}, on {where}")
        return sweeps[key].at(threshold, scores[key])

    def all_runs(self) -> list[Run]:
        return sorted({key[-2:] for part in PER_RUN for key in getattr(self, part)})

    def keeping(self: Self, runs: Collection[Run]) -> Self:
        parts = {part: {k: v for k, v in getattr(self, part).items() if k[-2:] in runs} for part in PER_RUN}
        ratios = [r for r in self.win_ratios if all((m, r.seed) in runs for m in (r.model_a, r.model_b))]
        return replace(self, win_ratios=ratios, **parts)  # type: ignore[arg-type]

    def of_paper(self: Self, paper: str) -> Self:
        others = {run for run in self.all_runs() if self.system(run[0]).paper != paper}
        return self.keeping(set(self.all_runs()) - others) if others else self


PER_RUN = {each.name: each.metadata for each in fields(Numbers) if each.metadata}
