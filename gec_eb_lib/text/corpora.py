"""Named corpora: which files they are, where those lie, and how they are read."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli

from gec_eb_lib.errors import GecError
from gec_eb_lib.files import file_digest, shipped
from gec_eb_lib.text.aesw import stream_aesw
from gec_eb_lib.text.essays import read_essays, with_documents
from gec_eb_lib.text.examples import Example, tokens
from gec_eb_lib.text.m2_format import read_m2
from gec_eb_lib.text.pairs import json_records, read_csv, read_parallel, read_xlsx, stream_jsonl, stream_tsv
from gec_eb_lib.text.reading import SAVE_AS_CSV
from gec_eb_lib.text.tokenisation import STYLES, tokenise

CATALOGUE_VERSION = 1
READERS_VERSION = 1  # part of every digest: raise it when the same bytes come to give other examples
MAX_SENTENCE_TOKENS = 10_000
SAMPLE = "sample"
FORMATS = ("m2", "text", "tsv", "csv", "xlsx", "jsonl", "essays", "aesw")
METRICS = ("m2", "errant", "gleu")
WHOLE = (0.0, 1.0)


@dataclass(frozen=True)
class CorpusSpec:
    name: str
    files: tuple[str, ...]  # read one after another; relative to `data_dir()` unless absolute
    format: str = ""  # one of FORMATS; by default the suffix says
    label: str = ""
    references: tuple[str, ...] = ()  # for parallel text: files with a line for each line of `files`
    tokenisation: str = "spacy"
    raw: bool = False  # whether the text has yet to be tokenised
    metric: str = "m2"
    essays: tuple[str, ...] = ()  # JSON essays that `files` were cut from, which name the documents
    origin: str = ""  # who publishes it: a key of [origins] in the catalogue
    part: tuple[float, ...] = WHOLE  # keeps the documents whose `place` lies in this range
    max_words: int = 0  # leaves out sources of more tokens; 0 keeps all

    def __post_init__(self) -> None:
        choices = {"format": ("", *FORMATS), "tokenisation": STYLES, "metric": METRICS}
        for key, allowed in choices.items():
            if getattr(self, key) not in allowed:
                options = ", ".join(filter(None, allowed))
                raise GecError(f"corpus {self.name}: {key} is {getattr(self, key)!r}, not one of {options}")
        if not self.files:
            raise GecError(f"corpus {self.name}: it names no files")
        if len(self.part) != 2 or not 0 <= self.part[0] < self.part[1] <= 1:
            raise GecError(f"corpus {self.name}: part must be a range within 0 and 1, such as [0.0, 0.1]")
        if self.max_words < 0:
            raise GecError(f"corpus {self.name}: max_words must be 0 or more")
        if self.references and (len(self.files) > 1 or self.format not in ("", "text")):
            raise GecError(f"corpus {self.name}: reference files go with one plain text file of sources")

    @property
    def all_files(self) -> tuple[str, ...]:
        return (*self.files, *self.references, *self.essays)


def catalogue_section(name: str) -> dict[str, dict[str, Any]]:
    path = shipped("data", "corpora.toml")
    content = tomli.loads(path.read_text(encoding="utf-8"))
    if content.get("format") != CATALOGUE_VERSION:
        raise GecError(f"{path}: this gec-eb reads format version {CATALOGUE_VERSION}")
    return content[name]


def catalogue() -> dict[str, CorpusSpec]:
    specs: dict[str, CorpusSpec] = {}
    for name, entry in catalogue_section("corpora").items():
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in entry.items()}
        whole = specs.get(fields.pop("part_of", ""))
        specs[name] = replace(whole, name=name, **fields) if whole else CorpusSpec(name, **fields)
    return specs


def data_dir() -> Path:
    return Path(os.environ.get("GEC_EB_DATA") or "corpora").expanduser().absolute()


def corpus_paths(spec: CorpusSpec) -> list[Path]:
    """Every file that is read: `files`, then `references`, then `essays`."""
    return _located(spec, spec.all_files)


def require_corpora(specs: Iterable[CorpusSpec]) -> None:
    problems = []
    for spec in dict.fromkeys(specs):
        if missing := [path for path in corpus_paths(spec) if not path.is_file()]:
            listed = "".join(f"\n  {path}" for path in missing)
            problems.append(f"corpus {spec.name} is missing:{listed}\n{how_to_get(spec.origin)}")
    if problems:
        raise GecError("\n".join([*problems, f"The corpora folder is {data_dir()}; GEC_EB_DATA sets it."]))


def how_to_get(origin: str) -> str:
    entry = catalogue_section("origins").get(origin, {})
    if "licence" in entry:
        return f"Get it with `gec-eb data fetch {origin}`."
    return entry.get("request", "Check the path.")


def corpus_digest(spec: CorpusSpec) -> str:
    """Changes with the files' bytes and with how they are read, but not with their names or folder."""
    require_corpora([spec])
    formats = [_format(spec, path) for path in _located(spec, spec.files)]
    reading = [READERS_VERSION, formats, len(spec.references), spec.raw, spec.tokenisation]
    digests = [file_digest(path) for path in corpus_paths(spec)]
    reading += [spec.part] if spec.part != WHOLE else []
    reading += [{"max_words": spec.max_words}] if spec.max_words else []
    return hashlib.sha256(json.dumps([reading, digests]).encode()).hexdigest()


