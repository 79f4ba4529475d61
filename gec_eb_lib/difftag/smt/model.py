"""What the SMT system learns by counting, and the features of each way to translate a span."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gec_eb_lib.difftag.smt.ngrams import NgramModel, estimate
from gec_eb_lib.difftag.smt.phrases import Operation, PhraseTable, Translation, extract_table, operations
from gec_eb_lib.runtime.files import read_json, write_json
from gec_eb_lib.settings import Smt
from gec_eb_lib.text.examples import Example, tokens

FORMAT = 1
TABLE_FILE = "phrases.json"
LANGUAGE, OPERATIONS = "language", "operations"  # the two n-gram models, and their features
# A feature with no space in its name is dense. Tuning starts from these, and from 0 for the others.
FIRST_WEIGHTS = {LANGUAGE: 0.3, OPERATIONS: 0.1, "direct": 0.2, "inverse": 0.2}

Features = dict[str, float]


class Option(NamedTuple):
    end: int  # of its source span
    words: tuple[str, ...]
    word_ids: tuple[int, ...]
    operation_ids: tuple[int, ...]
    features: Features  # all but the n-gram models', which depend on what came before


@dataclass(frozen=True)
class SmtModel:
    table: PhraseTable
    language: NgramModel
    operations: NgramModel  # the operation sequence model
    phrase_length: int

    def options(self, words: Sequence[str], start: int) -> Iterator[Option]:
        """For the spans that begin at `start`. Any word can be copied."""
        for end in range(start + 1, min(start + self.phrase_length, len(words)) + 1):
            source = " ".join(words[start:end])
            copy = [Translation(source, 1, 0.0, 0.0)] if end == start + 1 else []
            for translation in self.table.get(source, copy):
                aligned, written = operations(source, translation.target), tuple(tokens(translation.target))
                features = edit_features(aligned, words, start) | {
                    "direct": translation.log_direct,
                    "inverse": translation.log_inverse,
                    "rarity": (translation.target != source) / translation.n_seen,
                    "phrases": 1,
                    "words": len(written),
                }
                ids = self.language.encode(written), self.operations.encode(map(" ".join, aligned))
                yield Option(end, written, *ids, features)

    def save(self, folder: Path) -> None:
        write_json(folder / TABLE_FILE, FORMAT, {"table": self.table, "phrase_length": self.phrase_length})
        self.language.save(folder, LANGUAGE)
        self.operations.save(folder, OPERATIONS)

    @classmethod
    def load(cls, folder: Path) -> "SmtModel":
        stored = read_json(folder / TABLE_FILE, FORMAT)
        table = {source: [Translation(*row) for row in rows] for source, rows in stored["table"].items()}
        ngrams = NgramModel.load(folder, LANGUAGE), NgramModel.load(folder, OPERATIONS)
        return cls(table, *ngrams, stored["phrase_length"])


def count_model(examples: Sequence[Example], settings: Smt) -> SmtModel:
    alignments = [operations(example.source, example.target) for example in examples]
    return SmtModel(
        extract_table(alignments, settings.phrase_length, settings.options),
        estimate((tokens(example.target) for example in examples), settings.order),
        estimate((list(map(" ".join, aligned)) for aligned in alignments), settings.order),
        settings.phrase_length,
    )


def edit_features(aligned: Sequence[Operation], words: Sequence[str], start: int) -> Features:
    """How many edits of each kind; and each edit alone, and with the source word on either or both sides."""
    names = []
    for old, new in aligned:
        after = start + bool(old)
        if old != new:
            left, right = words[start - 1] if start else "<s>", words[after] if after < len(words) else "</s>"
            names.append("substitutions" if old and new else "deletions" if old else "insertions")
            names += [f"{before} {old} {new} {behind}" for before in ("", left) for behind in ("", right)]
        start = after
    return dict(Counter(names))
