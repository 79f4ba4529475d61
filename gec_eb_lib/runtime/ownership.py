"""A file is replaced only if this package wrote it, and nobody has changed it since.

Each folder that we write in has a hidden record of what we wrote.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import read_json, replacing, write_json

FORMAT = 1
RECORD = ".gec-eb-written.json"
LOCK = ".gec-eb-written.lock"


def write_files(contents: Mapping[Path, bytes], force: bool = False) -> list[Path]:
    """Writes all of them, or none if one would replace a file of the user's."""
    if not force:
        require_ours(path for path, content in contents.items() if _digest_of(path) != _digest(content))
    for path, content in contents.items():
        with _record(path.parent) as record, replacing(path) as scratch:
            scratch.write_bytes(content)
            record[path.name] = _digest(content)
    return list(contents)


def require_ours(paths: Iterable[Path]) -> None:
    if foreign := [path for path in paths if not is_ours(path)]:
        more = f" (and {len(foreign) - 1} more)" if foreign[1:] else ""
        raise GecError(
            f"{foreign[0]}{more} would be replaced, but gec-eb did not "
            "write it, or it has been changed since. "
            "Move it, choose another folder, or replace it with --force (in Python, `force=True`)"
        )


def is_ours(path: Path) -> bool:
    """True of a file that is not there, too."""
    return not path.exists() or (_digest_of(path) or "?") == _read(path.parent).get(path.name)


def claim(paths: Iterable[Path]) -> None:
    """From now on these count as ours, as they are."""
    for path in filter(Path.is_file, paths):
        with _record(path.parent) as record:
            record[path.name] = _digest_of(path)


def remove_ours(paths: Iterable[Path]) -> None:
    for path in list(filter(is_ours, paths)):
        path.unlink(missing_ok=True)


@contextmanager
def _record(folder: Path) -> Iterator[dict[str, str]]:
    folder.mkdir(parents=True, exist_ok=True)
    # Notebooks that run at once write to one folder.
    with FileLock(folder / LOCK):
        record = _read(folder)
        yield record
        write_json(folder / RECORD, FORMAT, {"files": dict(sorted(record.items()))}, indent=1)


def _read(folder: Path) -> dict[str, str]:
    return read_json(folder / RECORD, FORMAT).get("files", {}) if (folder / RECORD).is_file() else {}


def _digest_of(path: Path) -> str:
    return _digest(path.read_bytes()) if path.is_file() else ""


def _digest(content: bytes) -> str:
    # Git may change line ends as it checks a file out.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
