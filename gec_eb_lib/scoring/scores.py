"""A score is its per-sentence statistics, and a signature that says what it may be compared with."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from gec_eb_lib.errors import GecError
from gec_eb_lib.files import read_json, write_json
from gec_eb_lib.scoring import gleu
from gec_eb_lib.scoring.counts import Row, choose_annotators, summarise

FORMAT = 1
METRICS = ("m2", "errant", "gleu")

# One sentence against one annotator: (error type, tp, fp, fn) for each type that occurs.
TypedRows = tuple[tuple[str, int, int, int], ...]


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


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
        beta = "" if self.metric == "gleu" else f"beta={self.beta:g}"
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
    # statistics[sentence][annotator] is (tp, fp, fn), or a row of `gleu.py`.
    statistics: tuple[tuple[Row, ...], ...]
    # Indexed in the same way; ERRANT only.
    typed: tuple[tuple[TypedRows, ...], ...] | None = None

    def __repr__(self) -> str:
        return f"Score({self.value:.4f} [{self.signature}])"

    @property
    def metric(self) -> str:
        return self.signature.metric

    @cached_property
    def chosen(self) -> tuple[int, ...]:
        """For each sentence, which of its rows counts. GLEU draws references and chooses none."""
        if self.metric == "gleu":
            raise GecError("GLEU chooses no annotator: it averages over random draws of references")
        return choose_annotators(self.metric, self.statistics, self.signature.beta)

    @cached_property
    def value(self) -> float:
        """F or GLEU, as a fraction."""
        return gleu.corpus_gleu(self.statistics) if self.metric == "gleu" else self.summary()["f"]

    def summary(self) -> dict[str, float]:
        """`tp`, `fp`, `fn`, `precision`, `recall` and `f`; or `gleu`."""
        if self.metric == "gleu":
            return {"gleu": self.value}
        counted = [rows[index] for rows, index in zip(self.statistics, self.chosen, strict=True)]
        tp, fp, fn = (sum(row[column] for row in counted) for column in range(3))
        return summarise(tp, fp, fn, self.signature.beta)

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
        write_json(Path(path), FORMAT, asdict(self))

    @classmethod
    def load(cls, path: str | Path) -> "Score":
        content = read_json(Path(path), FORMAT)
        try:
            signature, typed = Signature(**content["signature"]), content["typed"]
            statistics = tuple(tuple(tuple(map(int, row)) for row in rows) for rows in content["statistics"])
            if typed is not None:
                typed = tuple(tuple(tuple(map(tuple, rows)) for rows in sentence) for sentence in typed)
        except (KeyError, TypeError, ValueError) as error:
            raise GecError(f"{path}: this is not a saved score ({error!r})") from error
        width = gleu.ROW_LENGTH if signature.metric == "gleu" else 3
        if signature.metric not in METRICS or any(set(map(len, rows)) != {width} for rows in statistics):
            raise GecError(f"{path}: its statistics are not those of {signature.metric}")
        return cls(signature, statistics, typed)


def require_replaceable(path: Path) -> None:
    if not path.exists():
        return
    with suppress(GecError):
        if read_json(path, FORMAT).keys() == vars(Score.load(path)).keys():
            return
    raise GecError(
        f"{path} would be replaced, but it is not a saved score. "
        "Choose another name, or replace it with --force (in Python, `force=True`)"
    )
