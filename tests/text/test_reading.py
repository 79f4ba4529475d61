import gzip
import tracemalloc
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text import reading
from gec_eb_lib.text.reading import read_aligned, read_lines, read_text, stream_lines


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "out.txt").write_bytes(content)
        return tmp_path / "out.txt"

    return save


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    lines=st.lists(st.text('ab ñ€"\t\u2028\x0c\x85\xa0ї𝄞').map(str.rstrip), max_size=5),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    line_end=st.sampled_from(["\n", "\r\n", "  \n", "\r"]),
    n_last_ends=st.integers(0, 3),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_lines_come_back_however_saved(tmp_path_factory, lines, encoding, line_end, n_last_ends, pack):
    lines = [*lines, "the end"]
    path = tmp_path_factory.getbasetemp() / "lines.txt"
    path.write_bytes(pack((line_end.join(lines) + line_end * n_last_ends).encode(encoding)))
    assert read_lines(path) == lines
    assert read_aligned(path, len(lines), "the gold file") == lines
    assert list(stream_lines(path))[: len(lines)] == lines


def test_windows_1252_is_read_and_said_to_be(saved):
    with pytest.warns(GecWarning, match="read as cp1252"):
        assert read_text(saved("señor ’s 5 €\r\n".encode("cp1252"))) == "señor ’s 5 €\n"


def test_a_stray_carriage_return_and_a_second_mark_shift_nothing(saved):
    assert read_lines(saved("a\rb\n\ufeffc\n".encode())) == ["a\rb", "c"]


def test_a_blank_last_output_is_kept(saved):
    assert read_aligned(saved(b"a\n\n\n\n"), 2, "gold.m2") == ["a", ""]


@pytest.mark.parametrize(("content", "count"), [(b"a\nb\n", 2), (b"a\nb\nc\nd", 4), (b"", 0)])
def test_line_counts_that_differ_name_both_files(saved, content, count):
    with pytest.raises(GecError, match=rf"out\.txt has {count} lines, but gold\.m2 has 3"):
        read_aligned(saved(content), 3, "gold.m2")


@pytest.mark.parametrize("read", [read_lines, lambda path: list(stream_lines(path))])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b"a line\n" * 50)[:-6], "cut short"),
        (b"PK\x03\x04\x00\x00a spreadsheet", "not a text file"),
        ("no mark".encode("utf-16-le"), "save it as UTF-8"),
        (b"short\n" + b"x" * (reading.MAX_LINE_CHARS + 1), "line 2: over the limit"),
    ],
    ids=["cut gzip", "binary", "unmarked UTF-16", "long line"],
)
def test_unreadable_files_name_the_cause(saved, read, content, cause):
    with pytest.raises(GecError, match=cause):
        read(saved(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.txt", tmp_path):
        with pytest.raises(GecError, match=path.name):
            read_lines(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(saved, monkeypatch, pack):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 1000)
    with pytest.raises(GecError, match="limit of 1,000 bytes"):
        read_lines(saved(pack(b"a\n" * 1000)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_stream_whose_first_block_ends_inside_a_character(saved, monkeypatch, encoding):
    path = saved(("\ufeff" + "€𝄞ї\n" * 20).encode(encoding))
    for size in range(32, 48):
        monkeypatch.setattr(reading, "_BLOCK_BYTES", size)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert list(stream_lines(path)) == ["€𝄞ї"] * 20


def test_a_stream_holds_far_less_than_its_file(saved, monkeypatch):
    monkeypatch.setattr(reading, "_BLOCK_BYTES", 1 << 14)
    path = saved((b"word " * 100 + b"\n") * 10_000)
    tracemalloc.start()
    n_lines = sum(1 for _ in stream_lines(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_lines == 10_000
    assert peak < path.stat().st_size / 10
