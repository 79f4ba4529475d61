"""Sentence pairs from a table: TSV, CSV, an Excel workbook or JSON Lines."""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gec_eb_lib.errors import GecError, GecWarning, naming
from gec_eb_lib.text.columns import (
    HEADER_ROWS,
    SAMPLED_ROWS,
    Cells,
    ColumnKeys,
    Layout,
    choose_columns,
    find_header,
    resemble,
)
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.pairs import make_pair
from gec_eb_lib.text.rows import Row, csv_rows, json_records, tsv_rows
from gec_eb_lib.text.workbook import Formatted, read_sheets

TABLE_FORMATS = ("tsv", "csv", "xlsx", "jsonl")


class PairTable(NamedTuple):
    layout: Layout | None  # None for an empty file
    examples: Iterator[Example]


def read_table(path: Path, kind: str, keys: ColumnKeys | None = None, language: str = ENGLISH) -> PairTable:
    """`kind` is one of TABLE_FORMATS. TSV and JSON Lines are streamed."""
    keys = keys or ColumnKeys()
    if kind == "jsonl":
        return _from_records(json_records(path, language), keys)
    if kind == "xlsx":
        return _from_rows(_sheet_rows(path, keys), path, keys, "")
    rows, delimiter = csv_rows(path, language) if kind == "csv" else (tsv_rows(path, language), "\t")
    return _from_rows(rows, path, keys, delimiter)


def _sheet_rows(path: Path, keys: ColumnKeys) -> Iterator[Row]:
    """Of the first sheet that has a header, or else of the first that has anything."""
    if not (sheets := read_sheets(path)):
        return iter(())
    openings = {name: [cells for cells in rows if any(cells)][:SAMPLED_ROWS] for name, rows in sheets.items()}
    name = next((name for name in sheets if find_header(openings[name], keys) is not None), list(sheets)[0])
    if others := [other for other in sheets if other != name]:
        warnings.warn(f"{path}: read the sheet {name!r}, and left out {others}", GecWarning, stacklevel=2)
    return enumerate(sheets[name], 1)


def _from_rows(rows: Iterator[Row], path: Path, keys: ColumnKeys, delimiter: str) -> PairTable:
    rows = (row for row in rows if _width(row[1]))
    opening = list(itertools.islice(rows, HEADER_ROWS + SAMPLED_ROWS))
    if not opening:
        return PairTable(None, iter(()))
    sample = [cells for _, cells in opening]
    if max(map(_width, sample)) < 2:
        advice = " (commas and semicolons need a .csv)" * (delimiter == "\t")
        raise GecError(f"{path}, line {opening[0][0]}: expected {_expected(delimiter)}{advice}")
    index = find_header(sample, keys)
    header, n_skipped = ([], 0) if index is None else (sample[index], index + 1)
    if any(sum(map(bool, cells)) > 1 for cells in sample[: index or 0]):
        message = (
            f"{path}, line {opening[n_skipped - 1][0]}: took this for the "
            "header, and left out the lines above it"
        )
        warnings.warn(message, GecWarning, stacklevel=2)
    rows = itertools.chain(opening[n_skipped:], rows)
    sample = [cells for cells in sample[n_skipped:] if cells != header]
    if not sample:
        return PairTable(None, iter(()))
    # Without a header, most rows show how wide a row should be.
    width = len(header) or Counter(len(cells) for cells in sample if len(cells) > 1).most_common(1)[0][0]
    if delimiter and header:
        for row in opening[n_skipped:]:
            _check_width(row, width, path, delimiter)
    with naming(path):
        texts = [["" if isinstance(cell, Formatted) else cell for cell in cells[:width]] for cells in sample]
        layout = choose_columns(header, n_skipped, texts, keys)
    takes_more = not (header or keys.target)
    return PairTable(layout, _pairs(rows, layout, width, takes_more, path, delimiter))


def _pairs(
    rows: Iterator[Row], layout: Layout, width: int, takes_more: bool, path: Path, delimiter: str
) -> Iterator[Example]:
    """With `takes_more`, a row may go on with further references."""
    n_incomplete = first_incomplete = n_pairs = 0
    for number, cells in rows:
        if cells == layout.header:  # files joined by `cat` repeat their header
            continue
        by_column: dict[int | None, str] = dict(enumerate(cells))
        source, *references = (by_column.get(column, "") for column in (layout.source, *layout.references))
        if takes_more and all(resemble(source, cell) for cell in cells[width:] if cell.strip()):
            references += cells[width:]
        elif delimiter:
            _check_width((number, cells), width, path, delimiter)
        if shown := next((cell for cell in (source, *references) if isinstance(cell, Formatted)), None):
            raise GecError(
                f"{path}, line {number}: the sheet holds a cell as "
                f"{shown.kind}, not as the text that it shows. "
                "Give the column the format Text and type the cell again, or delete the row"
            )
        example = make_pair(source, references, f"{path}, line {number}", by_column.get(layout.document, ""))
        if example.source and example.references:
            n_pairs += 1
            yield example
        else:
            n_incomplete += 1
            first_incomplete = first_incomplete or number
    problem = f"{path}, line {first_incomplete}: expected {_expected(delimiter)}"
    if n_incomplete > n_pairs:
        raise GecError(problem)
    if n_incomplete:
        warnings.warn(f"{problem}; left out {n_incomplete} such line(s)", GecWarning, stacklevel=2)


def _expected(delimiter: str) -> str:
    between = {"": "", "\t": ", a tab"}.get(delimiter, f", {delimiter!r}")
    return f"a source{between} and a reference"


def _width(cells: Cells) -> int:
    return max((column for column, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _check_width(row: Row, width: int, path: Path, delimiter: str) -> None:
    if len(row[1]) > width and _width(row[1]) > width:
        advice = f"put double quotes around a sentence that contains {delimiter!r}"
        raise GecError(
            f"{path}, line {row[0]}: {_width(row[1])} cells, but the table has {width} columns; "
            + ("take the tab out of its sentence" if delimiter == "\t" else advice)
        )


def _from_records(records: Iterator[tuple[str, dict[str, Any]]], keys: ColumnKeys) -> PairTable:
    """Keys are a header. Files that were joined may have several, and each gets a layout of its own."""
    opening = list(itertools.islice(records, SAMPLED_ROWS))
    layouts: dict[tuple[str, ...], Layout] = {}

    def layout_of(where: str, record: dict[str, Any]) -> Layout:
        if (header := tuple(record)) not in layouts:
            alike = [other for _, other in opening if other.keys() >= record.keys()] or [record]
            with naming(where):
                sample = [[str(next(iter(_values(other[key])), "")) for key in header] for other in alike]
                layouts[header] = choose_columns(header, 0, sample, keys)
        return layouts[header]

    def examples() -> Iterator[Example]:
        for where, record in itertools.chain(opening, records):
            layout, values = layout_of(where, record), list(record.values())
            source = values[layout.source]
            references = [text for column in layout.references for text in _values(values[column])]
            if not all(isinstance(text, str) for text in (source, *references)):
                raise GecError(f"{where}: the source must be a string, and the references strings")
            document = None if layout.document is None else values[layout.document]
            example = make_pair(source, references, where, "" if document is None else str(document))
            if not example.source or not example.references:
                raise GecError(f"{where}: the {'reference' if example.source else 'source'} is empty")
            yield example

    return PairTable(layout_of(*opening[0]) if opening else None, examples())


def _values(value: Any) -> Sequence[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]
