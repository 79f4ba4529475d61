"""Raw text to tokens, and a model's output back to the tokens of its test set."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from rapidfuzz.distance import Indel

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import composed

STYLES = ("spacy", "nltk", "plain", "char", "none")
# Chinese and Japanese letters, whose words no spaces set apart.
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"

_ADDRESS = r"(?:https?://|www\.)\S*[\w/]|\w[\w.+-]{0,63}@\w[\w-]*(?:\.[\w-]+)+"
_MARKS = r"(?<!\S)[:;]-?[()D](?!\S)|\.{2,}|-{2,}|``|''|\S"
_CLITIC = r"(?i:n['’]t|['’](?:s|m|d|re|ve|ll))\b"
_ABBREVIATION = (
    r"(?:[A-Za-z]\.){2,}|[A-Z]\.[A-Z]\b|[A-HJ-Z]\.(?= \w)"
    r"|(?:Mrs?|Ms|Dr|St|Prof|Jr|Inc|Ltd|Co|Corp|vs|Ph\.D)\.(?!\.)"
)
# First halves of words that are cut between two letters: by both English tokenisers, and by spaCy alone.
_STEM = r"(?i:can(?=not\b)|gon(?=na\b)|got(?=ta\b))"
_SPACY_STEM = (
    r"(?i:(?:do|does|did|ai|ca|wo|is|are|was|were|has|have|had|[cw]ould|should)(?=nt\b))"
    r"|[Ii](?=(?:m|ve)\b)|\d+(?=(?:[ap]m|km|kg|cm|mm|m)\b)"
)
_TYPED_QUOTES = {"“": '"', "”": '"', "‘": "'", "’": "'"}
_TREEBANK_QUOTES = {**_TYPED_QUOTES, "``": '"', "''": '"'}


class _Atom(NamedTuple):
    """A run of letters or one mark: what no tokeniser cuts further."""

    text: str
    gap: str  # the white space before it
    start: int


def tokenise(raw: str, style: str) -> str:
    """`spacy` cuts `well - known` and `nltk` keeps `well-known`. The other styles know no English."""
    spaced = " ".join(composed(raw).split())
    return spaced if style == "none" else " ".join(_token_pattern(style).findall(spaced))


def token_spans(raw: str, style: str) -> list[tuple[int, int]]:
    """Where each token of `tokenise` starts and ends in `raw`."""
    pattern = re.compile(r"\S+") if style == "none" else _token_pattern(style)
    return [match.span() for match in pattern.finditer(re.sub(r"\s", " ", raw))]


def is_unsegmented(sentence: str) -> bool:
    """Whether it is in a script without spaces, and nothing has cut it into words or characters."""
    n_letters = len(re.findall(_UNSPACED, sentence))
    return n_letters >= 4 and n_letters >= 4 * len(sentence.split())


def is_clitic(token: str) -> bool:
    """Whether it is the second half of an English contraction, with its apostrophe or as in `do nt`."""
    return token == "nt" or bool(re.fullmatch(_CLITIC, token))


def straighten_quotes(text: str) -> str:
    """As the English corpora write them. The text keeps its length."""
    return text.translate(str.maketrans(_TYPED_QUOTES))


def retokenise(output: str, source: str, style: str) -> str:
    """Spaces `output` as `source` is spaced wherever the two agree, and by `style` elsewhere.

    Spacing between letters (`alot`, `every day`) changes the atoms themselves, so it always survives.
    """
    if style == "none":
        return output
    if style == "char":
        return tokenise(output, style)
    pattern = _token_pattern(style)
    if output == source:
        return output
    atoms, source_atoms = _atoms(output), _atoms(source)
    origins = _origins(atoms, source_atoms, _TREEBANK_QUOTES if style == "nltk" else _TYPED_QUOTES)
    settled = _settled_gaps(source_atoms, origins)
    token_starts = {match.start() for match in pattern.finditer(output)}
    pieces = []
    for index, atom in enumerate(atoms):
        if index in settled:
            gap = settled[index]
        elif (style != "plain" and _is_inside_clitic(atoms, index)) or (
            style != "spacy" and _is_inside_compound(atoms, index, source_atoms, origins)
        ):
            gap = ""
        else:
            gap = " " if atom.start in token_starts else ""
        pieces += [gap, source_atoms[origins[index]].text if index in origins else atom.text]
    return "".join(pieces)


@cache
def _combining() -> str:
    """The marks and joiners that words have in many scripts, and that `\\w` lacks."""
    characters = (chr(code) for code in range(0xAD, 0xFE30))
    return "".join(c for c in characters if unicodedata.category(c) in ("Mn", "Mc", "Me", "Cf"))


def _letter() -> str:
    return rf"[\w{_combining()}]"


@cache
def _token_pattern(style: str) -> re.Pattern[str]:
    if style == "char":
        return re.compile(rf"\S[{_combining()}]*")
    letter = _letter()
    run = rf"(?:(?!{_CLITIC}){letter})+"
    in_number = r"(?<=\d)[.,:/](?=\d)"
    apostrophe = rf"(?!{_CLITIC})['’]"
    if style == "spacy":
        joint = rf"{in_number}|{apostrophe}|&|(?<=[a-z])\.(?=[a-z])|(?<=\d)-(?!\d)|(?<!\d)-(?=\d)"
        word = rf"{run}(?:(?:{joint}){run})*(?:(?<=\d)%)?"
        words = [_ABBREVIATION, _CLITIC, _STEM, _SPACY_STEM, r"and/or\b", word]
    elif style == "nltk":
        joint = rf"{in_number}|{apostrophe}|[-/.]"
        words = [_ABBREVIATION, r"etc\.(?= *[^\s.])", _CLITIC, _STEM, rf"{run}(?:(?:{joint}){run})*"]
    elif style == "plain":
        words = [rf"{letter}+(?:(?:{in_number}|[-'’]){letter}+)*"]
    else:
        raise GecError(f"unknown tokenisation {style!r}; choose one of {', '.join(STYLES)}")
    return re.compile("|".join([_ADDRESS, *words, _MARKS]))


@cache
def _atom_pattern() -> re.Pattern[str]:
    letter = _letter()
    word = rf"{_STEM}|{_SPACY_STEM}|(?i:n(?=['’]t\b))|(?:(?!(?i:n['’]t\b)){letter})+"
    return re.compile(rf"(\s*)({word}|``|''|\S)")


def _atoms(sentence: str) -> list[_Atom]:
    return [
        _Atom(match[2], match[1], match.start(2)) for match in _atom_pattern().finditer(sentence.rstrip())
    ]


def _origins(atoms: list[_Atom], source_atoms: list[_Atom], quotes: dict[str, str]) -> dict[int, int]:
    """For each atom that the output kept, its place in the source. A quote's shape does not count."""
    ours, theirs = ([quotes.get(atom.text, atom.text) for atom in side] for side in (atoms, source_atoms))
    blocks = Indel.opcodes(ours, theirs).as_matching_blocks()
    return {block.a + offset: block.b + offset for block in blocks for offset in range(block.size)}


