"""From a corpus's files to its examples, and to the digest that cache keys know it by."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from gec_eb_lib.corpora.aesw import stream_aesw
from gec_eb_lib.corpora.catalogue import FORMATS, WHOLE, CorpusSpec, corpus_paths, located, require_corpora
from gec_eb_lib.corpora.essays import read_essays, with_documents
from gec_eb_lib.corpora.overlap import joint_places, place
from gec_eb_lib.corpora.typed_prompts import N_EXAMINED, refuse_typed_prompt
from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import file_digest
from gec_eb_lib.text.columns import ColumnKeys
from gec_eb_lib.text.encoding import SAVE_AS_CSV
from gec_eb_lib.text.examples import Example, composed, tokens
from gec_eb_lib.text.m2_format import read_m2
from gec_eb_lib.text.pairs import read_parallel
from gec_eb_lib.text.rows import json_records
from gec_eb_lib.text.tables import TABLE_FORMATS, PairTable, read_table
from gec_eb_lib.text.tokenisation import tokenise

# Both are part of digests. Raise one when the same bytes come to give other examples.
READERS_VERSION = 1
CHOICES_VERSION = 1  # of how columns, code pages and splits are chosen
MAX_SENTENCE_TOKENS = 10_000


def load_corpus(spec: CorpusSpec) -> list[Example]:
    examples = list(stream_corpus(spec))
    if not examples:
        raise GecError(
            f"corpus {spec.label or spec.name}: no sentence falls in its "
            f"share, as {spec.files[0]} has too few "
            "sentences or documents that differ. Add some, or hold out a larger share"
        )
    return examples


def stream_corpus(spec: CorpusSpec) -> Iterator[Example]:
    """TSV, JSON Lines and AESW are streamed; other formats are held a file at a time."""
    examples: Iterable[Example] = _all_examples(spec)
    if spec.essays:
        examples = with_documents(list(examples), located(spec, spec.essays))
    if spec.extract_edits:
        examples = (replace(example, edits=None) for example in examples)
    if spec.max_words:
        examples = (example for example in examples if len(tokens(example.source)) <= spec.max_words)
    if spec.part != WHOLE and spec.origin:  # a published part keeps to the rule that it was published with
        examples = (example for example in examples if spec.part[0] <= place(example) < spec.part[1])
    elif spec.part != WHOLE:
        whole = replace(spec, name="", label="", part=WHOLE, split=WHOLE, pool=())
        examples = _within(spec.part, examples, _places((whole,))[0])
    if spec.pool:
        member = [each.name for each in spec.pool].index(spec.name.rpartition(".")[0])
        examples = _within(spec.split, examples, _places(spec.pool)[member])
    return iter(examples)


def corpus_digest(spec: CorpusSpec) -> str:
    """Changes with the files' bytes and with how they are read, but not with their names or folder.

    Nor does `extract_edits` change it, since the sentences are the same and need not be decoded again.
    """
    require_corpora([spec])
    formats = [_format(spec, path) for path in located(spec, spec.files)]
    reading = [READERS_VERSION, formats, len(spec.references), spec.raw, spec.tokenisation]
    reading += [spec.part] if spec.part != WHOLE else []
    reading += [{"max_words": spec.max_words}] if spec.max_words else []
    reading += [{"revision": spec.revision}] if spec.revision else []
    if not spec.origin and not _is_read_as_it_stands(spec, formats):
        reading += [CHOICES_VERSION, spec.language, spec.source, spec.target, spec.document]
    if spec.pool:
        reading += [spec.split, list(map(corpus_digest, spec.pool))]
    return hashlib.sha256(
        json.dumps([reading, list(map(file_digest, corpus_paths(spec)))]).encode()
    ).hexdigest()


def tables_of(spec: CorpusSpec) -> dict[Path, PairTable]:
    """Those of its files that are tables of pairs."""
    formats = {path: _format(spec, path) for path in located(spec, spec.files)}
    return {path: _table(spec, path, kind) for path, kind in formats.items() if kind in TABLE_FORMATS}


def _is_read_as_it_stands(spec: CorpusSpec, formats: list[str]) -> bool:
    """Whether nothing is chosen in reading it: it is whole, has no columns, and is in composed UTF-8."""
    if spec.part != WHOLE or set(formats) & set(TABLE_FORMATS):
        return False
    contents = (path.read_bytes() for path in corpus_paths(spec) if "aesw" not in formats)
    return all(composed(content.decode(errors="replace")).encode() == content for content in contents)


def _within(share: tuple[float, ...], examples: Iterable[Example], places: list[float]) -> Iterator[Example]:
    return (example for example, at in zip(examples, places, strict=True) if share[0] <= at < share[1])


def _places(pool: tuple[CorpusSpec, ...]) -> list[list[float]]:
    """For each of the corpora that are split together, its examples' places."""
    statuses = (path.stat() for spec in pool for path in corpus_paths(spec))
    return _remembered_places(pool, tuple((each.st_ino, each.st_size, each.st_ctime_ns) for each in statuses))


