"""The errant package's own edits for pairs of sentences, parsed in batches and remembered on disk."""

import hashlib
import json
import sqlite3
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from importlib.metadata import version
from typing import Any

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.files import user_cache
from gec_eb_lib.progress import progress
from gec_eb_lib.text.alignment import SPACY_MODEL, Word, load_annotator, require_spacy_model
from gec_eb_lib.text.examples import Edit

CACHE_FILE = "errant-edits-v1.sqlite"
PAIRS_A_BATCH = 128

# The tokens of a source and of its correction.
Pair = tuple[tuple[str, ...], tuple[str, ...]]


def versions() -> str:
    """Everything that decides the edits. Fails if the model is missing, and otherwise loads nothing."""
    require_spacy_model()
    return " ".join(f"{name}={version(name)}" for name in ("errant", "spacy", SPACY_MODEL))


def extract_edits(pairs: Iterable[Pair]) -> dict[Pair, tuple[Edit, ...]]:
    """What `errant_parallel` finds. spaCy is loaded only if some pair is both changed and new."""
    edits: dict[Pair, tuple[Edit, ...]] = dict.fromkeys(pairs, ())
    made_by = versions()
    keys = {
        pair: hashlib.sha256(json.dumps([made_by, pair]).encode()).digest()
        for pair in edits
        if pair[0] != pair[1]
    }
    stored = _recall(keys.values())
    new = [pair for pair, key in keys.items() if key not in stored]
    annotated = progress(_annotate(new), total=len(new), label="ERRANT", unit="sentence")
    found = {keys[pair]: json.dumps(rows) for pair, rows in annotated}
    _remember(found)
    stored |= found
    for pair, key in keys.items():
        edits[pair] = tuple(
            Edit(start, end, (correction,), kind) for start, end, correction, kind in json.loads(stored[key])
        )
    return edits


def _annotate(pairs: list[Pair]) -> Iterator[tuple[Pair, list[tuple[int, int, str, str]]]]:
    for first in range(0, len(pairs), PAIRS_A_BATCH):
        annotator, batch = load_annotator(), pairs[first : first + PAIRS_A_BATCH]
        parsed = _parse(annotator.nlp, list(dict.fromkeys(words for pair in batch for words in pair)))
        for pair in batch:
            edits = annotator.merge(_align(annotator, parsed[pair[0]], parsed[pair[1]]))
            yield (
                pair,
                [
                    (edit.o_start, edit.o_end, " ".join(pair[1][edit.c_start : edit.c_end]), edit.type)
                    for edit in map(annotator.classify, edits)
                ],
            )


def _parse(nlp: Any, sentences: list[tuple[str, ...]]) -> dict[tuple[str, ...], Any]:
    from spacy.tokens import Doc

    return dict(zip(sentences, nlp.pipe(Doc(nlp.vocab, list(words)) for words in sentences), strict=True))


def _align(annotator: Any, source: Any, corrected: Any) -> Any:
    before, after = (
        [Word(token.text, token.orth, token.lower, token.lemma, token.pos) for token in sentence]
        for sentence in (source, corrected)
    )
    # ERRANT reads its alignment from the end and always pairs equal words, so a shared ending is moot.
    while before and after and before[-1].orth == after[-1].orth:
        del before[-1], after[-1]
    alignment = annotator.align(before, after)
    alignment.orig, alignment.cor = source, corrected
    return alignment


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
