"""What the second paper's tables take from the results, and the names that they show."""

from statistics import fmean
from typing import Any

from gec_eb_lib.difftag.systems import LSTMS, PLAIN, SMT, TAGS, System
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import NothingToShow, in_order, paper, system_label
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import DiffTagRun
from gec_eb_lib.scoring.metrics.counts import precision_recall_f

PAPER = "schmaltz-2017"
QUANTITIES = {"precision": "P", "recall": "R", "f": "F0.5"}
EACH_REFERENCE = "a sentence counts once for each of its references"


def runs_by_test(results: Results) -> dict[str, dict[str, dict[int, DiffTagRun]]]:
    """By test set, system and seed."""
    if not results.difftag_runs:
        raise NothingToShow("this needs a system of the second paper: train one first, such as smt")
    methods = in_order(System(name).method for _, name, _ in results.difftag_runs)
    order = [*LSTMS, SMT, *(f"{method}+{kind}" for kind in (PLAIN, TAGS) for method in methods)]
    found: dict[str, dict[str, dict[int, DiffTagRun]]] = {}
    for test, name, seed in sorted(
        results.difftag_runs, key=lambda key: (key[0], order.index(key[1]), key[2])
    ):
        found.setdefault(test, {}).setdefault(name, {})[seed] = results.difftag_runs[test, name, seed]
    return found


def row_of(results: Results, name: str, seeds: Any) -> Row:
    return {"system": label_of(results, name), "origin": "measured", "seeds": len(seeds)}


def label_of(results: Results, name: str) -> str:
    system = System(name)
    is_method = system.kind in (PLAIN, TAGS)
    return f"{system_label(system.method, results.labels)}, {system.kind}" if is_method else name.upper()


def mean_scores(seeds: list[Any], beta: float = 0.5) -> dict[str, float]:
    """Of [tp, fp, fn] for each seed, in per cent."""
    scores = zip(*(precision_recall_f(tp, fp, fn, beta) for tp, fp, fn in seeds), strict=True)
    return {quantity: 100 * fmean(values) for quantity, values in zip(QUANTITIES, scores, strict=True)}


def scale_note() -> str:
    return f"The paper's models learn from {paper(PAPER)['training_sentences']:,} sentences."


def first(values: dict[Any, Any]) -> Any:
    return next(iter(values.values()))
