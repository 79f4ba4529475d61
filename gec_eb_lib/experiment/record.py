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
from gec_eb_lib.experiment.base_model import base_model, base_stages
from gec_eb_lib.experiment.cache import CONTENT, MANIFEST, Artifact, digest_of, read_content, write_content
from gec_eb_lib.experiment.workspace import Workspace
from gec_eb_lib.profiles.profile import BASE
from gec_eb_lib.profiles.variants import PARTS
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
            seconds=read_content(trained.folder)["seconds"] if trained.needs else 0.0,
            weights=weights_digest(trained),
            base_weights=weights_digest(base),
        )

    return space.artifact("record", 1, make, [base, trained])


def profile_record(space: Workspace) -> dict[str, Any]:
    data = {"data": _data(space), "overlap": space.overlap()}
    return _as_stored({"settings": asdict(space.profile), **data, **machine_record(space)})


def run_record(space: Workspace, system: str, recorded: Artifact) -> dict[str, Any]:
    if partner := space.of_partners().get(system):
        own = run_record(partner, BASE, recorded)
        return {key: value for key, value in own.items() if key != "base_weights"}  # it starts from none
    every = asdict(space.profile if system == BASE else space.profile.for_system(system)[1])
    settings = {name: every[name] for name in ("model", "base", "beam", *(() if system == BASE else PARTS))}
    record = {"settings": settings, "data": _data(space), **read_content(recorded.folder)}
    stages = base_stages(space)[1:]
    if system == BASE and all(stage.exists() for stage in stages):  # its history is of the last alone
        record["stage_seconds"] = [read_content(stage.folder)["seconds"] for stage in stages]
    return _as_stored(record)


def ensemble_record(recorded: Mapping[int, Artifact]) -> dict[str, Any]:
    """From its members' training records, by seed. Its own `weights` change if any member's do."""
    weights = {seed: read_content(each.folder)["weights"] for seed, each in recorded.items()}
    members = [{"seed": seed, "weights": digest} for seed, digest in weights.items()]
    return {"members": members, "weights": short_digest("".join(weights.values()))}


def _data(space: Workspace) -> dict[str, str]:
    return {name: space.digest(name) for name in space.profile.used_corpora}


def machine_record(space: Workspace) -> dict[str, Any]:
    versions = {"gec-eb": __version__, "python": platform.python_version()}
    for package in PACKAGES_THAT_MOVE_SCORES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {"versions": versions, "hardware": space.hardware.describe()}


def weights_digest(trained: Artifact) -> str:
    files = [path for path in sorted(trained.folder.glob("[!.]*")) if path.name not in (CONTENT, MANIFEST)]
    return short_digest("".join(map(digest_of, files)))


def _as_stored(record: dict[str, Any]) -> dict[str, Any]:
    """Tuples become lists, so that a record equals itself once saved and loaded."""
    return json.loads(json.dumps(record))
