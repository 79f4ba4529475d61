"""Which columns of a table hold the sentence pairs.

The contents find them: a source and its references are sentences that resemble each other. The header
then tells which is which. Columns are counted from 0 here, and from 1 for users.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from rapidfuzz.distance import Indel

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.column_names import DOCUMENT, REFERENCE, SYSTEM, role_of, source_rank, tells_direction
from gec_eb_lib.text.examples import composed
from gec_eb_lib.text.tokenisation import is_unsegmented

Cells = Sequence[str]

HEADER_ROWS = 10  # how far down a header is looked for
SAMPLED_ROWS = 300
# Unrelated English sentences share about 0.4 of their characters in order, and a correction nearly all.
RESEMBLANCE = 0.55
MIN_EVIDENCE = 3  # rows; fewer cannot show that two columns are unrelated
_SENTENCE_END = re.compile(r"[.!?…。！？؟।][\"'”’»)\s]*$")


@dataclass(frozen=True)
class ColumnKeys:
    """What a profile says of the columns: each is a header's name, or a number from 1."""

    source: str = ""
    target: tuple[str, ...] = ()
    document: str = ""


@dataclass(frozen=True)
class Layout:
    header: Cells  # empty where the table has none
    n_skipped: int  # rows of title and header
    source: int
    references: tuple[int, ...]
    document: int | None

    def __str__(self) -> str:
        roles = {"source": [self.source], "target": self.references, "document": [self.document]}
        return "; ".join(
            f"{role}: {', '.join(_called(column, self.header) for column in columns if column is not None)}"
            for role, columns in roles.items()
            if None not in columns
        )


def is_known_header(cells: Cells) -> bool:
    """Whether its names alone give a source and a reference."""
    roles = [role_of(cell) for cell in cells]
    has_source = any(source_rank(cell) is not None for cell in cells)
    return has_source and (REFERENCE in roles or SYSTEM in roles)


def find_header(rows: Sequence[Cells], keys: ColumnKeys) -> int | None:
    """The header's place among the opening rows."""
    named = {_plain(key) for key in (keys.source, *keys.target) if key and not key.isdecimal()}
    for index, cells in enumerate(rows[:HEADER_ROWS]):
        if named <= set(map(_plain, cells)) if named else is_known_header(cells):
            return index
    columns = _resembling(rows)
    for index, cells in enumerate(rows[:HEADER_ROWS]):
        filled = [column for column in columns if _cell(cells, column)]
        if len(filled) > 1:
            return index if _is_unknown_header(cells, rows[index + 1 :], filled) else None
    return None


def choose_columns(header: Cells, n_skipped: int, rows: Sequence[Cells], keys: ColumnKeys) -> Layout:
    """`rows` are a sample of those below the header."""
    if keys.source or keys.target:
        if not (keys.source and keys.target):
            raise _open("the profile names only one of `source` and `target`", header, rows)
        source, *references = (_find(key, header, rows) for key in (keys.source, *keys.target))
        if source in references:
            raise _open("`source` and `target` name the same column", header, rows)
    else:
        source, *references = _by_contents(header, rows)
    documents = [_find(keys.document, header, rows)] if keys.document else []
    documents += [column for column, name in enumerate(header) if role_of(name) == DOCUMENT]
    document = next((column for column in documents if column not in (source, *references)), None)
    return Layout(header, n_skipped, source, tuple(references), document)


def resemble(first: str, second: str) -> bool:
    return Indel.normalized_similarity(_plain(first), _plain(second)) >= RESEMBLANCE


def _by_contents(header: Cells, rows: Sequence[Cells]) -> list[int]:
    """The source's column, and then the references'."""
    columns = _resembling(rows)
    if not columns:
        raise _open("no two columns hold sentences that resemble each other", header, rows)
    if not header:
        if not all(_are_related(rows, columns[0], column) for column in columns[1:]):
            raise _open("several sets of columns could be the pairs", header, rows)
        return columns
    names = {column: _cell(header, column) for column in columns}
    ranks = {column: rank for column, name in names.items() if (rank := source_rank(name)) is not None}
    sources = [column for column, rank in ranks.items() if rank == min(ranks.values())]
    references = [column for column, name in names.items() if role_of(name) == REFERENCE]
    # "output" is the correction in tables made for training, and a system's only where there is a target too.
    references = references or [column for column, name in names.items() if _plain(name) == "output"]
    unknown = [column for column, name in names.items() if role_of(name) is None]
    if len(columns) == 2 and len(unknown) == 1 and any(map(tells_direction, names.values())):
        sources, references = sources or unknown, references or unknown
    if len(sources) == 1 and references and sources[0] not in references:
        unfilled = [c for c, name in enumerate(header) if role_of(name) == REFERENCE and not _filled(rows, c)]
        if related := [column for column in references if _are_related(rows, sources[0], column)]:
            return [sources[0], *sorted(related + unfilled)]
    raise _open("its header does not say which sentence is as written and which is corrected", header, rows)