def _settled_gaps(source_atoms: list[_Atom], origins: dict[int, int]) -> dict[int, str]:
    """The gaps, by the index of the atom after them, that the source decides."""
    kept = {origin: index for index, origin in origins.items() if origins.get(index - 1) == origin - 1}
    starts = [origin for origin, atom in enumerate(source_atoms) if origin == 0 or " " in atom.gap]
    settled = {kept[start]: source_atoms[start].gap for start in starts if start in kept}
    for start, end in itertools.pairwise([*starts, len(source_atoms)]):
        inner = range(start + 1, end)
        if all(origin in kept for origin in inner):  # a changed token is a real edit, left to the style
            settled.update({kept[origin]: source_atoms[origin].gap for origin in inner})
    return {**settled, 0: ""}


def _is_inside_clitic(atoms: list[_Atom], index: int) -> bool:
    """Whether the gap before `index` lies inside `' s` or `n ' t`."""
    spans = ((index - 1, index + 1), (index - 1, index + 2), (index - 2, index + 1))
    return any(
        re.fullmatch(_CLITIC, "".join(atom.text for atom in atoms[start:end]))
        for start, end in spans
        if start > 0
    )


def _is_inside_compound(
    atoms: list[_Atom], index: int, source_atoms: list[_Atom], origins: dict[int, int]
) -> bool:
    """Whether the gap before `index` touches a hyphen or slash between words, and no dash of the source."""
    for mark in (index - 1, index):
        if 0 < mark < len(atoms) - 1 and atoms[mark].text in ("-", "/"):
            between_words = atoms[mark - 1].text.isalnum() and atoms[mark + 1].text.isalnum()
            if mark not in origins:
                return between_words and bool(atoms[mark].gap) == bool(atoms[mark + 1].gap)
            beside = source_atoms[origins[mark] : origins[mark] + 2]
            return between_words and not all(atom.gap for atom in beside)
    return False


def retokenised(n_best: Iterable[tuple[str, float]], source: str, style: str) -> list[tuple[str, float]]:
    return [(retokenise(text, source, style), total) for text, total in n_best]