def load_corpus(spec: CorpusSpec) -> list[Example]:
    examples = list(stream_corpus(spec))
    if not examples:
        raise GecError(
            f"corpus {spec.label or spec.name}: no sentence falls in its part {list(spec.part)}, as "
            f"{spec.files[0]} has too few sentences or documents. Add some, or hold out a larger share"
        )
    return examples


def stream_corpus(spec: CorpusSpec) -> Iterator[Example]:
    """In constant memory for TSV, JSON Lines and AESW; other formats are held a file at a time."""
    examples: Iterable[Example] = _all_examples(spec)
    if spec.essays:
        examples = with_documents(list(examples), _located(spec, spec.essays))
    if spec.max_words:
        examples = (example for example in examples if len(tokens(example.source)) <= spec.max_words)
    low, high = spec.part
    return (example for example in examples if spec.part == WHOLE or low <= place(example) < high)


def place(example: Example) -> float:
    """A fixed random number in [0, 1) that a document's sentences share, as do copies of a lone sentence."""
    name = example.source if example.document is None else example.document
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:6], "big") / 2**48


def share_sentences(first: CorpusSpec, second: CorpusSpec) -> bool:
    """Whether two corpora draw on the same part of the same file."""
    paths = [{path.resolve() for path in _located(spec, spec.files)} for spec in (first, second)]
    return bool(paths[0] & paths[1]) and first.part[0] < second.part[1] and second.part[0] < first.part[1]


def _all_examples(spec: CorpusSpec) -> Iterator[Example]:
    require_corpora([spec])
    for path in _located(spec, spec.files):
        file_format = _format(spec, path)
        number = 0
        for number, example in enumerate(_read(spec, path, file_format), 1):
            if file_format == "aesw" or (spec.raw and file_format not in ("m2", "essays")):
                references = tuple(tokenise(text, spec.tokenisation) for text in example.references)
                example = replace(
                    example, source=tokenise(example.source, spec.tokenisation), references=references
                )
            for sentence in (example.source, *example.references):
                if len(sentence) > MAX_SENTENCE_TOKENS and len(tokens(sentence)) > MAX_SENTENCE_TOKENS:
                    raise GecError(
                        f"{path}, sentence {number}: over the limit of {MAX_SENTENCE_TOKENS:,} tokens"
                    )
            yield example
        if not number:
            raise GecError(f"{path}: the file has no sentences")


def _located(spec: CorpusSpec, names: Iterable[str]) -> list[Path]:
    folder = shipped("data", SAMPLE) if spec.origin == SAMPLE else data_dir()
    return [folder / Path(name).expanduser() for name in names]


def _format(spec: CorpusSpec, path: Path) -> str:
    if spec.format or spec.references:
        return spec.format or "text"
    suffix = Path(path.name.lower().removesuffix(".gz").removesuffix(".bz2")).suffix[1:]
    if suffix == "xml":
        return "aesw"
    if suffix in ("json", "jsonl", "ndjson"):
        _, first = next(json_records(path), ("", {}))
        return "essays" if {"text", "edits"} <= set(first) else "jsonl"
    if suffix in ("xlsm", "xls", "ods", "numbers"):
        raise GecError(f"{path} is a workbook other than .xlsx; {SAVE_AS_CSV}")
    if suffix not in ("m2", "tsv", "csv", "xlsx"):
        raise GecError(
            f"{path}: its name does not tell its format; set `format` to one of {', '.join(FORMATS)}, "
            "or name the reference files in `references`"
        )
    return suffix


def _read(spec: CorpusSpec, path: Path, file_format: str) -> Iterable[Example]:
    if file_format == "text":
        return read_parallel(path, _located(spec, spec.references))
    if file_format == "tsv":
        return stream_tsv(path)
    if file_format == "aesw":
        return stream_aesw(path)
    if file_format == "jsonl":
        return stream_jsonl(path)
    return {"m2": read_m2, "csv": read_csv, "xlsx": read_xlsx, "essays": read_essays}[file_format](path)
