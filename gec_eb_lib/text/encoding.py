"""The one place where bytes become text."""

import codecs
import io
import re
import sys
import warnings
from collections.abc import Iterator
from typing import IO, Any

from charset_normalizer import from_bytes

from gec_eb_lib.errors import GecError, GecWarning

ENGLISH = "en"
BOM = "\ufeff"
SAVE_AS_CSV = 'save its sheet as "CSV UTF-8" (File, Save As), and name that file'
# What Windows and its spreadsheets save a language in, where that is not cp1252.
CODE_PAGES = {
    "cp1250": ("bs", "cs", "hr", "hu", "pl", "ro", "sk", "sl", "sq"),
    "cp1251": ("be", "bg", "mk", "ru", "sr", "uk"),
    "cp1253": ("el",),
    "cp1254": ("az", "tr"),
    "cp1255": ("he",),
    "cp1256": ("ar", "fa", "ur"),
    "cp1257": ("et", "lt", "lv"),
    "cp1258": ("vi",),
    "cp874": ("th",),
    "cp932": ("ja",),
    "cp949": ("ko",),
    "gb18030": ("zh",),
}
_OFFICE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls
_UNDECODED = re.compile("[\udc80-\udcff]")  # what "surrogateescape" makes of a byte that is no character


def main_code(language: str) -> str:
    """`pt` for `pt-BR`."""
    return re.split("[-_]", language.strip().lower())[0]


def code_page(language: str) -> str:
    return next((page for page, codes in CODE_PAGES.items() if main_code(language) in codes), "cp1252")


def decoded_lines(
    stream: IO[bytes], name: str, language: str, n_sampled: int = 1 << 22, max_chars: int = sys.maxsize - 3
) -> Iterator[str]:
    """Each line with its line end, in constant memory. The first `n_sampled` bytes settle the encoding."""
    head = sample = stream.read(n_sampled)
    if head.startswith(_OFFICE_MAGIC):
        raise GecError(f"{name} is a zip archive or a workbook, not a text file; unpack it, or {SAVE_AS_CSV}")
    if len(head) == n_sampled and (end := head.rfind(b"\n") + 1):
        is_wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        sample = head[: end - end % 2 * is_wide]  # whole characters
    encoding = _encoding(sample, name, language)
    newline = "\r" if b"\r" in sample and b"\n" not in sample else "\n"
    text = io.TextIOWrapper(io.BufferedReader(_Resumed(head, stream)), encoding, "surrogateescape", newline)
    try:
        for number, line in enumerate(iter(lambda: text.readline(max_chars + 3), ""), 1):
            if "\0" in line and number == 1:
                raise GecError(f"{name} is not text that can be read; unpack it, or save it as UTF-8 text")
            if not line.isascii() and _UNDECODED.search(line):
                raise _undecodable(name, number)
            if len(line.rstrip("\r\n")) > max_chars:
                raise GecError(f"{name}, line {number}: over the limit of {max_chars:,} characters")
            yield line
    except UnicodeError as error:
        raise GecError(f"{name} is not valid {encoding} to its end; save it as UTF-8") from error


def _encoding(sample: bytes, name: str, language: str) -> str:
    as_utf8, page = sample.decode("utf-8", "replace"), code_page(language)
    n_faults, n_beyond_ascii = as_utf8.count("\ufffd"), len(as_utf8) - len(as_utf8.encode("ascii", "ignore"))
    # A code page can read any UTF-8, as in `donâ€™t`, so it is no candidate for a file that is mostly that.
    pages = [page] if 2 * n_faults > n_beyond_ascii else []
    candidates = ["utf_8", "utf_16", "utf_32", *pages]
    found = from_bytes(sample, cp_isolation=candidates, preemptive_behaviour=False).best()
    if found is None:
        advice = f"; it is not {page} either, and a profile's `language` chooses another" if pages else ""
        raise _undecodable(name, as_utf8.partition("\ufffd")[0].count("\n") + 1, advice)
    if found.encoding == page:
        message = (
            f"{name} is not UTF-8, so it was read as {page}; if its letters look wrong, save it as UTF-8"
        )
        warnings.warn(message, GecWarning, stacklevel=3)
    return found.encoding


def _undecodable(name: str, line: int, advice: str = "") -> GecError:
    return GecError(
        f"{name}, line {line}: this is not valid UTF-8{advice}. Mend the line, or save it as UTF-8"
    )


class _Resumed(io.RawIOBase):
    """A stream from its start, though `head` has been read: a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self.head, self.rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self.head.read(len(buffer)) or self.rest.read(len(buffer))
        buffer[: len(block)] = block
        return len(block)
