"""Sentence pairs without edits: parallel text, TSV, CSV, Excel workbooks and JSON Lines."""

import contextlib
import csv
import itertools
import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text.examples import Example, tokens
from gec_eb_lib.text.reading import read_aligned, read_lines, read_text, stream_lines
from gec_eb_lib.text.workbook import read_sheets

# Column and key names, most explicit first, as `_bare` leaves them.
_SOURCE_NAMES = (
    *("source", "src", "original", "orig", "input", "incorrect", "erroneous", "ungrammatical"),
    *("wrong", "learner", "before", "sentence", "text"),
)
_REFERENCE_NAMES = (
    *("target", "tgt", "trg", "reference", "ref", "correction", "corrected", "correct", "cor"),
    *("gold", "grammatical", "output", "after"),
)
_DOCUMENT_NAMES = ("document", "doc", "essay")
_OPENING_ROWS = 10  # how far down a header is looked for
_QUOTING_ROWS = 1000  # and evidence that a spreadsheet saved a TSV
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')

Row = tuple[int, list[str]]  # line number, cells


def read_parallel(source: Path, references: Sequence[Path]) -> list[Example]:
    """A blank reference line is a missing reference. With no reference files, the sources alone."""
    sources = read_lines(source)
    columns = [read_aligned(path, len(sources), source) for path in references]
    examples = [_pair(line, others) for line, *others in zip(sources, *columns, strict=True)]
    for number, example in enumerate(examples, 1):
        if references and example.source and not example.references:
            names = ", ".join(map(str, references))
            raise GecError(f"{source}, line {number}: it has no reference, as that line is blank in {names}")
    # A blank line keeps its place, so that outputs stay aligned with it.
    return [Example("", ("",)) if references and not example.references else example for example in examples]


def stream_tsv(path: Path) -> Iterator[Example]:
    """Source, then references. A line is always a row, so a stray quote cannot swallow the next."""
    rows: Iterator[Row] = ((number, line.split("\t")) for number, line in enumerate(stream_lines(path), 1))
    opening = list(itertools.islice(rows, _QUOTING_ROWS))
    rows = itertools.chain(opening, rows)
    if _is_spreadsheet_quoted([cell for _, cells in opening for cell in cells if cell]):
        rows = ((number, [_unquoted(cell) for cell in cells]) for number, cells in rows)
    return _table(rows, path, "a source, a tab and a reference (commas and semicolons need a .csv)")


def read_csv(path: Path) -> list[Example]:
    """As a spreadsheet writes it: quoted where needed, with commas, semicolons or tabs."""
    text = read_text(path)
    delimiter = max(",;\t", key=lambda delimiter: _fit(text, delimiter))
    rows = [row for row in _csv_rows(text, delimiter, path) if any(cell.strip() for cell in row[1])]
    widths = [(number, len(cells)) for number, cells in rows if len(cells) > 1]
    for number, width in widths:
        if width > widths[0][1]:
            raise GecError(
                f"{path}, line {number}: {width} cells, but line {widths[0][0]} has {widths[0][1]}; "
                f"put double quotes around a sentence that contains {delimiter!r}"
            )
    return list(_table(iter(rows), path, f"a source, {delimiter!r} and a reference"))


def read_xlsx(path: Path) -> list[Example]:
    """The first sheet that has a header, or else the first that has anything."""
    if not (sheets := read_sheets(path)):
        return []
    headed = [name for name, rows in sheets.items() if any(map(_named_columns, rows[:_OPENING_ROWS]))]
    name = (headed or list(sheets))[0]
    if others := [other for other in sheets if other != name]:
        warnings.warn(f"{path}: read the sheet {name!r}, and left out {others}", GecWarning, stacklevel=2)
    rows = sheets[name]
    margin = min(next(i for i, cell in enumerate(row) if cell) for row in rows if any(row))
    return list(_table(enumerate((row[margin:] for row in rows), 1), path, "a source and a reference"))


def stream_jsonl(path: Path) -> Iterator[Example]:
    """One object a line, such as {"source": "...", "references": ["...", "..."]}."""
    for where, record in json_records(path):
        keys = list(record)
        columns = _named_columns(keys)
        if columns is None:
            raise GecError(f'{where}: expected the keys "source" and "target", but found {keys}')
        source, *others = (record[keys[column]] for column in columns)
        lists = (value if isinstance(value, list) else [value] for value in others)
        references = [text for texts in lists for text in texts if text is not None]
        if not all(isinstance(text, str) for text in (source, *references)):
            raise GecError(f"{where}: the source must be a string, and the references strings")
        document = next((str(record[key]) for key in keys if _bare(key) in _DOCUMENT_NAMES), None)
        example = _pair(source, references, document)
        if not example.source or not example.references:
            raise GecError(f"{where}: the {'reference' if example.source else 'source'} is empty")
        yield example


