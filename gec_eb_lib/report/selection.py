"""What every table and figure takes from the results and from the paper, and the names that it shows."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import tomli

from gec_eb_lib.report.choice import Chosen, chosen_order, ordered
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import RunRecord
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.scoring import Score
from gec_eb_lib.scoring.significance import Estimate, resample
from gec_eb_lib.systems import LABELS, system_named

METHODS = tuple(LABELS)[1:]
MOST_ROWS = 10


@cache
def paper(name: str = "cao-2023") -> dict[str, Any]:
    return tomli.loads(shipped("data", "reported", f"{name}.toml").read_text(encoding="utf-8"))


def provenance(results: Results) -> str:
    return f"Profile: {results.profile}. {results.notice}".strip()


def system_label(system: str) -> str:
    """Of one of the paper's systems."""
    return system_named(system).label


def listing(labels: Iterable[str]) -> str:
    """Semicolons part the labels where a comma could be taken for one of their own."""
    labels = list(labels)
    has_comma = any("," in re.sub(r"\(.*?\)", "", label) for label in labels)
    return ("; " if has_comma else ", ").join(labels)


def seeds_text(seeds: Collection[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}"


def minus(label: str, baseline: str) -> str:
    return f"{label} − ({baseline})" if " + " in baseline else f"{label} − {baseline}"


def label_of_test(results: Results, name: str) -> str:
    labels = {key[0]: measures.test_label for key, measures in results.tag_measures.items()}
    labels |= results.labels if isinstance(results, Chosen) else {}
    return results.test_sets[name].label if name in results.test_sets else labels.get(name, name)


def scored_tests(results: Results) -> list[str]:
    scored = {test_set for test_set, _, _ in results.scores}
    return [name for name in results.test_sets if name in scored] + sorted(scored - {*results.test_sets})


def main_tests(results: Results) -> list[str]:
    """All but Table 13's, unless there are no others or the author has named them."""
    tests = scored_tests(results)
    if isinstance(results, Chosen) and results.has_chosen_tests:
        return tests
    return [name for name in tests if name not in paper()["table13"]["test_sets"]] or tests


def own_corpora(results: Results) -> set[str]:
    """Those that the profile defined, whatever they are called."""
    return {spec["name"] for spec in results.record.settings.get("corpora", [])}


def is_own_data(results: Results) -> bool:
    """A report on the user's own test sets has no place for the paper's numbers."""
    return bool(results.test_sets) and set(results.test_sets) <= own_corpora(results)


def dev_notes(results: Results, tests: Iterable[str]) -> list[str]:
    """Says which dev set the models had that were scored on `tests`, if the results know."""
    everywhere = {test_set.dev for test_set in results.test_sets.values()}
    known = [found for name in tests if (found := results.test_sets.get(name)) and found.dev]
    if not known:
        return []
    if len(results.test_sets) == 1:
        return [f"Dev set: {known[0].dev}."]
    if len(everywhere) == 1:
        return [f"One dev set, {known[0].dev}, served all test sets; the paper trains DM anew for each."]
    return ["Dev set: " + "; ".join(f"{found.dev} for {found.label}" for found in known) + "."]


def missing_notes(results: Results, absent: Mapping[str, str]) -> list[str]:
    """`absent` has labels by name. What the author has left out is not missing."""
    if chosen_order(results):
        return []
    listed = listing(label for name, label in absent.items() if name not in results.left_out)
    return [f"Not measured: {listed}."] if listed else []


def scores_by_system(results: Results, test_set: str) -> dict[str, list[Score]]:
    """One score for each seed."""
    keys = sorted(key for key in results.scores if key[0] == test_set)
    return {
        system: [results.scores[key] for key in keys if key[1] == system]
        for system in ordered(results, (key[1] for key in keys))
    }


def estimates_by_system(results: Results, test_set: str) -> dict[str, dict[str, Estimate]]:
    """A test set is resampled once, for all systems and for every table that asks."""
    scores = scores_by_system(results, test_set)
    replicates = tuple(
        replicates_of(results, name, seeds_on(results.scores, test_set, name)) for name in scores
    )
    return dict(zip(scores, _resampled(tuple(map(tuple, scores.values())), replicates), strict=True))


def seeds_on(part: Iterable[tuple[str, str, int]], test_set: str, system: str) -> list[int]:
    return sorted(key[2] for key in part if key[:2] == (test_set, system))


def replicates_of(results: Results, system: str, seeds: Iterable[int]) -> tuple[int, ...]:
    """The base model of each seed, unless some share one."""
    bases = tuple(results.runs.get((system, seed), RunRecord()).base_seed for seed in seeds)
    return bases if results.system(system).has_base and len(set(bases)) == len(bases) else ()


@lru_cache(maxsize=16)
def _resampled(
    systems: tuple[tuple[Score, ...], ...], replicates: tuple[tuple[int, ...], ...]
) -> list[dict[str, Estimate]]:
    return resample(systems, replicates=replicates) if systems else []


def main_systems(results: Results, systems: Collection[str]) -> list[str]:
    """Those of a main exhibit. Of many, the variants of the paper's methods go to one of their own."""
    if chosen_order(results) or len(systems) <= MOST_ROWS:
        return list(systems)
    return [name for name in systems if name in LABELS or results.system(name).family not in systems]
