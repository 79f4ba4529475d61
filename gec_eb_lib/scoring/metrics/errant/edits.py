"""The errant package's own edits for pairs of sentences, parsed in batches and remembered on disk."""

import hashlib
import json
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from operator import attrgetter
from typing import Any, NamedTuple

from gec_eb_lib.errors import GecWarning, naming
from gec_eb_lib.runtime.files import user_cache
from gec_eb_lib.runtime.progress import progress
from gec_eb_lib.scoring.metrics.counts import Pair
from gec_eb_lib.scoring.time_limit import check_time, time_limit
from gec_eb_lib.text.alignment import SPACY_MODEL, load_annotator, require_spacy_model, shared_ends
from gec_eb_lib.text.examples import Edit

CACHE_FILE = "errant-edits-v1.sqlite"
PAIRS_A_BATCH = 128
LONG = 50  # tokens; shorter changes are aligned at once


class _Token(NamedTuple):
    """What ERRANT aligns and merges by. spaCy would work each out again on every one of many readings."""

    text: str
    orth: int
    lower: int
    lower_: str
    lemma: int
    pos: int
    tag_: str


class _Span(list[_Token]):
    @property
    def text(self) -> str:
        return " ".join(token.text for token in self)

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        if not isinstance(at, slice):
            return found
        if len(self) > LONG:  # merging is cubic, and takes slices at every step
            check_time()
        return _Span(found)


class _Watched(list[_Token]):
    """One side of a long alignment, which reads a token for each cell of its table."""

    def __getitem__(self, at: Any) -> Any:
        check_time()
        return super().__getitem__(at)


def versions() -> str:
    """Everything that decides the edits. Fails if the model is missing, and otherwise loads nothing."""
    require_spacy_model()
    return " ".join(f"{name}={version(name)}" for name in ("errant", "spacy", SPACY_MODEL))


def extract_edits(sentences: Iterable[Iterable[Pair]]) -> dict[Pair, tuple[Edit, ...]]:
    """What `errant_parallel` finds for each sentence's pairs. Only a changed and new pair loads spaCy."""
    numbers = {pair: number for number, pairs in enumerate(sentences, 1) for pair in pairs}
    edits: dict[Pair, tuple[Edit, ...]] = dict.fromkeys(numbers, ())
    made_by = versions()
    keys = {
        pair: hashlib.sha256(json.dumps([made_by, pair]).encode()).digest()
        for pair in edits
        if pair[0] != pair[1]
    }
    stored = _recall(keys.values())
    new = [pair for pair, key in keys.items() if key not in stored]
    annotated = progress(_annotate(new, numbers), total=len(new), label="ERRANT", unit="sentence")
    found = {keys[pair]: json.dumps(rows) for pair, rows in annotated}
    _remember(found)
    stored |= found
    for pair, key in keys.items():
        edits[pair] = tuple(
            Edit(start, end, (correction,), kind) for start, end, correction, kind in json.loads(stored[key])
        )
    return edits


def _annotate(
    pairs: list[Pair], numbers: dict[Pair, int]
) -> Iterator[tuple[Pair, list[tuple[int, int, str, str]]]]:
    for first in range(0, len(pairs), PAIRS_A_BATCH):
        annotator, batch = load_annotator(), pairs[first : first + PAIRS_A_BATCH]
        parsed = _parse(annotator.nlp, list(dict.fromkeys(words for pair in batch for words in pair)))
        for pair in batch:
            source, corrected = parsed[pair[0]], parsed[pair[1]]
            with naming(f"sentence {numbers[pair]}"), time_limit():
                spans = list(_edit_spans(annotator, source, corrected))
            edits = (annotator.import_edit(source, corrected, span, min=False) for span in spans)
            yield pair, [(edit.o_start, edit.o_end, edit.c_str, edit.type) for edit in edits]


def _parse(nlp: Any, sentences: list[tuple[str, ...]]) -> dict[tuple[str, ...], Any]:
    from spacy.tokens import Doc
    from thinc.api import NumpyOps

    # NumPy's BLAS multiplies several times faster than the one that spaCy brings along.
    usual = [(layer, layer.ops) for layer in nlp.get_pipe("tok2vec").model.walk()]
    try:
        for layer, _ in usual:
            layer.ops = NumpyOps(use_blis=False)
        return dict(zip(sentences, nlp.pipe(Doc(nlp.vocab, list(words)) for words in sentences), strict=True))
    finally:
        for layer, ops in usual:
            layer.ops = ops


def _edit_spans(annotator: Any, source: Any, corrected: Any) -> Iterator[list[int]]:
    """ERRANT aligns and merges only the part of the sentences that can affect its result.

    It reads from the end and always pairs equal words, so a shared ending is moot. A shared beginning is
    too, up to any word that does not come again: no later insertion or deletion can slide past that word.
    """
    before, after = ([token.text for token in sentence] for sentence in (source, corrected))
    while before and after and before[-1] == after[-1]:
        del before[-1], after[-1]
    head, _ = shared_ends(before, after)
    while head and before[head - 1].lower() in map(str.lower, before[head:] + after[head:]):
        head -= 1
    read = attrgetter(*_Token._fields)
    ours, theirs = (
        [_Token(*read(token)) for token in middle]
        for middle in (source[head : len(before)], corrected[head : len(after)])
    )
    # Plain lists are faster to index, and only merging takes slices.
    alignment = annotator.align(_Watched(ours) if len(ours) * len(theirs) > LONG**2 else ours, theirs)
    alignment.orig, alignment.cor = _Span(alignment.orig), _Span(alignment.cor)
    for edit in annotator.merge(alignment):
        yield [head + at for at in (edit.o_start, edit.o_end, edit.c_start, edit.c_end)]


def _open_cache() -> sqlite3.Connection:
    user_cache().mkdir(parents=True, exist_ok=True)
    return sqlite3.connect(user_cache() / CACHE_FILE, timeout=30)


def _recall(keys: Iterable[bytes]) -> dict[bytes, str]:
    # Whatever keeps the cache from being read also keeps it from being written, which is reported.
    with suppress(OSError, sqlite3.Error), closing(_open_cache()) as cache:
        query = "SELECT key, edits FROM pairs WHERE key = ?"
        return dict(row for key in keys for row in cache.execute(query, (key,)))
    return {}


def _remember(found: dict[bytes, str]) -> None:
    if not found:
        return
    try:
        with closing(_open_cache()) as cache, cache:
            cache.execute("CREATE TABLE IF NOT EXISTS pairs (key BLOB PRIMARY KEY, edits TEXT)")
            cache.executemany("INSERT OR REPLACE INTO pairs VALUES (?, ?)", found.items())
    except (OSError, sqlite3.Error) as error:
        message = (
            f"{user_cache() / CACHE_FILE}: ERRANT's edits could not be cached ({error}). The score is "
            "unaffected; delete that file, or point GEC_EB_CACHE at a folder that can be written"
        )
        warnings.warn(message, GecWarning, stacklevel=2)
