"""What in a line of prose is not the model's to change: Markdown, LaTeX, HTML, code and numbers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A model garbles code and formulas, but needs a noun in their place.
STAND_IN = "Xyz"

_BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
_CODE = r"(?P<ticks>`+)(?!`).{1,500}?(?<!`)(?P=ticks)(?!`)"
_MATHEMATICS = (
    r"\$\$.{1,2000}?\$\$|\\\(.{1,2000}?\\\)|\\\[.{1,2000}?\\\]"
    # Not the two signs of "$5 or $6".
    r"|\$(?!\s)[^$]{1,500}(?<![\s\\])\$(?!\d)|\$(?=[^$]{0,500}[\\^_=])[^$]{1,500}\$(?!\d)"
)
_TEXT_COMMANDS = (
    r"emph|text(?:bf|it|sc|sl)|underline|caption|(?:sub)*(?:section|paragraph)|chapter|(?:frame)?title"
)
_SUFFIXES = (
    "py|txt|md|tex|bib|csv|tsv|jsonl?|toml|ya?ml|html?|js|sh|c|h|cpp|pdf|png|jpe?g|xlsx|docx?|zip|com|org|net"
)
_KINDS = {
    "quote": r"``(?=[^`]{0,500}'')|''",
    "opening": rf"\\(?:{_TEXT_COMMANDS})\*?\{{|\\noindent\b\s*|<[a-z]\w*(?:\s+[\w-]+=[^<>]*)?>"
    r"|(?<![\w*\\])(?:\*{1,3}|_{1,3}|~~)(?=[^\s*_])|\[(?=[^\[\]]{1,500}\][(\[])",
    "closing": rf"\\(?:label|footnote|index){_BRACED}|\\\\|</[a-z]\w*>|<br ?/>|<!--.{{0,500}}?-->|\[\^\w+\]"
    r"|(?<=[^\s*_])(?:\*{1,3}|_{1,3}|~~)(?![\w*])|\]\((?:[^()]|\([^()]*\))*\)|\]\[[^\]]*\]",
    "escape": r"\\[^A-Za-z(\[]",
    "opaque": rf"{_CODE}|{_MATHEMATICS}|\\verb(?P<bar>\W).*?(?P=bar)|\\[A-Za-z]+\*?(?:\[[^\]]*\]|{_BRACED})*"
    r"|!\[[^\]]*\]\([^)]*\)|\[@[^\]]*\]|\{\{.{0,200}?\}\}|<https?://[^>]*>|(?:https?://|www\.)[^\s<>]*[\w/]"
    r"|(?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<!\S)(?:[@#]|--)[A-Za-z][\w-]*"
    r"|(?<![\w./-])(?:[A-Z]:\\\S*\w|[\w.~-]*/[\w.-]+/[\w./-]*[\w/]|[A-Za-z][\w.]*\(\)|[^\W_]+(?:_[^\W_]+)+(?:\.\w+)?"
    rf"|[\w./-]+\.(?:{_SUFFIXES})\b)",
    "tie": r"(?<=\S)~(?=\S)",
    "fixed": r"(?:[$€£¥]\s?|(?<![\w-])[-+−±.])?(?:(?<![A-Za-z])[A-Za-z]+)?\d[A-Za-z\d]*"
    r"(?:\s?[.,:/×+−–-]\s?\d[A-Za-z\d]*)*(?:\s?[%°€])?"
    r"|&#?\w+;|-{2,}|[{}\[\]<>|=^~*_\\#@+`$]",
}
_MARKUP = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_CODE_OR_MATHEMATICS = re.compile(f"{_CODE}|(?<!^)(?:{_MATHEMATICS})")


class Span(NamedTuple):
    """Characters [start, end) stay as they are, and the model reads `shown` in their place."""

    start: int
    end: int
    shown: str
    opens: bool = False  # what is not shown holds on to the text after it, or else to the text before


def protected_spans(text: str) -> Iterator[Span]:
    braces: list[bool] = []  # for each that is open, whether a command such as \emph opened it
    for match in _MARKUP.finditer(text):
        kind, written = match.lastgroup, match[0]
        if written.endswith("{") and kind != "escape":
            braces.append(kind == "opening")
        elif written == "}" and braces and braces.pop():
            kind = "closing"
        shown = {"quote": '"', "escape": written[-1], "opaque": STAND_IN, "tie": " ", "fixed": written}
        yield Span(*match.span(), shown.get(kind or "", ""), kind == "opening")


def without_code(text: str) -> str:
    return _CODE_OR_MATHEMATICS.sub(STAND_IN, text)
