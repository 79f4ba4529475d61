"""Excel workbooks read as their CSV would."""

import re
import zipfile

import openpyxl
import pytest

from gec_eb_lib.corpora.catalogue import CorpusSpec
from gec_eb_lib.corpora.loading import load_corpus
from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text import reading
from gec_eb_lib.text.examples import Example

ROWS = [("She go home.", "She goes home."), ('He say "señor", twice.', 'He says "señor" twice.')]
PAIRS = [Example(source, (target,)) for source, target in ROWS]


def saved(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(folder / "pairs.xlsx")
    return folder / "pairs.xlsx"


def read(path):
    return load_corpus(CorpusSpec("mine", (str(path),)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [(None, *row) for row in ROWS],
        [("My essays",), (), ("No.", "Corrected", "Original"), *((7, *row[::-1]) for row in ROWS), ()],
    ],
)
def test_a_table_is_found_wherever_it_stands(tmp_path, rows):
    assert read(saved(tmp_path, empty=[], hidden=[("source", "target"), ("a", "b")], pairs=rows)) == PAIRS


def test_the_sheet_with_a_header_is_read_and_the_others_are_named(tmp_path):
    path = saved(tmp_path, notes=[("Collected in", "May")], pairs=[("source", "target"), *ROWS])
    with pytest.warns(GecWarning, match=r"read the sheet 'pairs', and left out \['notes'\]"):
        assert read(path) == PAIRS


def test_numbers_and_line_breaks_are_text_and_an_error_value_is_no_sentence(tmp_path):
    rows = [("source", "target"), ("In_x000D_\nmay", "In May"), ("#NAME?", "Yes."), (1984, 1984)]
    path = saved(tmp_path, pairs=rows)
    with pytest.warns(GecWarning, match="pairs.xlsx, line 3: .* left out 1"):
        assert read(path) == [Example("In may", ("In May",)), Example("1984", ("1984",))]


def test_a_size_stated_too_small_cuts_nothing_off(tmp_path):
    with (
        zipfile.ZipFile(saved(tmp_path, pairs=ROWS)) as old,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(b'<dimension ref="A1:B2"', b'<dimension ref="A1"', old.read(name)))
    assert read(tmp_path / "a.xlsx") == PAIRS


def test_an_empty_a_cut_and_a_too_large_workbook_are_each_one_message(tmp_path, monkeypatch):
    with pytest.raises(GecError, match="pairs.xlsx: the file has no sentences"):
        read(saved(tmp_path, empty=[]))
    path = saved(tmp_path, pairs=ROWS)
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", path.stat().st_size)
    with pytest.raises(GecError, match="pairs.xlsx: the file is over the limit"):
        read(path)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(GecError, match="pairs.xlsx is damaged"):
        read(path)
