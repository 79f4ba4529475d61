"""The author's choice: which systems and test sets an exhibit shows, in which order, under which labels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gec_eb_lib.errors import GecError, NothingToShow
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import PER_RUN
from gec_eb_lib.runtime.parameters import parse_names
from gec_eb_lib.systems import LABELS, System, in_order

Names = str | Sequence[str] | None  # a list, or text such as "ce,da,dm"
Labels = Mapping[str, str] | None  # by the name of a system or a test set


@dataclass(frozen=True)
class Chosen(Results):
    """Results as one exhibit sees them."""

    order: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    has_chosen_tests: bool = False

    def system(self, name: str) -> System:
        system = super().system(name)
        return replace(system, label=self.labels.get(name, system.label))


def choose(results: Results, systems: Names = None, tests: Names = None, labels: Labels = None) -> Results:
    """What is not named stays as it is. A system is only ever tested against one that is shown."""
    present, test_names = systems_in(results), tests_in(results)
    order, tests = _names(systems, present, "system"), _names(tests, test_names, "test set")
    _names(list(labels or ()), [*present, *test_names, *LABELS, *results.left_out], "system or test set")
    chosen = results if isinstance(results, Chosen) else Chosen(**vars(results))
    if order:
        chosen = replace(chosen.keeping([run for run in chosen.all_runs() if run[0] in order]), order=order)
        chosen = replace(chosen, left_out=(*chosen.left_out, *(s for s in present if s not in order)))
    if tests:
        chosen = _on_tests(chosen, tests)
    chosen = replace(chosen, labels={**chosen.labels, **(labels or {})})
    shown = [chosen.system(name).label for name in systems_in(chosen)]
    if labels and (twice := [label for label in shown if shown.count(label) > 1]):
        raise GecError(f"two systems would have the label {twice[0]!r}; give each one of its own")
    relabelled = {
        name: replace(each, label=chosen.labels.get(name, each.label))
        for name, each in chosen.test_sets.items()
    }
    return replace(chosen, test_sets=relabelled)


def fits(results: Results, systems: Names, tests: Names, labels: Labels) -> bool:
    """Whether they have all that the author has named."""
    try:
        choose(results, systems, tests, labels)
    except NothingToShow:
        return False
    return True


def chosen_order(results: Results) -> tuple[str, ...]:
    """Empty, unless the author has named systems."""
    return results.order if isinstance(results, Chosen) else ()


def ordered(results: Results, names: Iterable[str]) -> list[str]:
    """In the author's order, or else in the paper's."""
    names = in_order(names)
    return [name for name in chosen_order(results) if name in names] or names


def systems_in(results: Results) -> list[str]:
    compared = (name for ratio in results.win_ratios for name in (ratio.model_a, ratio.model_b))
    return in_order([*(name for name, _ in results.all_runs()), *compared])


def tests_in(results: Results) -> list[str]:
    return list(dict.fromkeys([*results.test_sets, *(key[0] for key in results.scores)]))


def _on_tests(chosen: Chosen, tests: Sequence[str]) -> Chosen:
    parts: dict[str, Any] = {
        part: {key: value for key, value in getattr(chosen, part).items() if key[0] in tests}
        for part, its in PER_RUN.items()
        if its["corpus"] == "test set"
    }
    return replace(
        chosen,
        test_sets={name: chosen.test_sets[name] for name in tests if name in chosen.test_sets},
        # They were measured on the first test set alone.
        win_ratios=chosen.win_ratios if tests_in(chosen)[0] == tests[0] else [],
        left_out=(*chosen.left_out, *(name for name in tests_in(chosen) if name not in tests)),
        has_chosen_tests=True,
        **parts,
    )


def _names(given: Names, known: Sequence[str], kind: str) -> tuple[str, ...]:
    names = parse_names(given) if isinstance(given, str) else tuple(dict.fromkeys(given or ()))
    if strangers := [name for name in names if name not in known]:
        raise NothingToShow(f"these results have no {kind} {strangers[0]!r}; they have {', '.join(known)}")
    return names
