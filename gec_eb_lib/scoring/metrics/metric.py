"""A metric is statistics for each sentence, and a value from their sum. N sentences, C columns."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gec_eb_lib.runtime.files import short_digest
from gec_eb_lib.text.examples import Example

# Goes up whenever a change could move a count, so that older scores are no longer compared.
RULES = "rules=1"

Row = tuple[int, ...]  # one sentence against one annotator
Rows = tuple[tuple[Row, ...], ...]  # by sentence and annotator
TypedRows = tuple[tuple[str, int, int, int], ...]  # (error type, tp, fp, fn) for each type in a row


@dataclass(frozen=True)
class Options:
    """Those of `score`. Each metric lists the ones that it reads."""

    beta: float = 0.5
    reference_mode: str | None = None
    max_unchanged_words: int = 2
    ignore_whitespace_casing: bool = False


class Statistics(NamedTuple):
    """The rows, and the parts of their signature that the metric knows."""

    rows: Rows
    gold: str
    references: str = "sentences"
    options: str = ""
    typed: tuple[tuple[TypedRows, ...], ...] | None = None


class Metric(ABC):
    name: str  # as it is typed
    label: str  # as it is printed
    key: str  # of its value, in summaries and CSV files
    row_length: int
    reads: tuple[str, ...] = ()  # fields of `Options`
    counts_edits = False  # then it has a precision and a recall
    needs_english = False

    @abstractmethod
    def statistics(self, outputs: Sequence[str], gold: Sequence[Example], options: Options) -> Statistics: ...

    @abstractmethod
    def quantities(self, totals: np.ndarray, beta: float) -> dict[str, np.ndarray]:
        """(..., C) sums over sentences -> the (...) "value", and any other quantities."""

    def prepare(self, systems: Sequence[Sequence[str]], gold: Sequence[Example]) -> None:  # noqa: B027
        """Does once what the statistics of all these systems' outputs would each do anew."""

    def versions(self) -> str:
        """Of all that decides a count. It fails if something that the metric needs is not installed."""
        return RULES

    def measure(self, beta: float) -> str:
        """What its value is called."""
        return self.label

    def choose(self, rows: Rows, beta: float) -> tuple[int, ...] | None:
        """For each sentence, the row that counts. None, if a sentence counts with the mean of its rows."""
        return None

    def summary(self, rows: Rows, table: np.ndarray, beta: float) -> dict[str, float]:
        """`table` is (N, C): what each sentence counts with."""
        return {self.key: float(self.quantities(table.sum(0), beta)["value"])}


def digest_of_sentences(gold: Sequence[Example]) -> str:
    """The `gold` of a metric that reads no edits."""
    return short_digest(json.dumps([(example.source, example.references) for example in gold]))
