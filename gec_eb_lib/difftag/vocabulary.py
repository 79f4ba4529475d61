"""Vocabularies in which each tag is one symbol. All text here is escaped, as `tags` describes."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from gec_eb_lib.difftag.tags import OPEN_INS, TAGS, escape, unescape
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.text.examples import tokens


class TagVocabulary(Vocabulary):
    tags: Ids  # in the order of TAGS

    @abstractmethod
    def spell_text(self, word: str) -> Ids:
        """At least one symbol, and no tag. A word is spelt the same wherever it stands."""

    def spell(self, word: str, is_first: bool) -> Ids:
        return (self.tags[TAGS.index(word)],) if word in TAGS else self.spell_text(unescape(word))

    def words_to_copy(self, source: str) -> list[str]:
        return tokens(source)

    def spelling_to_copy(self, source: str) -> list[Ids]:
        return self.encode_words(" ".join(self.words_to_copy(source)))

    def decode(self, ids: Sequence[int], source: str = "") -> str:
        """Tagged text. Copied words come back as they were written, even those with no spelling."""
        words, spellings = self.words_to_copy(source), self.spelling_to_copy(source)
        written: list[str] = []
        position = 0
        body = [i for i in ids if i not in (self.pad, self.end, *self.opening)]
        for is_tag, group in groupby(body, self.tags.__contains__):
            run = tuple(group)
            if is_tag:
                written += [TAGS[self.tags.index(i)] for i in run]
            elif written[-1:] == [OPEN_INS]:
                written += escape(self.join(run)).split()
            else:
                while position < len(words) and run[: len(spellings[position])] == spellings[position]:
                    written.append(words[position])
                    run, position = run[len(spellings[position]) :], position + 1
                astray = escape(self.join(run)).split()
                written, position = written + astray, position + len(astray)
        return " ".join(written)


class BorrowedTags(TagVocabulary):
    """Any vocabulary's last four symbols serve as tags, so the model needs no new weights.

    T5's are sentinels and BART's are fillers, which no text uses. A vocabulary trained here ends on its
    rarest subwords, and in text the symbol before the four stands in for them.
    """

    def __init__(self, model: Model) -> None:
        self.plain = plain = model.vocabulary
        super().__init__(pad=plain.pad, start=plain.start, end=plain.end, opening=plain.opening)
        self.prompt, self.before, self.after = plain.prompt, plain.before, plain.after
        # An embedding table may have more rows than there are symbols.
        known = [i for i, piece in enumerate(plain.pieces(range(model.n_symbols))) if piece is not None]
        self.stand_in, self.tags = known[-5], tuple(known[-4:])

    def spell_text(self, word: str) -> Ids:
        ids = self.plain.spell(word, is_first=False)
        return tuple(self.stand_in if i in self.tags else i for i in ids) or (self.stand_in,)

    def join(self, ids: Sequence[int]) -> str:
        return self.plain.join([i for i in ids if i != self.stand_in])

    def pieces(self, ids: Sequence[int]) -> list[str]:
        names = dict(zip(self.tags, TAGS, strict=True))
        return [names.get(i, piece) for i, piece in zip(ids, self.plain.pieces(ids), strict=True)]

    def save(self, folder: Path) -> None:
        self.plain.save(folder)
