"""GREEN (Koyama et al. 2024): an F2 over the n-grams that an output deletes, inserts and keeps.

A row is (tp, fp, fn) for n = 1, then for n = 2, and so on. Each sentence counts with its best reference.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gec_eb_lib.scoring.metrics.counts import ratio
from gec_eb_lib.scoring.metrics.metric import Metric, Options, Row, Rows, Statistics, digest_of_sentences
from gec_eb_lib.text.examples import Example, tokens

ORDER, BETA = 4, 2.0


class Green(Metric):
    name, label, key, row_length = "green", "GREEN", "green", 3 * ORDER

    def statistics(self, outputs: Sequence[str], gold: Sequence[Example], options: Options) -> Statistics:
        rows = (
            tuple(_row(example.source, output, reference) for reference in example.references)
            for output, example in zip(outputs, gold, strict=True)
        )
        return Statistics(tuple(rows), digest_of_sentences(gold))

    def choose(self, rows: Rows, beta: float) -> tuple[int, ...]:
        return tuple(int(self.quantities(np.array(own, float), beta)["value"].argmax()) for own in rows)

    def quantities(self, totals: np.ndarray, beta: float) -> dict[str, np.ndarray]:
        tp, fp, fn = np.moveaxis(totals.reshape(*totals.shape[:-1], ORDER, 3), -1, 0)  # each (..., ORDER)
        precision, recall = (ratio(tp, tp + wrong).prod(-1) ** (1 / ORDER) for wrong in (fp, fn))
        return {
            "value": (1 + BETA**2) * ratio(precision * recall, BETA**2 * precision + recall) * (recall > 0)
        }


def _row(source: str, output: str, reference: str) -> Row:
    counts: list[int] = []
    for n in range(1, ORDER + 1):
        before, made, wanted = (_ngrams(text, n) for text in (source, output, reference))
        kept = (before & made & wanted).total()
        rightly_changed = (before - (made | wanted)).total() + ((made & wanted) - before).total()
        over = ((before & wanted) - made).total() + (made - (before | wanted)).total()
        under = ((before & made) - wanted).total() + (wanted - (before | made)).total()
        counts += [kept + rightly_changed, over, under]
    return tuple(counts)


def _ngrams(sentence: str, n: int) -> Counter[tuple[str, ...]]:
    words = tokens(sentence.strip())
    return Counter(tuple(words[start : start + n]) for start in range(len(words) - n + 1))
