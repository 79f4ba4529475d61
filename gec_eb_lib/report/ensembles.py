"""What a table must say of the models behind an ensemble's row."""

from collections.abc import Iterable

from gec_eb_lib.report.selection import seeds_text
from gec_eb_lib.results import Results
from gec_eb_lib.results.records import RunRecord
from gec_eb_lib.systems import SHARED_SEED, system_named


def ensembled_systems(results: Results) -> set[str]:
    """Those whose ensemble has been scored."""
    return {
        (results.system(system).member or system)
        for _, system, _ in results.scores
        if system_named(system).is_ensemble
    }


def n_members(results: Results, ensemble: str) -> int:
    """Where the results do not list the members, each scored seed counts as one."""
    single = results.system(ensemble).member or ensemble
    scored = {seed for _, system, seed in results.scores if system == single}
    return len(_members(results, ensemble) or scored)


def member_notes(results: Results, systems: Iterable[str]) -> list[str]:
    """A merge keeps one model of a run that was trained twice, which need not be the ensemble's."""
    notes = []
    for ensemble in dict.fromkeys(system for system in systems if system_named(system).is_ensemble):
        single = results.system(ensemble).member or ensemble
        kept = {seed: run.weights for (system, seed), run in results.runs.items() if system == single}
        members = _members(results, ensemble)
        if others := [seed for seed, weights in members.items() if kept.get(seed, weights) != weights]:
            label, alone = (results.system(system).label for system in (ensemble, single))
            notes.append(
                f"{label} and {alone} hold different trainings of {seeds_text(others)}, with equal settings. "
                "Part of their difference may be the models'."
            )
    return notes


def _members(results: Results, ensemble: str) -> dict[int, str]:
    listed = results.runs.get((ensemble, SHARED_SEED), RunRecord()).members
    return {member["seed"]: member["weights"] for member in listed}
