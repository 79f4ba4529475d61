"""Results add up over days and machines, as long as they were made under the same settings and data."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from gec_eb_lib.analysis.win_ratios import win_ratios
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import BASES, PER_RUN, SHARED, Run
from gec_eb_lib.results.records import Density, History
from gec_eb_lib.results.results import INDEX
from gec_eb_lib.runtime.files import short_digest
from gec_eb_lib.systems import BASE, CAO, SCHMALTZ, SHARED_SEED, base_seed_of

RN_SENT = "rn-sent"  # its row of Table 5 is summed afresh from its histories at each merge
# The parts that have a fingerprint of their own, beside those of their system and their corpus.
ANALYSES = {
    "sweeps": "thresholds",
    "dev_sweeps": "thresholds",
    "exposure": "exposure",
    "gold_tokens": "win ratios",
}


def merge_results(new: Results | Path | str, folder: Path | str, set_aside: Path | str = "") -> Results:
    """Adds results, or those of a run folder, to a results folder, and returns all that it then holds.

    What the folder holds under other settings or data stops the merge. If `set_aside` names a folder, it
    is taken out instead, and a copy of the earlier results goes there.
    """
    new = new if isinstance(new, Results) else Results.load(new)
    folder = Path(folder).resolve()
    folder = folder / "results" if (folder / "results" / INDEX).is_file() else folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        old = Results.load(folder) if (folder / INDEX).is_file() else None
        kept, outdated = _still_valid(old or Results(new.profile), new)
        if old and outdated:
            problem = f"{folder} holds results that were made under other settings or data: "
            problem += _explained(outdated, old, new)
            if not set_aside:
                raise GecError(f"{problem}. Use another folder, or give `set_aside` a folder to move them to")
            copy = Path(
                set_aside, short_digest(json.dumps([old.fingerprints, vars(old.record), list(old.scores)]))
            )
            old.save(copy)
            warnings.warn(f"{problem}. They are left out from now on, and kept in {copy}", GecWarning, 2)
        merged = _combined(kept, new)
        if merged != old:
            merged.save(folder)
    return merged


def _subjects(results: Results, part: str, key: tuple) -> list[str]:
    """The names of the fingerprints that one stored value depends on."""
    subjects = [f"system {key[-2]}", *([ANALYSES[part]] if part in ANALYSES else [])]
    if results.system(key[-2]).has_base and base_seed_of(key[-1]) != SHARED_SEED:
        subjects.append(BASES)
    if role := PER_RUN[part]["corpus"]:
        # A test set's fingerprint covers the base model too, which the second paper's systems do without.
        subjects.append(f"{role if results.system(key[-2]).paper == CAO else 'corpus'} {key[0]}")
    return subjects


def _paper_of(results: Results, fingerprint: str) -> str:
    kind, _, name = fingerprint.partition(" ")
    return results.system(name).paper if kind == "system" else SCHMALTZ if kind == "corpus" else CAO


def _still_valid(old: Results, new: Results) -> tuple[Results, set[str]]:
    """The part of `old` that the settings of `new` would make too, and what rules out the rest."""
    # In format 1, seeds always shared their base model.
    before, after = (each.fingerprints and {BASES: SHARED} | each.fingerprints for each in (old, new))
    same = {name for name in before if after.get(name) == before[name]}
    # What `new` does not know of holds too, if nothing of its paper has changed.
    changed = {_paper_of(old, name) for name in (before.keys() & after.keys()) - same - {BASES}}
    same |= {name for name in before.keys() - after.keys() if after and _paper_of(old, name) not in changed}
    outdated: set[str] = set()

    def holds(*subjects: str) -> bool:
        outdated.update(set(subjects) - same)
        return same.issuperset(subjects)

    parts: dict[str, Any] = {
        part: {key: value for key, value in getattr(old, part).items() if holds(*_subjects(old, part, key))}
        for part in PER_RUN
    }
    kept = replace(
        old,
        test_sets={name: each for name, each in old.test_sets.items() if f"test set {name}" in same},
        systems={name: own for name, own in old.systems.items() if f"system {name}" in same},
        density={name: row for name, row in old.density.items() if name != RN_SENT and holds("candidates")},
        fingerprints={name: digest for name, digest in old.fingerprints.items() if name in same},
        **parts,
    )
    return kept, outdated


def _combined(old: Results, new: Results) -> Results:
    # Trained again elsewhere, a model differs a little. One run's numbers must all come from the same one.
    twice = {
        run for run in old.runs.keys() & new.runs.keys() if old.runs[run].weights != new.runs[run].weights
    }
    n_old, n_new = _measurements(old), _measurements(new)
    from_old = {run for run in twice if n_old[run] > n_new[run]}
    if any(name == BASE for name, _ in twice) and any(name != BASE for name, _ in new.runs):
        message = "these results come from base models with equal settings but different weights"
        warnings.warn(f"{message}; the record of each run names its own", GecWarning, stacklevel=3)
    earlier, later = old.keeping(set(n_old) - (twice - from_old)), new.keeping(set(n_new) - from_old)
    parts: dict[str, Any] = {part: getattr(earlier, part) | getattr(later, part) for part in PER_RUN}
    return replace(
        new,
        test_sets=new.test_sets | old.test_sets | new.test_sets,  # in the order of `new`
        systems=old.systems | new.systems,
        fingerprints=old.fingerprints | new.fingerprints,
        density=new.density | old.density | _read_by_rn_sent(parts["histories"]),
        win_ratios=win_ratios(parts["gold_tokens"]) if parts["gold_tokens"] else new.win_ratios,
        **parts,
    )


def _measurements(results: Results) -> Counter[Run]:
    return Counter(key[-2:] for part in PER_RUN for key in getattr(results, part))


def _read_by_rn_sent(histories: Mapping[Run, History]) -> dict[str, Density]:
    logs = [history.logs for (system, _), history in histories.items() if system == RN_SENT]
    rows = [row for log in logs for row in log.get("sentences", [])]
    totals = (sum(row[name] for row in rows) for name in ("n_sentences", "n_erroneous", "n_edits"))
    return {RN_SENT: Density(*totals)} if rows else {}


def _explained(outdated: set[str], old: Results, new: Results) -> str:
    if not old.fingerprints:
        return "they have no fingerprints to compare"
    before, after = (dict(_flat(json.loads(json.dumps(vars(each.record))))) for each in (old, new))
    changed = [
        f"{name.removeprefix('settings.')}: {before[name]}, now {after[name]}"
        for name in before
        if name in after and before[name] != after[name] and name != "settings.notice"
    ]
    return ", ".join(sorted(outdated)) + (f" ({'; '.join(changed[:5])})" if changed else "")


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}".lstrip("."))
    else:
        yield name, value
