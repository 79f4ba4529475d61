"""The cells of an Excel workbook, as text."""

import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.encoding import SAVE_AS_CSV
from gec_eb_lib.text.reading import check_size


class Formatted(str):
    """The value of a cell that the sheet shows otherwise, such as 0.5 for 50%."""

    kind = "a date, a truth value or a formatted number"


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet that is not empty, by the sheet's name."""
    import openpyxl

    try:
        with path.open("rb") as stream, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles and extensions that hold no text
            check_size(path, sum(entry.file_size for entry in zipfile.ZipFile(stream).infolist()))
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = {each.title: _rows(each) for each in book.worksheets if each.sheet_state == "visible"}
    except GecError:
        raise
    except Exception as error:  # a damaged file fails in zipfile, zlib, the XML parser or openpyxl itself
        raise GecError(
            f"{path} is damaged, has a password or is not an .xlsx workbook ({error}); {SAVE_AS_CSV}"
        ) from error
    return {name: rows for name, rows in sheets.items() if any(map(any, rows))}


def _rows(sheet: Any) -> list[list[str]]:
    """A cell that is merged downwards stands in each of its rows."""
    from openpyxl.utils import range_boundaries

    sheet.reset_dimensions()  # some programs state too small a size, which would cut the table off
    rows = [[_text(cell) for cell in row] for row in sheet.iter_rows()]
    # A read-only sheet does not list its merged cells, and any other makes an object of every blank one.
    with sheet._get_source() as xml:
        merged = re.findall(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"', xml.read())
    for column, top, _, bottom in (range_boundaries(cells.decode()) for cells in merged):
        first = rows[top - 1][column - 1 : column] if top <= len(rows) else []
        for row in rows[top:bottom] if first else ():
            if any(row):
                row.extend([""] * (column - len(row)))
                row[column - 1] = first[0]
    return rows


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    # Excel takes a sentence that starts with "-" or "=" for a formula, and keeps only "#NAME?" as its value.
    if cell.value is None or cell.data_type == "e":
        return ""
    if isinstance(cell.value, str):
        return unescape(cell.value)
    is_as_shown = type(cell.value) in (int, float) and cell.number_format in ("General", "@")
    return str(cell.value) if is_as_shown else Formatted(cell.value)
