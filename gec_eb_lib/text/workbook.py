"""The cells of an Excel workbook, as text."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.reading import SAVE_AS_CSV, check_size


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
    sheet.reset_dimensions()  # some programs state too small a size, which would cut the table off
    return [[_text(cell) for cell in row] for row in sheet.iter_rows()]


def _text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    # Excel takes a sentence that starts with "-" or "=" for a formula, and keeps only "#NAME?" as its value.
    return "" if cell.value is None or cell.data_type == "e" else unescape(str(cell.value))