def json_records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object of JSON Lines or of one JSON array, after the place to name in a message about it."""
    lines = ((number, line) for number, line in enumerate(stream_lines(path), 1) if line)
    opening = list(itertools.islice(lines, 1))
    if opening and opening[0][1].lstrip().startswith("["):
        array = _parsed_json(read_text(path), path, 1)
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


def _is_spreadsheet_quoted(cells: list[str]) -> bool:
    """Every quote belongs to a whole quoted cell, in a pattern that quoted speech does not make."""
    quoted = [cell for cell in cells if '"' in cell]
    if not all(map(_QUOTED_CELL.fullmatch, quoted)):
        return False
    with_commas = [cell for cell in cells if "," in cell]
    has_doubled_quote = any('""' in cell[1:-1] for cell in quoted)
    return has_doubled_quote or any(
        len(group) > 2 and set(group) <= set(quoted) for group in (cells, with_commas)
    )


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED_CELL.fullmatch(cell) else cell


def _sentence(text: str) -> str:
    return " ".join(tokens(re.sub(r"[\t\r\n]", " ", text.strip())))


def _pair(source: str, references: Iterable[str], document: str | None = None) -> Example:
    return Example(_sentence(source), tuple(filter(None, map(_sentence, references))), document=document)


def _bare(name: str) -> str:
    """`Reference 2`, `references` and `reference_text` all become `reference`."""
    letters = re.sub(r"[\W\d_]", "", name.lower()).removesuffix("s")
    return re.sub(r"(?<=.)(sentence|text|id)$", "", letters)


def _named_columns(names: Sequence[str]) -> list[int] | None:
    """The source's column and then the references', if `names` is a header."""
    bare = [_bare(name) if not re.search(r"(?i)id$", name.strip()) else "" for name in names]
    source = next((bare.index(name) for name in _SOURCE_NAMES if name in bare), None)
    references = [column for column, name in enumerate(bare) if name in _REFERENCE_NAMES]
    return [source, *references] if source is not None and references else None


def _table(rows: Iterator[Row], path: Path, expected: str) -> Iterator[Example]:
    rows = (row for row in rows if any(cell.strip() for cell in row[1]))
    opening = list(itertools.islice(rows, _OPENING_ROWS))
    n_skipped, columns, document_column = _layout(opening, path)
    n_incomplete = first_incomplete = n_pairs = 0
    for number, cells in itertools.chain(opening[n_skipped:], rows):
        if columns and cells == opening[n_skipped - 1][1]:  # files joined by `cat` repeat their header
            continue
        by_column = dict(enumerate(cells))
        source, *references = [by_column.get(column, "") for column in columns] if columns else cells
        example = _pair(source, references, by_column.get(document_column))
        if example.source and example.references:
            n_pairs += 1
            yield example
        else:
            n_incomplete += 1
            first_incomplete = first_incomplete or number
    if n_incomplete > n_pairs:
        raise GecError(f"{path}, line {first_incomplete}: expected {expected}")
    if n_incomplete:
        message = (
            f"{path}, line {first_incomplete}: expected {expected}; left out {n_incomplete} such line(s)"
        )
        warnings.warn(message, GecWarning, stacklevel=2)


def _layout(opening: list[Row], path: Path) -> tuple[int, list[int] | None, int]:
    """How many rows are title and header, the columns to read (None: all), and the document's column."""
    for index, (number, cells) in enumerate(opening):
        if columns := _named_columns(cells):
            if any(sum(map(bool, row)) > 1 for _, row in opening[:index]):
                message = f"{path}, line {number}: took this for the header, and left out the lines above it"
                warnings.warn(message, GecWarning, stacklevel=2)
            documents = (column for column, name in enumerate(cells) if _bare(name) in _DOCUMENT_NAMES)
            return index + 1, columns, next(documents, -1)
        filled = [cell.strip() for cell in cells if cell.strip()]
        below = [row for _, row in opening[index + 1 :]]
        advice = 'give the table a header that names its columns "source" and "target"'
        if len(filled) > 1 and not any(_named_columns(row) for row in below):
            if below and all(row[0].strip().isdigit() or not row[0].strip() for row in below):
                raise GecError(f"{path}, line {number}: the first column holds no sentences; {advice}")
            are_names = all(name.isidentifier() for name in filled) and len(set(filled)) == len(filled)
            if are_names and below and all(" " in row[0].strip() for row in below):
                message = f"{path}, line {number}: read {filled} as a sentence pair; if it is not, {advice}"
                warnings.warn(message, GecWarning, stacklevel=2)
            break
    return 0, None, -1


def _csv_rows(text: str, delimiter: str, path: Path) -> Iterator[Row]:
    lines = (line.rstrip(" ") + "\n" for line in text.split("\n"))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        advice = "; a quote inside a quoted cell is written twice" if '"' in str(error) else ""
        raise GecError(f"{path}, line {number}: not valid CSV ({error}){advice}") from error


def _fit(text: str, delimiter: str) -> tuple[bool, int, bool]:
    """Ranks delimiters: sentences are full of commas, so only the true one gives rows of one width."""
    rows = []
    with contextlib.suppress(GecError):  # reading with the winner reports it
        for _, cells in itertools.islice(_csv_rows(text[:100_000], delimiter, Path()), 50):
            rows.append(cells)
    widths = [len(cells) for cells in rows if len(cells) > 1]
    has_header = any(_named_columns(cells) for cells in rows[:_OPENING_ROWS])
    return has_header, max(map(widths.count, widths), default=0), bool(widths) and delimiter != ","
