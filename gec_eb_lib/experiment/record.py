"""What each run was made with: settings, data, versions, hardware and time."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime, timezone
from importlib import metadata
from pathlib import Path
from typing import Any

from gec_eb_lib import __version__
from gec_eb_lib.experiment.base_model import base_model
from gec_eb_lib.experiment.cache import CONTENT, MANIFEST, Artifact, digest_of, read_content, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.profiles.variants import PARTS
from gec_eb_lib.results import Results
from gec_eb_lib.results.numbers import Run
from gec_eb_lib.results.records import History, Record, RunRecord
from gec_eb_lib.runtime.files import short_digest

PACKAGES_THAT_MOVE_SCORES = ("torch", "transformers", "fairseq", "errant", "spacy", "en_core_web_sm")


def training_record(space: Workspace, trained: Artifact) -> Artifact:
    """Made right after the model, since the results may be gathered later and on another machine."""
    base = base_model(space)

    def make(folder: Path) -> None:
        finished = datetime.fromtimestamp((trained.folder / MANIFEST).stat().st_mtime, timezone.utc)
        write_content(
            folder,
            **machine_record(space),
            finished=finished.isoformat(timespec="seconds"),
            seconds=read_content(trained.folder)["seconds"] if trained.kind != "initial" else 0.0,
            weights=weights_digest(trained),
            base_weights=weights_digest(base),
        )

    return space.cache.artifact("record", 1, make, [base, trained])


def profile_record(space: Workspace) -> Record:
    data = {"data": _data(space), "overlap": space.corpora.overlap()}
    return Record(**_as_stored({"settings": asdict(space.profile), **data, **machine_record(space)}))


def collect_training(results: Results, run: Run, space: Workspace, trained: Artifact, **more: Any) -> None:
    """Adds a model's history and its record, if it has been trained."""
    if trained.kind != "initial" and trained.exists():
        results.histories[run] = History(**read_content(trained.folder))
    if (recorded := training_record(space, trained)).exists():
        is_tuned = space.profile.system(run[0]).has_seeds
        every = asdict(space.profile.for_system(run[0])[1] if is_tuned else space.profile)
        settings = {name: every[name] for name in ("model", "base", "beam", *(PARTS if is_tuned else ()))}
        made_with = {
            "settings": settings,
            "base_seed": space.base_seed,
            "data": _data(space),
            **read_content(recorded.folder),
            **more,
        }
        results.runs[run] = RunRecord(**_as_stored(made_with))


def ensemble_record(recorded: Mapping[int, Artifact]) -> RunRecord:
    """From its members' training records, by seed. Its own `weights` change if any member's do."""
    weights = {seed: read_content(each.folder)["weights"] for seed, each in recorded.items()}
    members = [{"seed": seed, "weights": digest} for seed, digest in weights.items()]
    return RunRecord(short_digest("".join(weights.values())), members=members)


def _data(space: Workspace) -> dict[str, str]:
    return {name: space.corpora.digest(name) for name in space.profile.used_corpora}


def machine_record(space: Workspace) -> dict[str, Any]:
    versions = {"gec-eb": __version__, "python": platform.python_version()}
    for package in PACKAGES_THAT_MOVE_SCORES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {"versions": versions, "hardware": space.cache.hardware.describe()}


def weights_digest(trained: Artifact) -> str:
    files = [path for path in sorted(trained.folder.glob("[!.]*")) if path.name not in (CONTENT, MANIFEST)]
    return short_digest("".join(map(digest_of, files)))


def _as_stored(record: dict[str, Any]) -> dict[str, Any]:
    """Tuples become lists, so that a record equals itself once saved and loaded."""
    return json.loads(json.dumps(record))
