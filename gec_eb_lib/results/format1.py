"""The one migration: results and run folders of format 1, read as format 2. It changes no number or model.

Format 1 kept a file for each value, the second paper's numbers apart, and no index of models.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.results.numbers import PER_RUN, Numbers
from gec_eb_lib.runtime import ownership
from gec_eb_lib.runtime.files import read_json
from gec_eb_lib.systems import BASE, SHARED_SEED, VOTE

FORMAT = 1
_PARTS = (*PER_RUN, "difftag_scores", "difftag_runs")


def read_results(folder: Path) -> dict[str, Any]:
    """In the form in which format 2 stores them."""
    index = read_json(folder / "results.json", FORMAT)
    parts: dict[str, list[list[Any]]] = {
        part: [
            [*map(row.get, list(row)[:-1]), read_json(folder / row["file"], FORMAT)]
            for row in index.get(part, [])
        ]
        for part in _PARTS
    }
    parts["scores"] += parts.pop("difftag_scores")
    parts["tag_measures"] = parts.pop("difftag_runs")
    records = {(system, seed): measures.pop("record") for _, system, seed, measures in parts["tag_measures"]}
    parts["runs"] += [[*run, record] for run, record in records.items()]
    settings = index["record"].get("settings", {})
    systems = {own["name"]: own for own in settings.get("systems", ())}
    for name, label in index.get("labels", {}).items():
        systems[name] = systems.get(name, {"name": name}) | {"label": label}
    partners = [{"name": partner["name"], "kind": "partner"} for partner in settings.get("partners", ())]
    return (index | parts) | {
        "systems": [*systems.values(), *partners, *[{"name": VOTE, "kind": "vote"}] * bool(partners)],
        "test_sets": {name: read_json(folder / file, FORMAT) for name, file in index["test_sets"].items()},
        "fingerprints": {
            re.sub("^difftag ", "", re.sub("^difftag test ", "corpus ", name)): digest
            for name, digest in index.get("fingerprints", {}).items()
        },
    }


def files_of_results(folder: Path) -> list[str]:
    index = read_json(folder / "results.json", FORMAT)
    return [*index["test_sets"].values(), *(row["file"] for part in _PARTS for row in index.get(part, []))]


def models_in(run: Path, results: Numbers) -> Iterator[dict[str, Any]]:
    """The fields of an `IndexedSystem` for each finished model, the better match of a system and seed last.

    A manifest names a method, which several systems may share, and a cache also keeps the models of earlier
    settings. The results settle both: they hold the training history or the measures of each current system.
    """
    paths = sorted(run.glob("cache/*/manifest.json"), key=lambda path: path.stat().st_mtime_ns)
    manifests = {path.parent.name: read_json(path, FORMAT) for path in paths}
    earlier = {need for name, each in manifests.items() if name.startswith("base-") for need in each["needs"]}
    settings, current = results.record.settings, []
    styles = {name: spec.tokenisation for name, spec in catalogue().items()}
    styles |= {spec["name"]: spec["tokenisation"] for spec in settings.get("corpora", ())}
    used = [styles[name] for name in settings.get("finetune", {}).get("corpora", ()) if name in styles]
    text = {"tokenisation": next(iter(used), "spacy"), "language": settings.get("language", "en")}

    def entry(system: str, seed: int, *folders: str, **more: Any) -> dict[str, Any]:
        fingerprint = results.fingerprints.get(f"system {system}", "")
        return (
            {"system": results.system(system), "seed": seed, "folders": folders, "fingerprint": fingerprint}
            | text
            | more
        )

    for name, manifest in manifests.items():
        own = manifest["settings"]
        if name.startswith("difftag-"):
            content = read_json(run / "cache" / name / "content.json", FORMAT)
            trained, options = (
                manifest["needs"][0],
                {"difftag": settings.get("difftag", {}), "bias": content["bias"]},
            )
            for (_, system, seed), measures in results.tag_measures.items():
                if vars(measures).items() <= content.items():
                    counted = manifests[trained]["needs"] if system == "smt" else []
                    current.append(entry(system, seed, trained, *counted, options=options))
        elif "method" in own or (name.startswith("base-") and name not in earlier):
            content = read_json(run / "cache" / name / "content.json", FORMAT)
            runs = [
                key for key, history in results.histories.items() if vars(history).items() <= content.items()
            ]
            current += [entry(*key, name) for key in runs]
            if not runs and "targets" not in own["data"]:
                is_current = not results.histories or _is_of_recorded_data(name, manifests, results)
                called = own.get("method", BASE).lower(), own.get("seed", SHARED_SEED)
                yield entry(*called, name, is_current=is_current, fingerprint="")
    yield from current
    voters = [each for each in current if each["system"].kind in ("base", "partner")]
    if VOTE in results.systems and len(voters) > len(settings.get("partners", ())) > 0:
        yield entry(VOTE, SHARED_SEED, *(each["folders"][0] for each in voters))


def _is_of_recorded_data(name: str, manifests: dict[str, Any], results: Numbers) -> bool:
    manifest = manifests.get(name, {"settings": {}, "needs": []})
    data = manifest["settings"].get("data")
    digests = data["corpora"] if isinstance(data, dict) else []
    return set(digests) <= set(results.record.data.values()) and all(
        _is_of_recorded_data(need, manifests, results) for need in manifest["needs"]
    )


def adopt_files(run: Path, drawn: list[Path]) -> None:
    """Format 1 did not record what it wrote, so its files may have been edited. Copies are kept."""
    if not (run / "notebooks" / ownership.RECORD).exists():
        executed = [path for path in run.glob("notebooks/*.ipynb") if b'"papermill": {' in path.read_bytes()]
        earlier, kept = [*executed, *drawn] if executed else [], run / "earlier-results" / "format-1"
        ownership.write_files({kept / path.relative_to(run): path.read_bytes() for path in earlier})
        ownership.claim(earlier)
