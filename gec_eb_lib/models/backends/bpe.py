"""How a fairseq model cuts words into pieces: by sentencepiece, by subword-nmt's codes, or not at all."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import sentencepiece

from gec_eb_lib.errors import GecError

WORD_START, WORD_END, GOES_ON = "\u2581", "</w>", "@@"


def read_symbols(path: Path) -> str:
    """Not as prose is read: U+FEFF at the start of a later line is a symbol here."""
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GecError(f"{path}, line {line}: this is not UTF-8, as fairseq needs") from error


class WholeWords:
    def cut(self, word: str) -> list[str]:
        return [word]

    def join(self, pieces: Sequence[str]) -> str:
        return " ".join(pieces)

    def foreign(self, symbols: Sequence[str]) -> list[str]:
        """The symbols that `cut` never gives."""
        return [symbol for symbol in symbols if symbol.endswith(GOES_ON) or symbol.startswith(WORD_START)]

    def save(self, folder: Path) -> None:
        """There is nothing to store."""


class SentencePiece:
    def __init__(self, model: bytes) -> None:
        self.processor = sentencepiece.SentencePieceProcessor()
        self.processor.load_from_serialized_proto(model)

    def cut(self, word: str) -> list[str]:
        return self.processor.encode(word, out_type=str)

    def join(self, pieces: Sequence[str]) -> str:
        if any(piece.startswith("<0x") for piece in pieces):  # a rare character, spelt in bytes
            return self.processor.decode_pieces(list(pieces))
        return "".join(pieces).replace(WORD_START, " ")

    def foreign(self, symbols: Sequence[str]) -> list[str]:
        return [symbol for symbol in symbols if self.processor.is_unknown(self.processor.piece_to_id(symbol))]

    def save(self, folder: Path) -> None:
        (folder / "sentencepiece.model").write_bytes(self.processor.serialized_model_proto())


class Codes:
    """Merges in order of rank, as subword-nmt and fastBPE write them (Sennrich et al. 2016)."""

    def __init__(self, path: Path) -> None:
        self.text = read_symbols(path)
        self.ranks: dict[tuple[str, str], int] = {}
        for number, line in enumerate(self.text.split("\n"), 1):
            fields = line.strip("\r\t ").split(" ")
            if fields == [""] or line.startswith("#version:"):
                continue
            if len(fields) != 2 and not (len(fields) == 3 and fields[2].isdigit()):
                raise GecError(f"{path}, line {number}: BPE codes have two pieces on each line")
            self.ranks.setdefault((fields[0], fields[1]), number)
        # In the oldest codes the end of a word is a piece of its own.
        self.end_stands_alone = any(second == WORD_END for _, second in self.ranks)

    def cut(self, word: str) -> list[str]:
        pieces = [*word, WORD_END] if self.end_stands_alone else [*word[:-1], word[-1:] + WORD_END]
        while known := [pair for pair in pairwise(pieces) if pair in self.ranks]:
            best, unmerged, pieces = min(known, key=self.ranks.__getitem__), pieces, []
            for piece in unmerged:
                if pieces and (pieces[-1], piece) == best:
                    pieces[-1] += piece
                else:
                    pieces.append(piece)
        *first, last = filter(None, [*pieces[:-1], pieces[-1].removesuffix(WORD_END)])
        return [*(piece + GOES_ON for piece in first), last]

    def join(self, pieces: Sequence[str]) -> str:
        return (" ".join(pieces) + " ").replace(GOES_ON + " ", "")

    def foreign(self, symbols: Sequence[str]) -> list[str]:
        merged = {"".join(pair).removesuffix(WORD_END) for pair in self.ranks}
        return [s for s in symbols if len(bare := s.removesuffix(GOES_ON)) > 1 and bare not in merged]

    def save(self, folder: Path) -> None:
        (folder / "bpecodes").write_text(self.text, encoding="utf-8", newline="\n")


Bpe = WholeWords | SentencePiece | Codes


def read_bpe(path: Path | None) -> Bpe:
    if path is None:
        return WholeWords()
    if path.suffix != ".model":
        return Codes(path)
    try:
        return SentencePiece(path.read_bytes())
    except RuntimeError as error:
        raise GecError(f"{path} is not a sentencepiece model, or is damaged") from error
