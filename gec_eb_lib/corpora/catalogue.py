"""Named corpora: which files they are, and where those lie."""

from __future__ import annotations

import filecmp
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import tomli

from gec_eb_lib.errors import GecError
from gec_eb_lib.runtime.files import shipped
from gec_eb_lib.text.encoding import ENGLISH
from gec_eb_lib.text.tokenisation import STYLES

CATALOGUE_VERSION = 1
SAMPLE = "sample"
FORMATS = ("m2", "text", "tsv", "csv", "xlsx", "jsonl", "essays", "aesw")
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
    extract_edits: bool = False  # leaves out the files' own edits, so that scorers find them afresh
    essays: tuple[str, ...] = ()  # JSON essays that `files` were cut from, which name the documents
    origin: str = ""  # who publishes it: a key of [origins] in the catalogue
    part: tuple[float, ...] = WHOLE  # keeps the documents whose `place` lies in this range
    max_words: int = 0  # leaves out sources of more tokens; 0 keeps all
    # A table's columns, each by its header or its number from 1, where the contents leave them open.
    source: str = ""
    target: tuple[str, ...] = ()
    document: str = ""
    language: str = ENGLISH  # chooses the code page of files that are not in Unicode
    revision: int = 0  # of a published corpus: raised when its sentences come to be read otherwise
    # For NAME.ROLE, which [data] cuts from the corpus NAME: its share, and all that are cut together.
    split: tuple[float, ...] = WHOLE
    pool: tuple[CorpusSpec, ...] = ()

    def __post_init__(self) -> None:
        choices = {"format": ("", *FORMATS), "tokenisation": STYLES}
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


@cache
def catalogue_section(name: str) -> dict[str, dict[str, Any]]:
    path = shipped("data", "corpora.toml")
    content = tomli.loads(path.read_text(encoding="utf-8"))
    if content.get("format") != CATALOGUE_VERSION:
        raise GecError(f"{path}: this gec-eb reads format version {CATALOGUE_VERSION}")
    return content[name]


@cache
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
    return located(spec, spec.all_files)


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


def share_sentences(first: CorpusSpec, second: CorpusSpec) -> bool:
    """Whether two corpora draw on the same share of one file, or of a user's copy of it.

    Missing files share nothing: a dry run does without them, and a real one stops at `require_corpora`.
    """
    ranges = ((first.part, second.part), (first.split, second.split))
    return all(one[0] < other[1] and other[0] < one[1] for one, other in ranges) and any(
        a.samefile(b) if first.origin and second.origin else filecmp.cmp(a, b, shallow=False)
        for a, b in product(located(first, first.files), located(second, second.files))
        if a.is_file() and b.is_file()
    )


def located(spec: CorpusSpec, names: Iterable[str]) -> list[Path]:
    folder = shipped("data", SAMPLE) if spec.origin == SAMPLE else data_dir()
    return [folder / Path(name).expanduser() for name in names]
