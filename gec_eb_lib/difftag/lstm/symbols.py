"""Words or characters as symbols, with the four tags and a token for each domain."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from gec_eb_lib.difftag.tags import TAGS, unescape
from gec_eb_lib.difftag.vocabulary import TagVocabulary
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.runtime.files import read_json, write_json
from gec_eb_lib.text.examples import Example, tokens

FORMAT = 1
FILE = "symbols.json"
UNKNOWN = "<unk>"
RESERVED = ("<s>", "<pad>", "</s>", UNKNOWN, *TAGS)  # the first four as fairseq numbers them
PAD, END, UNK = 1, 2, 3
SPACE = " "  # in CHAR, the first symbol of every word


class Symbols(TagVocabulary):
    """With `domains`, a source's first word names its domain. An unknown one counts as `domains[0]`."""

    tags = tuple(map(RESERVED.index, TAGS))

    def __init__(self, unit: str, known: Sequence[str], domains: Sequence[str]) -> None:
        super().__init__(pad=PAD, start=END, end=END)
        self.unit, self.known, self.domains = unit, list(known), list(domains)
        self.names = [*RESERVED, *(f"<{name}>" for name in domains), *known]
        self.size = len(self.names)
        self._index = {name: i for i, name in enumerate(known, self.size - len(known))}
        self._beyond: dict[str, int] = {}  # CHARCNN numbers other source words as it meets them

    def spell_text(self, word: str) -> Ids:
        return tuple(self._index.get(part, UNK) for part in _parts(word, self.unit))

    def words_to_copy(self, source: str) -> list[str]:
        return tokens(source)[bool(self.domains) :]

    def encode_source(self, sentence: str) -> Ids:
        words = self.words_to_copy(sentence)
        if self.unit == "charcnn":
            ids = self.enclose([self._open_id(unescape(word)) for word in words])
        else:
            ids = self.encode(" ".join(words))
        if not self.domains:
            return ids
        domain = tokens(sentence)[0]
        return (len(RESERVED) + (self.domains.index(domain) if domain in self.domains else 0), *ids)

    def join(self, ids: Sequence[int]) -> str:
        first_known = self.size - len(self.known)
        if self.unit == "char":
            return "".join(self.names[i] for i in ids if i >= first_known)
        return " ".join(self.names[i if i >= first_known else UNK] for i in ids)

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self.names[i] for i in ids]

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, FORMAT, {"unit": self.unit, "known": self.known, "domains": self.domains})

    @classmethod
    def load(cls, folder: Path) -> "Symbols":
        return cls(**read_json(folder / FILE, FORMAT))

    def _open_id(self, word: str) -> int:
        if word not in self._index and word not in self._beyond:
            self._beyond[word] = len(self.names)
            self.names.append(word)
        return self._index.get(word) or self._beyond[word]


def count_symbols(examples: Iterable[Example], unit: str, size: int, domains: Sequence[str]) -> Symbols:
    """A tagged target holds every word of its pair, so the targets alone are counted."""
    words = Counter(word for example in examples for word in tokens(example.target) if word not in TAGS)
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for part in _parts(unescape(word), unit):
            counts[part] += count
    return Symbols(unit, [name for name, _ in counts.most_common(None if unit == "char" else size)], domains)


def _parts(word: str, unit: str) -> Sequence[str]:
    return SPACE + word if unit == "char" else [word]
