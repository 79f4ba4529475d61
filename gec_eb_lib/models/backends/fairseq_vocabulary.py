"""A fairseq dictionary with its BPE: read from files, or trained."""

import hashlib
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import sentencepiece
from fairseq.data import Dictionary

from gec_eb_lib.errors import GecError
from gec_eb_lib.models.backends.bpe import Bpe, SentencePiece, read_symbols
from gec_eb_lib.models.vocabulary import Ids, Vocabulary

DICTIONARIES = ("dict.source.txt", "dict.target.txt")
OVERWRITE = " #fairseq:overwrite"  # marks a symbol that has been listed before


class FairseqVocabulary(Vocabulary):
    def __init__(self, bpe: Bpe, dictionary: Any) -> None:
        super().__init__(pad=dictionary.pad(), start=dictionary.eos(), end=dictionary.eos())
        self.bpe, self.dictionary = bpe, dictionary

    def spell(self, word: str, is_first: bool) -> Ids:
        # A writer's "</s>" is text, not the end symbol.
        ids = map(self.dictionary.index, self.bpe.cut(word))
        return tuple(self.dictionary.unk() if i in (self.pad, self.end) else i for i in ids)

    def join(self, ids: Sequence[int]) -> str:
        return self.bpe.join(self.pieces(ids))

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self.dictionary[i] for i in ids]

    def save(self, folder: Path) -> None:
        self.bpe.save(folder)
        lines, seen = [], set()
        for symbol, count in zip(self.dictionary.symbols, self.dictionary.count, strict=True):
            lines.append(f"{symbol} {count}{OVERWRITE if symbol in seen else ''}\n")
            seen.add(symbol)
        for name in DICTIONARIES:
            (folder / name).write_bytes("".join(lines[self.dictionary.nspecial :]).encode())


def read_dictionary(path: Path) -> Any:
    dictionary = Dictionary()
    for number, line in enumerate(read_symbols(path).split("\n"), 1):
        if not (line := line.rstrip()):
            continue
        symbol, _, count = line.removesuffix(OVERWRITE).rpartition(" ")
        if not symbol or not count.removeprefix("-").isdecimal():
            raise GecError(
                f"{path}, line {number}: a dictionary has a symbol, a space and a count on each line"
            )
        if symbol in dictionary and not line.endswith(OVERWRITE):
            raise GecError(f"{path}, line {number}: {symbol!r} is in the dictionary already")
        dictionary.add_symbol(symbol, int(count), overwrite=True)
    return dictionary


def symbols_digest(dictionary: Any) -> str:
    return hashlib.sha256("\n".join(dictionary.symbols).encode()).hexdigest()


def train_vocabulary(sentences: Iterable[str], size: int) -> FairseqVocabulary:
    try:
        bpe, dictionary = SentencePiece(_train_bpe(sentences, size)), Dictionary()
    except RuntimeError as error:
        if "required_chars" not in str(error):
            raise
        raise GecError(
            f"the training text has too many distinct characters for {size} subwords; raise `vocabulary_size`"
        ) from error
    for i in range(len(dictionary), bpe.processor.get_piece_size()):
        dictionary.add_symbol(bpe.processor.id_to_piece(i))
    return FairseqVocabulary(bpe, dictionary)


def _train_bpe(sentences: Iterable[str], size: int) -> bytes:
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences),
        model_writer=written,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=0.99999,
        normalization_rule_name="identity",  # a corrector must not change characters on its own
        bos_id=0,
        pad_id=1,
        eos_id=2,
        unk_id=3,
        minloglevel=2,
    )
    return written.getvalue()
