"""The rows of a CSV, TSV or JSON Lines file, with their line numbers."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.columns import HEADER_ROWS, is_known_header
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.reading import MAX_LINE_CHARS, read_text, stream_lines

Row = tuple[int, list[str]]  # line number, cells

_QUOTING_LINES = 20_000  # how far evidence is sought that a spreadsheet saved a TSV
_QUOTED_CELL = re.compile(r'(?<![^\t\n])"[^"]*(?:""[^"]*)*"(?![^\t\n])')


def tsv_rows(path: Path, language: str) -> Iterator[Row]:
    """A line is a row, so that a stray quote cannot swallow the next, unless a spreadsheet quoted it."""
    lines = stream_lines(path, language)
    opening = list(itertools.islice(lines, _QUOTING_LINES))
    n_quotes = sum(line.count('"') for line in opening)
    while n_quotes % 2 and len(opening) < 2 * _QUOTING_LINES and (line := next(lines, None)) is not None:
        opening.append(line)  # to the end of a cell
        n_quotes += line.count('"')
    lines = itertools.chain(opening, lines)
    if _is_spreadsheet_quoted(opening):
        return _parsed(lines, "\t", path)
    return ((number, line.split("\t")) for number, line in enumerate(lines, 1))


def csv_rows(path: Path, language: str) -> tuple[Iterator[Row], str]:
    """As a spreadsheet writes them, and their delimiter: a comma, a semicolon or a tab."""
    lines = read_text(path, language).split("\n")
    delimiter = max(",;\t", key=lambda delimiter: _fit(lines, delimiter))
    return _parsed(lines, delimiter, path), delimiter


def json_records(path: Path, language: str = ENGLISH) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of JSON Lines or of one JSON array, after the place to name in a message about it."""
    lines = ((number, line) for number, line in enumerate(stream_lines(path, language), 1) if line)
    opening = list(itertools.islice(lines, 1))
    if opening and opening[0][1].lstrip().startswith("["):
        array = _parsed_json(read_text(path, language), path, 1)
        records = ((f"{path}, record {number}", record) for number, record in enumerate(array, 1))
    else:
        numbered = itertools.chain(opening, lines)
        records = ((f"{path}, line {number}", _parsed_json(line, path, number)) for number, line in numbered)
    for where, record in records:
        if not isinstance(record, dict):
            raise GecError(f"{where}: expected a JSON object, not {json.dumps(record)[:40]}")
        yield where, record


def _parsed_json(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise GecError(
            f"{path}, line {line}: expected one JSON object a line, or one array ({cause})"
        ) from error


def _is_spreadsheet_quoted(lines: list[str]) -> bool:
    """Every quote belongs to a whole quoted cell, in a pattern that quoted speech does not make."""
    text = "\n".join(lines)
    quoted, masked = _QUOTED_CELL.findall(text), _QUOTED_CELL.sub("\0", text)
    if not quoted or '"' in masked:
        return False
    if any("\t" in cell or "\n" in cell for cell in quoted):
        # Only the true reading gives rows of one width.
        if _n_widths(lines) > 1 and _n_widths(masked.split("\n")) <= _n_widths(lines):
            return True
        if _n_widths(masked.split("\n")) > _n_widths(lines) or "\t" not in masked:
            return False
    others = masked.replace("\0", "")
    n_with_commas = sum("," in cell for cell in quoted)
    return (
        any('""' in cell[1:-1] for cell in quoted)
        or (len(quoted) > 2 and not others.strip())
        or (n_with_commas > 2 and "," not in others)
    )


def _n_widths(lines: Iterable[str]) -> int:
    return len({line.count("\t") for line in lines if line})


def _parsed(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARS))
    ended = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        advice = "; a quote inside a quoted cell is written twice" if '"' in str(error) else ""
        raise GecError(f"{path}, line {number}: not valid CSV ({error}){advice}") from error


def _fit(lines: list[str], delimiter: str) -> tuple[bool, int, bool]:
    """Ranks delimiters: sentences are full of commas, so only the true one gives rows of one width."""
    rows = []
    with suppress(GecError):  # reading with the winner reports it
        for _, cells in itertools.islice(_parsed(lines, delimiter, Path()), 50):
            rows.append(cells)
    widths = [len(cells) for cells in rows if len(cells) > 1]
    has_header = any(map(is_known_header, rows[:HEADER_ROWS]))
    return has_header, max(map(widths.count, widths), default=0), bool(widths) and delimiter != ","
