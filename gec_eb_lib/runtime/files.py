"""Where files live, and how they are written so that a crash never leaves half of one."""

import errno
import hashlib
import json
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError


def shipped(*parts: str) -> Path:
    """A path under `data/` or `notebooks/`: inside the package when installed, else beside it."""
    package = Path(__file__).parents[1]
    root = package / "shipped" if (package / "shipped").is_dir() else package.parent
    return root.joinpath(*parts)


def run_folder(chosen: str | Path | None, profile_name: str) -> Path:
    return Path(str(chosen or Path(os.environ.get("GEC_EB_RUNS") or "runs", profile_name))).expanduser()


def user_cache() -> Path:
    """Holds what is worth keeping across run folders and can always be made again."""
    if chosen := os.environ.get("GEC_EB_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gec-eb"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def explaining_full_disk(place: Path) -> Iterator[None]:
    """torch and safetensors report one as errors of their own, which at best quote the system's words."""
    try:
        yield
    except GecError:
        raise
    except Exception as error:
        told = f"{error} {error.__context__}"
        for words in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            if words in told:
                raise GecError(
                    f"cannot write {place}: {words}. Make room, and the same command goes on"
                ) from error
        raise


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, version: int, content: dict[str, Any], indent: int | None = None) -> None:
    """Every stored format carries its version under the key `format`."""
    separators = None if indent else (",", ":")
    text = json.dumps({"format": version, **content}, indent=indent, separators=separators)
    write_text(path, text + "\n")


def format_of(path: Path) -> object:
    return _parsed(path).get("format")


def _parsed(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise GecError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise GecError(f"{path}: the file is damaged ({error})") from error
    return content if isinstance(content, dict) else {}


def read_json(path: Path, version: int) -> dict[str, Any]:
    content = _parsed(path)
    if (found := content.pop("format", None)) != version:
        raise GecError(f"{path}: its format version is {found}, but this gec-eb reads version {version}")
    return content


def file_digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]


def short_names(paths: Sequence[Path]) -> list[str]:
    """What tells files apart: AMU and CAMB for conll14.AMU.txt and conll14.CAMB.txt, or else their folders
    too.
    """
    parts = [(*path.resolve().parent.parts, path.stem) for path in paths]
    depth = next(
        (
            n
            for n in range(1, max(map(len, parts), default=0))
            if len({own[-n:] for own in parts}) == len(parts)
        ),
        0,
    )
    if depth != 1:
        return ["/".join(own[-depth:]) for own in parts] if depth else list(map(str, paths))
    pieces = [path.stem.split(".") for path in paths]
    while len({own[0] for own in pieces}) == 1 < len(pieces) and all(
        own[1:] and own[1][:1].isalpha() for own in pieces
    ):
        pieces = [own[1:] for own in pieces]
    return [".".join(own) for own in pieces]
