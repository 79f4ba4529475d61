"""Each stage's files lie under a key made of all that they depend on, so none is ever stale."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.experiment.keys import key_of, spelled
from gec_eb_lib.runtime import processes
from gec_eb_lib.runtime.files import explaining_full_disk, file_digest, read_json, write_json
from gec_eb_lib.runtime.hardware import Hardware

FORMAT = 1
MANIFEST = "manifest.json"  # written last: a folder without one is unfinished
CONTENT = "content.json"
RESUME_FILE = ".resume.pt"
LOCK = ".lock"


@dataclass(frozen=True)
class Artifact:
    root: Path
    kind: str
    version: int  # of the code that makes it: raised when the same settings come to give another result
    settings: dict[str, Any]
    needs: tuple["Artifact", ...]
    make: Callable[[Path], None]
    collective: bool = False  # whether every process takes part in `make`, or the first alone

    @cached_property
    def recipe(self) -> dict[str, Any]:
        settings = spelled(self.settings)
        return {"version": self.version, "settings": settings, "needs": [n.folder.name for n in self.needs]}

    @cached_property
    def folder(self) -> Path:
        return self.root / f"{self.kind}-{key_of(self.recipe)}"

    def is_whole(self) -> bool:
        """Changes nothing."""
        try:
            files = read_json(self.folder / MANIFEST, FORMAT)["files"]
            return all(digest_of(self.folder / name) == digest for name, digest in files.items())
        except (GecError, OSError, KeyError, AttributeError, ValueError):
            return False

    def is_whole_with_needs(self) -> bool:
        return self.is_whole() and all(need.is_whole_with_needs() for need in self.needs)

    def exists(self) -> bool:
        if not (self.folder / MANIFEST).exists():
            return False
        if self.is_whole():
            return True
        warnings.warn(f"{self.folder} is damaged, and will be made again", GecWarning, stacklevel=2)
        (self.folder / MANIFEST).unlink(missing_ok=True)
        return False

    def ensure(self) -> Path:
        """Makes it, and whatever it needs, unless it is there."""
        with explaining_full_disk(self.folder), ExitStack() as stack:
            if processes.is_first():
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(_lock(self.folder))
            if processes.from_all(processes.is_first() and self.exists())[0]:
                return self.folder
            for need in self.needs:
                need.ensure()
            self._tidy(keep=(LOCK, RESUME_FILE))
            if self.collective or processes.is_first():
                self.make(self.folder)
            if processes.is_first():
                files = {path.name: digest_of(path) for path in sorted(self.folder.glob("[!.]*"))}
                write_json(self.folder / MANIFEST, FORMAT, {**self.recipe, "files": files}, indent=1)
            self._tidy(keep=(LOCK,))  # only now: a kill while the model is saved must not cost the stage
            processes.from_all(None)
        return self.folder

    def _tidy(self, keep: tuple[str, ...]) -> None:
        """Hidden files are scratch, such as the half of a checkpoint that a killed run leaves."""
        for path in self.folder.glob(".*") if processes.is_first() else ():
            if path.name not in keep:
                with suppress(OSError):
                    path.unlink()

    def content(self) -> dict[str, Any]:
        return read_content(self.ensure())


@dataclass(frozen=True)
class Cache:
    root: Path
    hardware: Hardware  # its precision is part of every key

    def artifact(
        self,
        kind: str,
        version: int,
        make: Callable[[Path], None],
        needs: Sequence[Artifact] = (),
        collective: bool = False,
        **settings: Any,
    ) -> Artifact:
        settings["precision"] = str(self.hardware.dtype)
        return Artifact(self.root, kind, version, settings, tuple(needs), make, collective)


def write_content(folder: Path, **content: Any) -> None:
    if processes.is_first():
        write_json(folder / CONTENT, FORMAT, content)


def read_content(folder: Path) -> dict[str, Any]:
    return read_json(folder / CONTENT, FORMAT)


def digest_of(path: Path) -> str:
    status = path.stat()
    return _remembered_digest(path, status.st_size, status.st_ctime_ns)


@cache
def _remembered_digest(path: Path, size: int, changed: int) -> str:
    return file_digest(path)


def _lock(folder: Path) -> Any:
    lock = FileLock(folder / LOCK)
    try:
        return lock.acquire(timeout=10)
    except Timeout:
        warnings.warn(f"another run is making {folder}; waiting for it", GecWarning, stacklevel=3)
        return lock.acquire()