@lru_cache(maxsize=4)
def _remembered_places(pool: tuple[CorpusSpec, ...], file_states: object) -> list[list[float]]:
    members: list[int] = []

    def noted(member: int) -> Iterator[Example]:
        for example in stream_corpus(pool[member]):
            members.append(member)
            yield example

    # What is a part already was chosen by its places, and so needs other ones.
    salt = "again" * any(spec.part != WHOLE for spec in pool)
    places = joint_places(chain.from_iterable(map(noted, range(len(pool)))), salt)
    by_member: list[list[float]] = [[] for _ in pool]
    for member, at in zip(members, places, strict=True):
        by_member[member].append(at)
    return by_member


def _all_examples(spec: CorpusSpec) -> Iterator[Example]:
    require_corpora([spec])
    for path in located(spec, spec.files):
        file_format, is_empty = _format(spec, path), True
        read = iter(_read(spec, path, file_format))
        opening = [] if spec.origin else list(islice(read, N_EXAMINED))
        refuse_typed_prompt(opening, path)
        for example in chain(opening, read):
            if file_format == "aesw" or (spec.raw and file_format not in ("m2", "essays")):
                references = tuple(tokenise(text, spec.tokenisation) for text in example.references)
                example = replace(
                    example, source=tokenise(example.source, spec.tokenisation), references=references
                )
            for sentence in (example.source, *example.references):
                if len(sentence) > MAX_SENTENCE_TOKENS and len(tokens(sentence)) > MAX_SENTENCE_TOKENS:
                    raise GecError(f"{example.where}: over the limit of {MAX_SENTENCE_TOKENS:,} tokens")
            is_empty = False
            yield example
        if is_empty:
            raise GecError(f"{path}: the file has no sentences")


def _table(spec: CorpusSpec, path: Path, kind: str) -> PairTable:
    return read_table(path, kind, ColumnKeys(spec.source, spec.target, spec.document), spec.language)


def _read(spec: CorpusSpec, path: Path, file_format: str) -> Iterable[Example]:
    if file_format in TABLE_FORMATS:
        return _table(spec, path, file_format).examples
    if file_format == "text":
        return read_parallel(path, located(spec, spec.references), spec.language)
    if file_format == "m2":
        return read_m2(path, spec.language)
    return stream_aesw(path) if file_format == "aesw" else read_essays(path)


def _format(spec: CorpusSpec, path: Path) -> str:
    if spec.format or spec.references:
        return spec.format or "text"
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix[1:]
    if suffix == "xml":
        return "aesw"
    if suffix in ("json", "jsonl", "ndjson"):
        _, first = next(json_records(path, spec.language), ("", {}))
        return "essays" if {"text", "edits"} <= set(first) else "jsonl"
    if suffix in ("xlsm", "xls", "ods", "numbers"):
        raise GecError(f"{path} is a workbook other than .xlsx; {SAVE_AS_CSV}")
    if suffix not in ("m2", "tsv", "csv", "xlsx"):
        raise GecError(
            f"{path}: its name does not tell its format; set `format` to one of {', '.join(FORMATS)}, "
            "or name the reference files in `references`"
        )
    return suffix
