"""A score is its per-sentence statistics, and a signature that says what it may be compared with."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import read_json, short_digest, write_json
from gec_eb_lib.scoring.metrics import METRICS
from gec_eb_lib.scoring.metrics.counts import summarise
from gec_eb_lib.scoring.metrics.metric import Metric, Rows, TypedRows

FORMAT = 1


@dataclass(frozen=True)
class Signature:
    metric: str
    # A digest of the parsed gold, so line ends and encoding do not change it.
    gold: str
    # Where the gold edits come from: "annotated", "extracted" (by ERRANT) or "aligned" (word by word);
    # "sentences" for GLEU, which needs none.
    references: str
    tokenisation: str
    versions: str
    beta: float = 0.5
    # M2's settings.
    options: str = ""

    def __str__(self) -> str:
        beta = f"beta={self.beta:g}" if "beta" in METRICS[self.metric].reads else ""
        parts = (
            f"metric={self.metric} gold={self.gold} refs={self.references} tok={self.tokenisation}",
            beta,
            self.options,
            self.versions,
        )
        return " ".join(filter(None, parts))


@dataclass(frozen=True)
class Score:
    signature: Signature
    # statistics[sentence][annotator] is (tp, fp, fn), or the row that another metric describes.
    statistics: Rows
    # Indexed in the same way; ERRANT only.
    typed: tuple[tuple[TypedRows, ...], ...] | None = None

    def __repr__(self) -> str:
        return f"Score({self.value:.4f} [{self.signature}])"

    @property
    def metric(self) -> str:
        return self.signature.metric

    @property
    def scorer(self) -> Metric:
        return METRICS[self.metric]

    @property
    def measure(self) -> str:
        """What `value` is called, such as F0.5."""
        return self.scorer.measure(self.signature.beta)

    @property
    def value(self) -> float:
        """As a fraction."""
        return self._summary[self.scorer.key]

    @property
    def chosen(self) -> tuple[int, ...]:
        """For each sentence, which of its rows counts."""
        if self._chosen is None:
            raise GecError(f"{self.scorer.label} chooses no annotator: it averages over the references")
        return self._chosen

    @cached_property
    def table(self) -> np.ndarray:
        """(sentences, columns): what each sentence counts with, when the test set is resampled."""
        if self._chosen is None:
            counted: list[Any] = [np.mean(rows, axis=0) for rows in self.statistics]
        else:
            counted = [rows[index] for rows, index in zip(self.statistics, self._chosen, strict=True)]
        return np.array(counted, float).reshape(-1, self.scorer.row_length)

    @cached_property
    def _chosen(self) -> tuple[int, ...] | None:
        return self.scorer.choose(self.statistics, self.signature.beta)

    @cached_property
    def _summary(self) -> dict[str, float]:
        return self.scorer.summary(self.statistics, self.table, self.signature.beta)

    def summary(self) -> dict[str, float]:
        """`tp`, `fp`, `fn`, `precision`, `recall` and `f`; or the value alone, under a key such as `gleu`."""
        return dict(self._summary)

    def by_type(self) -> dict[str, dict[str, float]]:
        """A summary for each error type, as `errant_compare -cat 3` gives."""
        if self.typed is None:
            raise GecError(f"only ERRANT counts by error type, and this is a score of {self.metric}")
        totals: dict[str, tuple[int, int, int]] = {}
        for annotators, index in zip(self.typed, self.chosen, strict=True):
            for kind, tp, fp, fn in annotators[index]:
                before = totals.get(kind, (0, 0, 0))
                totals[kind] = (before[0] + tp, before[1] + fp, before[2] + fn)
        return {kind: summarise(*totals[kind], self.signature.beta) for kind in sorted(totals)}

    def subset(self, indices: Iterable[int]) -> "Score":
        """These sentences as a test set of their own: annotators are chosen afresh."""
        kept = [int(index) for index in indices]
        return Score(
            replace(self.signature, gold=short_digest(f"{self.signature.gold}{kept}")),
            tuple(self.statistics[index] for index in kept),
            None if self.typed is None else tuple(self.typed[index] for index in kept),
        )

    def save(self, path: str | Path, force: bool = False) -> None:
        """Counts and the names of error types; never a word of the corpus. It replaces only another score."""
        if not force:
            require_replaceable(Path(path))
        write_json(Path(path), FORMAT, self.to_dict())

    @classmethod
    def load(cls, path: str | Path) -> "Score":
        content = read_json(Path(path), FORMAT)
        try:
            return cls.from_dict(content)
        except (KeyError, TypeError, ValueError) as error:
            raise GecError(f"{path}: this is not a saved score ({error!r})") from error

    def to_dict(self) -> dict[str, Any]:
        return {"signature": vars(self.signature), "statistics": self.statistics, "typed": self.typed}

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Score":
        signature, typed = Signature(**content["signature"]), content["typed"]
        statistics = tuple(tuple(tuple(map(int, row)) for row in rows) for rows in content["statistics"])
        if any(set(map(len, rows)) != {METRICS[signature.metric].row_length} for rows in statistics):
            raise ValueError(f"its statistics are not those of {signature.metric}")
        if typed is not None:
            typed = tuple(tuple(tuple(map(tuple, rows)) for rows in sentence) for sentence in typed)
        return cls(signature, statistics, typed)


def require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    with suppress(GecError):
        if read_json(path, FORMAT).keys() == Score.load(path).to_dict().keys():
            return
    raise GecError(
        f"{path} would be replaced, but it is not a saved score. "
        "Choose another name, or replace it with --force (in Python, `force=True`)"
    )
