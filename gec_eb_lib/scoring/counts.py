"""From counts of edits to precision, recall and F, and each scorer's choice among annotators."""

from collections.abc import Callable, Sequence

# One sentence against one annotator: (tp, fp, fn) for M2 and ERRANT; `gleu.py` describes its own.
Row = tuple[int, ...]


def precision_recall_f(tp: int, fp: int, fn: int, beta: float) -> tuple[float, float, float]:
    """As in both official scorers, a ratio of nothing to nothing is 1."""
    precision = tp / (tp + fp) if tp + fp else 1.0
    recall = tp / (tp + fn) if tp + fn else 1.0
    denominator = beta**2 * precision + recall
    return precision, recall, (1 + beta**2) * precision * recall / denominator if denominator else 0.0


def summarise(tp: int, fp: int, fn: int, beta: float) -> dict[str, float]:
    precision, recall, f = precision_recall_f(tp, fp, fn, beta)
    return {"tp": tp, "fp": fp, "fn": fn, "precision": precision, "recall": recall, "f": f}


# The two rankings keep their scorers' order of operations, because a last bit can decide a tie.
def _m2_merit(tp: int, fp: int, fn: int, beta: float) -> tuple[float, ...]:
    at_stake = beta * beta * (tp + fn) + (tp + fp)
    return (1 + beta * beta) * tp / at_stake if at_stake else 1.0, tp, -at_stake


def _errant_merit(tp: int, fp: int, fn: int, beta: float) -> tuple[float, ...]:
    return round(precision_recall_f(tp, fp, fn, beta)[2], 4), tp, -fp, -fn


_MERITS: dict[str, Callable[[int, int, int, float], tuple[float, ...]]] = {
    "m2": _m2_merit,
    "errant": _errant_merit,
}


def choose_annotators(metric: str, statistics: Sequence[Sequence[Row]], beta: float) -> tuple[int, ...]:
    """For each sentence in turn, the first of the rows that do most for the corpus score so far."""
    merit = _MERITS[metric]
    tp = fp = fn = 0
    chosen = []
    for rows in statistics:
        merits = [merit(tp + row[0], fp + row[1], fn + row[2], beta) for row in rows]
        best = merits.index(max(merits))
        chosen.append(best)
        tp, fp, fn = tp + rows[best][0], fp + rows[best][1], fn + rows[best][2]
    return tuple(chosen)
