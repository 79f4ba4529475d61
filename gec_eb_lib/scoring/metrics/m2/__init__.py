"""M2, or MaxMatch (Dahlmeier and Ng 2012): the reading of an output that agrees most with each annotator.

`lattice` and `weights` define the graph. `sparse` searches it when it is thin, as for any sensible
output. Looping and unrelated outputs make it wide: `shortcut` settles nearly all of those, `dense` the rest.
"""

from collections.abc import Sequence

from gec_eb_lib.errors import naming
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.scoring.metrics.counts import EditMetric, digest_of_edits, is_annotated, pair_of
from gec_eb_lib.scoring.metrics.m2.sentence import sentence_rows
from gec_eb_lib.scoring.metrics.metric import Options, Statistics
from gec_eb_lib.scoring.time_limit import time_limit
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import Edit, Example


class MaxMatch(EditMetric):
    name, label = "m2", "M2"
    reads = ("beta", "reference_mode", "max_unchanged_words", "ignore_whitespace_casing")

    def statistics(self, outputs: Sequence[str], gold: Sequence[Example], options: Options) -> Statistics:
        annotated = is_annotated(gold, options)
        edits = list(map(_annotated if annotated else _aligned, gold))
        unchanged, ignoring, rows = options.max_unchanged_words, options.ignore_whitespace_casing, []
        for index, text in enumerate(progress(outputs, label="M2", unit="sentence")):
            source, output = map(list, pair_of(gold[index], text))
            with naming(f"sentence {index + 1}"), time_limit():
                rows.append(sentence_rows(source, output, edits[index], unchanged, ignoring))
        said = f"unchanged={unchanged}" + " ignore=whitespace,case" * ignoring
        return Statistics(
            tuple(rows), digest_of_edits(gold, edits), "annotated" if annotated else "aligned", said
        )

    def merit(self, tp: int, fp: int, fn: int, beta: float) -> tuple[float, ...]:
        at_stake = beta * beta * (tp + fn) + (tp + fp)
        return (1 + beta * beta) * tp / at_stake if at_stake else 1.0, tp, -at_stake


def _annotated(example: Example) -> list[tuple[Edit, ...]]:
    """Of equal annotators, the one with the lowest id counts."""
    return [edits for _, edits in sorted((example.edits or {0: ()}).items())]


def _aligned(example: Example) -> list[tuple[Edit, ...]]:
    return [tuple(word_edits(*map(" ".join, pair_of(example, text)))) for text in example.references]
