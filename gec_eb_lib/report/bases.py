"""What a caption says of the base models behind its rows."""

from collections import Counter
from collections.abc import Iterable, Mapping

from gec_eb_lib.report.choice import ordered
from gec_eb_lib.report.selection import listing, replicates_of, seeds_on, seeds_text
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import Run
from gec_eb_lib.systems import System

SHARED = "The seeds share one base model."
OWN = "Each seed has its own base model, and differences are within the seeds that both systems have."


def base_notes(results: Results, systems: Iterable[str], means_on: Iterable[str] = ()) -> list[str]:
    """`means_on` are the test sets on which the exhibit sets the systems' means side by side."""
    runs = _runs(results, systems := list(systems))
    short = {k: n for test in means_on for k, n in short_of_replicates(results, test, systems).items()}
    if retrained := retrained_notes(results, (name for name, _ in runs)):
        return retrained + _short_notes(short)
    if len({results.runs[run].base_seed for run in runs}) > 1:
        return [OWN, *_short_notes(short)]
    return [SHARED] * (max(Counter(name for name, _ in runs).values(), default=0) > 1)


def short_of_replicates(results: Results, test: str, systems: Iterable[str]) -> dict[str, int]:
    """Those that lack a base model which another of them has, by label, with how many they have.

    A base model moves all of its systems alike, so their means do not compare with the others'.
    """
    bases = {name: replicates_of(results, name, seeds_on(results.scores, test, name)) for name in systems}
    every = set().union(*bases.values())
    return {results.system(name).label: len(own) for name, own in bases.items() if 0 < len(own) < len(every)}


def _short_notes(short: Mapping[str, int]) -> list[str]:
    groups = [
        f"{listing(label for label in short if short[label] == n)} ({n} base model{'s' * (n > 1)})"
        for n in sorted(set(short.values()))
    ]
    return [f"Means over fewer base models do not compare with the rest: {'; '.join(groups)}."] * bool(short)


def retrained_notes(results: Results, systems: Iterable[str]) -> list[str]:
    """Runs that were merged from several machines start from base models that differ by rounding."""
    groups: dict[str, list[Run]] = {}
    for run in (runs := _runs(results, systems)):
        groups.setdefault(results.runs[run].base_weights, []).append(run)
    if len(groups) <= len({results.runs[run].base_seed for run in runs}):
        return []

    def named(system: str, group: list[Run]) -> str:
        label, seeds = results.system(system).label, [seed for s, seed in group if s == system]
        has_all = len(seeds) == sum(s == system for s, _ in results.runs)
        return label if has_all else f"{label} ({seeds_text(seeds)})"

    listed = "; ".join(
        f"({number}) " + listing(named(system, group) for system in dict(group))
        for number, group in enumerate(groups.values(), 1)
    )
    return [
        f"These runs start from {len(groups)} base models, trained apart with equal settings: {listed}. "
        "Part of a difference between two groups may be the base models'."
    ]


def _runs(results: Results, systems: Iterable[str]) -> list[Run]:
    """Those of these systems that start from the profile's own base stages."""
    order = ordered(results, (results.system(system).member or system for system in systems))
    shown = [run for run, record in results.runs.items() if run[0] in order and record.base_weights]
    plain = (run for run in shown if not System(run[0]).settings)
    return sorted(plain, key=lambda run: (order.index(run[0]), run[1]))
