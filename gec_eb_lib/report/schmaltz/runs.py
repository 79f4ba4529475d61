"""What the second paper's tables take from the results, and the names that they show."""

from statistics import fmean
from typing import Any

from gec_eb_lib.errors import NothingToShow
from gec_eb_lib.report.choice import chosen_order
from gec_eb_lib.report.score_rows import Row
from gec_eb_lib.report.selection import paper
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import TagMeasures
from gec_eb_lib.scoring.metrics.counts import precision_recall_f
from gec_eb_lib.systems import KINDS, System, in_order

UNITS = ("word", "charcnn", "char")
PAPER = "schmaltz-2017"
QUANTITIES = {"precision": "P", "recall": "R", "f": "F0.5"}
EACH_REFERENCE = "a sentence counts once for each of its references"


def runs_by_test(results: Results) -> dict[str, dict[str, dict[int, TagMeasures]]]:
    """By test set, system and seed."""
    if not results.tag_measures:
        raise NothingToShow("this needs a system of the second paper: train one first, such as smt")
    systems = {name: results.system(name) for _, name, _ in results.tag_measures}
    methods = in_order(system.member for system in systems.values())

    def place(system: System) -> tuple[object, ...]:
        """In the paper's order: by unit, and the plain LSTM before those with +BI and +DOM."""
        unit, *extras = system.name.split("+")
        lstm = (UNITS.index(unit), len(extras), extras) if system.kind == "lstm" else ()
        chosen = (*chosen_order(results), system.name).index(system.name)
        return chosen, list(KINDS).index(system.kind), methods.index(system.member), lstm

    found: dict[str, dict[str, dict[int, TagMeasures]]] = {}
    for test, name, seed in sorted(
        results.tag_measures, key=lambda key: (key[0], place(systems[key[1]]), key[2])
    ):
        found.setdefault(test, {}).setdefault(name, {})[seed] = results.tag_measures[test, name, seed]
    return found


def row_of(results: Results, name: str, seeds: Any) -> Row:
    return {"system": results.system(name).label, "origin": "measured", "seeds": len(seeds)}


def mean_scores(seeds: list[Any], beta: float = 0.5) -> dict[str, float]:
    """Of [tp, fp, fn] for each seed, in per cent."""
    scores = zip(*(precision_recall_f(tp, fp, fn, beta) for tp, fp, fn in seeds), strict=True)
    return {quantity: 100 * fmean(values) for quantity, values in zip(QUANTITIES, scores, strict=True)}


def scale_note() -> str:
    return f"The paper's models learn from {paper(PAPER)['training_sentences']:,} sentences."


def first(values: dict[Any, Any]) -> Any:
    return next(iter(values.values()))
