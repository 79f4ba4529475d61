"""Files to lines, however they were saved. Only a line end ends a line: never U+2028 or a form feed."""

import bz2
import gzip
import io
import re
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from bs4.dammit import UnicodeDammit

from gec_eb_lib.errors import GecError, GecWarning

MAX_LINE_CHARS = 1_000_000  # a line may hold a whole essay
MAX_FILE_BYTES = 1 << 30  # unpacked, for files that are read whole; streams have no limit
_BLOCK_BYTES = 1 << 22
_GZIP_MAGIC = b"\x1f\x8b"
_BZIP2_MAGIC = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)")  # then a block, or the end of an empty file
_OFFICE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_BOM = "\ufeff"
SAVE_AS_CSV = 'save its sheet as "CSV UTF-8" (File, Save As), and name that file'


def read_text(path: Path) -> str:
    """The whole file, with "\\n" for each line end."""
    return "".join(line + "\n" for line in _whole_lines(path))


def read_lines(path: Path) -> list[str]:
    """One entry a line, without trailing spaces. Blank lines count, except those that end the file."""
    lines = [line.rstrip() for line in _whole_lines(path)]
    while lines and not lines[-1]:
        lines.pop()
    return lines


def read_aligned(path: Path, n_expected: int, against: Path | str) -> list[str]:
    """Exactly one line for each of the `n_expected` sentences in `against`."""
    lines = [line.rstrip() for line in _whole_lines(path)]
    while len(lines) > n_expected and not lines[-1]:
        lines.pop()
    if len(lines) != n_expected:
        raise GecError(
            f"{path} has {len(lines)} lines, but {against} has {n_expected} sentences: "
            "it must have one line for each, with no header"
        )
    return lines


def stream_lines(path: Path) -> Iterator[str]:
    """Every line, without trailing spaces, in constant memory. The first block settles the encoding."""
    with _opened(path) as stream:
        head = stream.read(_BLOCK_BYTES)
        if len(head) == _BLOCK_BYTES and (after_line := head.rfind(b"\n") + 1):
            head = head[: after_line - after_line % 2]  # whole characters, in UTF-16 too
        stream.seek(0)
        for line in _decoded_lines(stream, head, path):
            yield line.rstrip()


def check_size(path: Path, n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise GecError(f"{path}: the file is over the limit of {MAX_FILE_BYTES:,} bytes; split it")


def _whole_lines(path: Path) -> Iterator[str]:
    content = io.BytesIO()
    with _opened(path) as stream:
        check_size(path, path.stat().st_size)
        while block := stream.read(_BLOCK_BYTES):
            content.write(block)
            check_size(path, content.tell())
    content.seek(0)
    return _decoded_lines(content, content.getvalue(), path)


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


def _decoded_lines(stream: IO[bytes], sample: bytes, path: Path) -> Iterator[str]:
    if sample.startswith(_OFFICE_MAGIC):
        raise GecError(f"{path} is a zip archive or a workbook, not a text file; unpack it, or {SAVE_AS_CSV}")
    # A fixed order (byte order mark, UTF-8, Windows-1252), so that a file reads the same everywhere.
    encoding = UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"
    newline = "\r" if b"\r" in sample and b"\n" not in sample else "\n"
    text = io.TextIOWrapper(stream, encoding=encoding, newline=newline)
    number = 0
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS + 3), ""), 1):
            line = line.rstrip("\r\n")
            if "\0" in line and number == 1:
                raise GecError(f"{path}: this is not a text file that can be read; save it as UTF-8 text")
            if len(line) > MAX_LINE_CHARS:
                raise GecError(f"{path}, line {number}: over the limit of {MAX_LINE_CHARS:,} characters")
            yield line.lstrip(_BOM)  # files joined by `cat` keep a mark at each seam
    except UnicodeError as error:
        raise GecError(f"{path}, after line {number}: not valid {encoding}; save it as UTF-8") from error
    finally:
        text.close()
    if not encoding.startswith("utf"):
        warnings.warn(
            f"{path} is not UTF-8, so it was read as {encoding}; if its letters look wrong, save it as UTF-8",
            GecWarning,
            stacklevel=2,
        )
