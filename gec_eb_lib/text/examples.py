"""What every reader returns. A sentence is a string of tokens joined by single spaces."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Edit:
    """Source tokens [start, end) become any one of `corrections`; the empty string deletes them."""

    start: int
    end: int
    corrections: tuple[str, ...]
    kind: str = ""


@dataclass(frozen=True)
class Example:
    source: str
    references: tuple[str, ...]
    # By annotator id, in file order; None where the corpus has sentences but no edits.
    edits: Mapping[int, tuple[Edit, ...]] | None = None
    # The essay that the sentence comes from, where the corpus says.
    document: str | None = None
    # Its writer's level or its subject, likewise.
    domain: str = ""
    # The file and line that it was read from, for messages.
    where: str = field(default="", compare=False, repr=False)

    @property
    def target(self) -> str:
        """The reference that training uses."""
        return self.references[0]


def tokens(sentence: str) -> list[str]:
    """Splits at plain spaces alone: str.split() would also split at no-break spaces and shift offsets."""
    return [token for token in sentence.split(" ") if token]


def composed(text: str) -> str:
    """`é` may be saved as one character or as two, and is the same letter."""
    return unicodedata.normalize("NFC", text)
