"""From what a user calls a model to its folder. It needs neither the profile nor the corpora."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gec_eb_lib.corpora.catalogue import catalogue
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.profiles.partners import VOTE
from gec_eb_lib.profiles.profile import BASE
from gec_eb_lib.results import Results
from gec_eb_lib.results.results import INDEX
from gec_eb_lib.runtime.files import read_json
from gec_eb_lib.runtime.parameters import parse_seeds
from gec_eb_lib.text.encoding import ENGLISH

FORMAT = 1
CARD = "gec-eb.json"  # in an exported folder: what the weights do not say
DEFAULT_STYLE = "spacy"
PREFERRED = ("dm", "da", "ce")
USE_TAGGED = "in Python, `DiffTagExperiment.tagged` runs those"

Run = tuple[str, int]  # a system and a seed


@dataclass(frozen=True)
class Located:
    name: str  # a model's folder, or a hub name
    description: str
    tokenisation: str  # of the text that it was trained on
    language: str = ENGLISH


def locate(names: Sequence[str | Path], method: str = "", seeds: object = "") -> list[Located]:
    """A run folder gives one model for each seed asked for, or all its voters; any other name gives one."""
    method = method.strip().lower()
    if not names or not all(map(str, names)):
        raise GecError("name a model: a run folder, a model's folder or a hub name")
    found, has_run = [], False
    for name in names:
        path = Path(name).expanduser()
        if (path / "cache").is_dir():
            found += _from_run(path, method, parse_seeds(seeds))
            has_run = True
        elif (path / INDEX).is_file() or (path / "results" / INDEX).is_file():
            raise GecError(f"{path} holds results but no weights; name a run folder that has its `cache`")
        elif (path / "manifest.json").is_file() and _writes_tags(read_json(path / "manifest.json", FORMAT)):
            raise GecError(f"{path} is a model that writes diff tags; {USE_TAGGED}")
        elif path.exists():
            found.append(Located(str(path), str(path), *_text_of(path)))
        elif path.is_absolute() or str(name).startswith(".") or (path.parent.name and path.parent.is_dir()):
            raise GecError(f"{path}: no such folder")
        else:
            found.append(Located(str(name), str(name), DEFAULT_STYLE))
    if (method not in ("", VOTE) or parse_seeds(seeds)) and not has_run:
        raise GecError(f"a method and a seed choose among a run folder's models, and {names[0]} is none")
    if method == VOTE and not (has_run or found[1:]):
        raise GecError(f"{names[0]} cannot vote alone; name another model, or a run folder with partners")
    return found


def _from_run(run: Path, method: str, seeds: Sequence[int]) -> list[Located]:
    results = Results.load(run) if (run / "results" / INDEX).is_file() else Results("")
    held = _models_in(run, results)
    if not held and results.difftag_runs:
        raise GecError(f"{run} holds only systems of the second paper; {USE_TAGGED}")
    if not held:
        raise GecError(f"{run} holds no trained model yet; `gec-eb reproduce` makes them")
    by_system: dict[str, list[int]] = {}
    for system, seed in sorted(held):
        by_system.setdefault(system, []).append(seed)
    voters = [BASE, *(each["name"] for each in results.record.get("settings", {}).get("partners", ()))]
    listing = ", ".join(
        system if system in voters else f"{system} (seed {','.join(map(str, numbers))})"
        for system, numbers in by_system.items()
    )
    if method == VOTE and voters[1:]:
        return [found for voter in voters for found in _from_run(run, voter, ())]
    others = sorted(by_system, key=lambda system: (system in voters, system != BASE))
    method = method or next(system for system in (*PREFERRED, *others) if system in by_system)
    if method not in by_system:
        raise GecError(f"{run} has no {method} model. It holds {listing}")
    found = []
    for seed in seeds if seeds and method not in voters else by_system[method][:1]:
        if (method, seed) not in held:
            raise GecError(f"{run} has no {method} model with seed {seed}. It holds {listing}")
        folder, *older = held[method, seed]
        if older:
            message = (
                f"{run} holds {len(older) + 1} {method} models with seed {seed} and different settings. "
                f"Using the newest, {folder.name}; for another, name its folder, such as {older[0]}"
            )
            warnings.warn(message, GecWarning, stacklevel=3)
        called = method if method in voters else f"{method}, seed {seed},"
        found.append(Located(str(folder), f"{called} from {run}, which holds {listing}", *_text_in(results)))
    return found


def _models_in(run: Path, results: Results) -> dict[Run, list[Path]]:
    """Finished models, newest first.

    A manifest names a method, which several systems may share, and a cache also keeps the models of earlier
    settings. The saved results settle both: they hold each current system's training history.
    """
    paths = sorted(run.glob("cache/*/manifest.json"), key=lambda path: -path.stat().st_mtime_ns)
    manifests = {path.parent: read_json(path, FORMAT) for path in paths}
    manifests = {folder: manifest for folder, manifest in manifests.items() if not _writes_tags(manifest)}
    stages = {folder: manifest for folder, manifest in manifests.items() if folder.name.startswith("base-")}
    earlier = {name for manifest in stages.values() for name in manifest.get("needs", ())}
    current: dict[Run, list[Path]] = {}
    others: dict[Run, list[Path]] = {}
    for folder, manifest in manifests.items():
        settings = manifest.get("settings", {})
        is_tuned = "method" in settings and "seed" in settings
        if not is_tuned and (folder not in stages or folder.name in earlier):
            continue
        content = read_json(folder / "content.json", FORMAT)
        called = (settings["method"].lower(), settings["seed"]) if is_tuned else (BASE, 0)
        names = [
            key for key, history in results.histories.items() if vars(history).items() <= content.items()
        ]
        for key in names:
            current.setdefault(key, [folder])
        if not names:
            others.setdefault(called, []).append(folder)
    return others | current


def _writes_tags(manifest: dict) -> bool:
    data = manifest.get("settings", {}).get("data")
    return isinstance(data, dict) and "targets" in data


def _text_of(path: Path) -> tuple[str, str]:
    """The tokenisation and the language of what a model was trained on."""
    if (path / CARD).is_file():
        card = read_json(path / CARD, FORMAT)
        return card.get("tokenisation", DEFAULT_STYLE), card.get("language", ENGLISH)
    run = path.resolve().parent.parent
    return _text_in(Results.load(run) if (run / "results" / INDEX).is_file() else Results(""))


def _text_in(results: Results) -> tuple[str, str]:
    """By the run's first fine-tuning corpus."""
    settings = results.record.get("settings", {})
    styles = {name: spec.tokenisation for name, spec in catalogue().items()}
    styles |= {spec["name"]: spec["tokenisation"] for spec in settings.get("corpora", ())}
    used = (styles[name] for name in settings.get("finetune", {}).get("corpora", ()) if name in styles)
    return next(used, DEFAULT_STYLE), settings.get("language", ENGLISH)
