"""Files to lines, however they were saved. Only a line end ends a line: never U+2028 or a form feed."""

import bz2
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.encoding import BOM, ENGLISH, decoded_lines
from gec_eb_lib.text.examples import composed

MAX_LINE_CHARS = 1_000_000  # a line may hold a whole essay
MAX_FILE_BYTES = 1 << 30  # unpacked, for files that are read whole; streams have no limit
_BLOCK_BYTES = 1 << 22
_GZIP_MAGIC = b"\x1f\x8b"
_BZIP2_MAGIC = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")  # then a block, or the end of an empty file


def read_text(path: Path, language: str = ENGLISH) -> str:
    """The whole file, with "\\n" for each line end."""
    return "".join(line + "\n" for line in _whole_lines(path, language))


def read_lines(path: Path | str, language: str = ENGLISH) -> list[str]:
    """One entry a line, without trailing spaces. Blank lines count, except those that end the file.

    `language` chooses the code page of a file that is not in Unicode.
    """
    lines = [composed(line.rstrip()) for line in _whole_lines(Path(path), language)]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def read_aligned(
    path: Path | str, n_expected: int, against: Path | str, language: str = ENGLISH
) -> list[str]:
    """Exactly one line for each of the `n_expected` sentences in `against`."""
    lines = [composed(line.rstrip()) for line in _whole_lines(Path(path), language)]
    while len(lines) > n_expected and not lines[-1]:
        lines.pop()
    if len(lines) != n_expected:
        raise GecError(
            f"{path} has {len(lines)} lines, but {against} has {n_expected} sentences: "
            "it must have one line for each, with no header"
        )
    return lines


def stream_lines(path: Path, language: str = ENGLISH) -> Iterator[str]:
    """Every line, without trailing spaces, in constant memory. The first block settles the encoding."""
    with _opened(path) as stream:
        for line in _bare_lines(stream, path, language, _BLOCK_BYTES):
            yield line.rstrip()


def check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise GecError(f"{path}: the file is over the limit of {MAX_FILE_BYTES:,} bytes; split it")


def _whole_lines(path: Path, language: str) -> Iterator[str]:
    content = io.BytesIO()
    with _opened(path) as stream:
        check_size(path, path.stat().st_size)
        while block := stream.read(_BLOCK_BYTES):
            content.write(block)
            check_size(path, content.tell())
    n_bytes = content.tell()
    content.seek(0)
    return _bare_lines(content, path, language, n_bytes + 1)


def _bare_lines(stream: IO[bytes], path: Path, language: str, n_sampled: int) -> Iterator[str]:
    for line in decoded_lines(stream, str(path), language, n_sampled, MAX_LINE_CHARS):
        yield line.rstrip("\r\n").lstrip(BOM)  # files joined by `cat` keep a mark at each seam


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    packing = ""
    try:
        with path.open("rb") as stream:
            head = stream.peek(10)
            packing = "gzip" if head.startswith(_GZIP_MAGIC) else "bzip2" if _BZIP2_MAGIC.match(head) else ""
            yield cast(IO[bytes], (gzip if packing == "gzip" else bz2).open(stream)) if packing else stream
    except (OSError, EOFError, zlib.error) as error:
        if reason := getattr(error, "strerror", None) or (not packing and error):
            raise GecError(f"{path}: {reason}") from error
        raise GecError(f"{path}: the {packing} file is damaged or cut short ({error})") from error
