"""GLEU (Napoles et al. 2016) as the JFLEG leaderboard computes it.

A row is (output length, reference length, credited n-grams for n = 1..4, output n-grams for n = 1..4).
"""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gec_eb_lib.scoring.metrics.metric import Metric, Options, Row, Rows, Statistics, digest_of_sentences
from gec_eb_lib.text.examples import Example

ORDER = 4
ROW_LENGTH = 2 + 2 * ORDER
N_DRAWS = 500


class Gleu(Metric):
    name, label, key, row_length = "gleu", "GLEU", "gleu", ROW_LENGTH

    def statistics(self, outputs: Sequence[str], gold: Sequence[Example], options: Options) -> Statistics:
        rows = (sentence_rows(e.source, text, e.references) for text, e in zip(outputs, gold, strict=True))
        return Statistics(tuple(rows), digest_of_sentences(gold))

    def quantities(self, totals: np.ndarray, beta: float) -> dict[str, np.ndarray]:
        return {"value": gleu_of_totals(totals)}

    def summary(self, rows: Rows, table: np.ndarray, beta: float) -> dict[str, float]:
        return {self.key: corpus_gleu(rows)}


def _ngrams(words: list[str]) -> Counter[tuple[str, ...]]:
    return Counter(
        tuple(words[start : start + n]) for n in range(1, ORDER + 1) for start in range(len(words) - n + 1)
    )


def sentence_rows(source: str, output: str, references: Sequence[str]) -> tuple[Row, ...]:
    output_words = output.split()
    in_source, in_output = _ngrams(source.split()), _ngrams(output_words)
    possible = [max(0, len(output_words) - n) for n in range(ORDER)]
    rows = []
    for reference in map(str.split, references):
        in_reference = _ngrams(reference)
        credit = [0] * ORDER
        for ngram, count in in_output.items():
            if ngram in in_reference:
                credit[len(ngram) - 1] += min(count, in_reference[ngram])
            else:  # Keeping what the annotator removed is penalised.
                credit[len(ngram) - 1] -= min(count, in_source[ngram])
        rows.append((len(output_words), len(reference), *(max(0, each) for each in credit), *possible))
    return tuple(rows)


def gleu_of_totals(totals: np.ndarray) -> np.ndarray:
    """(..., ROW_LENGTH) -> (...). Any total of zero gives 0."""
    safe = np.where(totals > 0, totals, 1.0)
    brevity = np.minimum(0.0, 1 - safe[..., 1] / safe[..., 0])
    log_precision = np.log(safe[..., 2 : 2 + ORDER] / safe[..., 2 + ORDER :]).mean(-1)
    return np.where((totals > 0).all(-1), np.exp(brevity + log_precision), 0.0)


def corpus_gleu(statistics: Sequence[Sequence[Row]]) -> float:
    """The mean over draws of one reference a sentence, with the leaderboard's own random numbers."""
    n_references = np.array([len(rows) for rows in statistics], dtype=int)
    first_row = np.cumsum(n_references) - n_references
    table = np.array([row for rows in statistics for row in rows]).reshape(-1, ROW_LENGTH)
    totals = []
    for draw in range(N_DRAWS):
        # floor(random() * n) is Python 2's randint; Python 3's draws other references.
        generator = random.Random(101 * draw)
        uniform = np.array([generator.random() for _ in statistics])
        totals.append(table[first_row + (uniform * n_references).astype(int)].sum(0))
    return float(gleu_of_totals(np.array(totals)).mean())