def _resembling(rows: Sequence[Cells]) -> list[int]:
    """The columns of sentences that resemble another. Failing those, of single words, as for spelling."""
    width = max(map(len, rows), default=0)
    for holds_text, share in ((_is_sentence, 0.3), (_is_word, 0.5)):
        worded = [[cell for cell in _filled(rows, c) if any(map(str.isalpha, cell))] for c in range(width)]
        # Greetings and titles are common among sentences.
        texts = [c for c, cells in enumerate(worded) if _mostly(list(map(holds_text, cells)), share)]
        pairs = [pair for pair in combinations(texts, 2) if _are_related(rows, *pair)]
        if pairs or (holds_text is _is_sentence and len(texts) > 1):
            return sorted({column for pair in pairs for column in pair})
    return []


def _are_related(rows: Sequence[Cells], first: int, second: int) -> bool:
    pairs = [pair for cells in rows if all(pair := (_cell(cells, first), _cell(cells, second)))]
    return 0 < len(pairs) < MIN_EVIDENCE or _mostly([resemble(*pair) for pair in pairs])


def _is_unknown_header(cells: Cells, below: Sequence[Cells], columns: Collection[int]) -> bool:
    """Whether the first full row is unlike the pairs below it."""
    names = [_cell(cells, column) for column in columns]
    if not below or len({re.sub(r"\W", "", _plain(name)) for name in names}) == 1:
        return False
    if not resemble(*names[:2]):
        return all(len(name.split()) <= 12 and not name.endswith((".", "!", "。")) for name in names)
    if any(len(name.split()) > 5 or _SENTENCE_END.search(name) for name in names):
        return False
    sentences = [text for column in columns for text in _filled(below, column)]
    return _mostly([len(text.split()) > 5 or bool(_SENTENCE_END.search(text)) for text in sentences], 0.8)


def _find(key: str, header: Cells, rows: Sequence[Cells]) -> int:
    found = [column for column, name in enumerate(header) if _plain(name) == _plain(key)]
    if not found and key.isdecimal() and 1 <= int(key) <= max(map(len, [header, *rows])):
        found = [int(key) - 1]
    if len(found) != 1:
        raise _open(f"it has {'several columns' if found else 'no column'} {key!r}", header, rows)
    return found[0]


def _open(cause: str, header: Cells, rows: Sequence[Cells]) -> GecError:
    listed = [
        f"  {_called(column, header)}: {next(iter(_filled(rows, column)), '')[:60]}"
        for column in range(max(map(len, [header, *rows])))
    ]
    advice = (
        "Name the two in the profile, under [data] or in this file's own table, each by its number or by "
        "its header in quotes:\n  source = COLUMN  # the sentence as "
        "written\n  target = COLUMN  # its correction"
    )
    return GecError("\n".join([f"{cause}. Its columns are", *listed, advice]))


def _called(column: int, header: Cells) -> str:
    return f'column {column + 1}, "{name}"' if (name := _cell(header, column)) else f"column {column + 1}"


def _cell(cells: Cells, column: int) -> str:
    return " ".join(cells[column].split()) if column < len(cells) else ""


def _filled(rows: Sequence[Cells], column: int) -> list[str]:
    return [text for cells in rows if (text := _cell(cells, column))]


def _plain(text: str) -> str:
    return composed(" ".join(text[:1000].casefold().split()))


def _is_sentence(text: str) -> bool:
    return sum(any(map(str.isalpha, word)) for word in text.split()) > 1 or is_unsegmented(text)


def _is_word(text: str) -> bool:
    return not any(map(str.isdigit, text))


def _mostly(truths: Sequence[bool], share: float = 0.5) -> bool:
    return bool(truths) and sum(truths) >= share * len(truths)
