"""Any text as LaTeX that compiles under any engine, with no package."""

import re
import unicodedata

# Sets text if the document has a font for it, and otherwise a stand-in in Latin letters, where pdfLaTeX
# would stop and the Unicode engines would leave a gap. Its arguments: the pdfLaTeX encoding that holds the
# text, the code of its first character, the text and the stand-in.
MACRO = r"\gecebtext"
DEFINITION = (
    rf"\protected\def{MACRO}#1#2#3#4{{\ifdefined\Umathcode\iffontchar\font#2 #3\else#4\fi"
    r"\else\ifcsname T@#1\endcsname{\fontencoding{#1}\selectfont#3}\else#4\fi\fi}"
)
SYMBOLS = (
    {symbol: "\\" + symbol for symbol in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': "''", "`": "{}`"}
    | {"†": r"$\dagger$", "±": r"$\pm$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "×": r"$\times$"}
)
# What even LaTeX's oldest font encoding sets.
PLAIN = "ßæÆøØœŒłŁı–—‘’“”…"
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
            "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
        ),
        strict=True,
    )
)
# All of these are in the encoding T2A.
CYRILLIC = dict(
    re.findall(
        r"(\w)(\S+)",
        "аa бb вv гg ґg дd еe ёyo єye жzh зz иi іi їyi йy кk лl мm нn оo пp рr сs тt уu ўw фf хkh цts "
        "чch шsh щshch ъ'' ыy ь' эe юyu яya ђdj јj љlj њnj ћc џdz ѕdz",
    )
)
CYRILLIC |= {letter.upper(): latin.capitalize() for letter, latin in CYRILLIC.items()}


def latex_text(text: str) -> str:
    pattern = f"([{''.join(CYRILLIC)}]+)|(-(?=-))|."
    return re.sub(pattern, _replacement, unicodedata.normalize("NFC", text))


def _replacement(found: re.Match[str]) -> str:
    text = found[0]
    if found[1]:
        return _with_stand_in("T2A", text, "".join(map(CYRILLIC.__getitem__, text)))
    if found[2]:
        return "-{}"  # two hyphens would become a dash
    if text in SYMBOLS or text in PLAIN or text.isascii():
        return SYMBOLS.get(text, text)
    if text in GREEK:
        return rf"$\{GREEK[text]}$"
    letter, *marks = list(unicodedata.normalize("NFD", text))
    if not (letter.isascii() and letter.isalpha()):
        return _with_stand_in("none", text, f"[U+{ord(text):04X}]")
    if len(marks) == 1 and marks[0] in ACCENTS:
        return rf"\{ACCENTS[marks[0]]}{{{letter}}}"
    return _with_stand_in("none", text, letter)


def _with_stand_in(encoding: str, text: str, stand_in: str) -> str:
    return f"{MACRO}{{{encoding}}}{{{ord(text[0])}}}{{{text}}}{{{stand_in}}}"
