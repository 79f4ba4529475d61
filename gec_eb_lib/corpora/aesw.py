"""AESW's XML: `sentence` elements at any depth, with `del` and `ins` inside, which may split a word."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from xml.parsers import expat

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example
from gec_eb_lib.text.reading import stream_lines


def stream_aesw(path: Path) -> Iterator[Example]:
    """Untokenised pairs, in constant memory. A bare run of sentences needs no root element."""
    reader, lines = _Reader(path), stream_lines(path)
    head = []
    for line in lines:
        head.append(line)
        if line:
            break
    is_bare = "".join(head).lstrip().startswith("<sentence")
    reader.n_skipped = max(len(head) - 1, 0)  # a declaration must come first, so blank lines are left out
    try:
        reader.parser.Parse("<sentences>" * is_bare)
        for line in chain(map(str.lstrip, head[-1:]), lines):
            reader.parser.Parse(line + "\n")
            yield from reader.found
            reader.found.clear()
        if head:
            reader.parser.Parse("</sentences>" * is_bare, True)
    except expat.ExpatError as error:
        raise reader.fault(f"this is not well-formed XML ({expat.ErrorString(error.code)})") from error
    yield from reader.found


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path, self.n_skipped = path, 0
        self.found: list[Example] = []
        self.names: list[str] = []  # of the open elements
        self.domains = [""]  # each open element's own, or else its parent's
        self.source = self.target = ""
        self.parser = parser = expat.ParserCreate()  # it opens no file and no address by itself
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self.text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self.refuse_entity

    @property
    def where(self) -> str:
        return f"{self.path}, line {self.n_skipped + self.parser.CurrentLineNumber}"

    def fault(self, cause: str) -> GecError:
        return GecError(f"{self.where}: {cause}")

    def refuse_entity(self, name: str, *_: object) -> None:
        raise self.fault(f"the entity {name!r} is not one of XML's own; write its text in its place")

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "sentence" and name in self.names:
            raise self.fault("a sentence starts inside another")
        self.names.append(name)
        self.domains.append(attributes.get("domain") or self.domains[-1])

    def text(self, text: str) -> None:
        if "sentence" in self.names:
            self.source += "" if "ins" in self.names else text
            self.target += "" if "del" in self.names else text

    def end(self, name: str) -> None:
        self.names.pop()
        domain = self.domains.pop()
        if name == "sentence":
            source, target = (" ".join(text.split()) for text in (self.source, self.target))
            self.found += [Example(source, (target,), domain=domain, where=self.where)] if source else []
            self.source = self.target = ""
