"""The parts of `Results`, other than scores."""

from dataclasses import dataclass, field
from typing import Any

from gec_eb_lib.systems import SHARED_SEED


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
class TagMeasures:
    """What the second paper measures of a system on a test set, beside M2. Counts are [tp, fp, fn]."""

    test_label: str
    dev_label: str
    bias: float | None  # the best on the dev set; None for a system without tags
    grid: list[list[float]]  # [bias, tp, fp, fn] by M2 on the dev set
    gleu: float
    detection: list[int]  # of sentences that need a change
    replacements: dict[str, list[int]]  # by the appendix's groups
    n_parameters: int
    seconds: float  # of all training and, for SMT, tuning


@dataclass(frozen=True, kw_only=True)
class _MadeWith:
    settings: dict[str, Any] = field(default_factory=dict)  # with the keys of a profile
    data: dict[str, str] = field(default_factory=dict)  # each corpus's digest
    versions: dict[str, str] = field(default_factory=dict)  # of the packages that move scores
    hardware: str = ""


@dataclass(frozen=True)
class Record(_MadeWith):
    """What a profile was run with."""

    overlap: list[dict[str, Any]] = field(default_factory=list)  # the rows of `count_overlap`


@dataclass(frozen=True)
class RunRecord(_MadeWith):
    """What one system and seed was made with. Weights are known by a digest."""

    weights: str = ""
    # The base model that it started from, whose own run is ("base", base_seed).
    base_weights: str = ""
    base_seed: int = SHARED_SEED
    members: list[dict[str, Any]] = field(default_factory=list)  # an ensemble's, each a seed and its weights
    finished: str = ""
    seconds: float = 0.0  # of its last stage
    stage_seconds: list[float] | None = None  # a base model's, for each stage
