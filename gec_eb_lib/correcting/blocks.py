"""Which lines of a document are prose, and which are code, tables, mathematics or commands.

Markdown, LaTeX and plain text go by the same rules, line by line, so that a pipe can be corrected too.
"""

import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gec_eb_lib.correcting.markup import without_code
from gec_eb_lib.correcting.prose import ends_sentence
from gec_eb_lib.errors import GecWarning

# The inside of any other LaTeX environment is left alone.
PROSE_ENVIRONMENTS = (
    "document|abstract|itemize|enumerate|description|quote|quotation|center|flushleft|flushright|minipage|frame"
    "|block|columns?|(?:sub)?figure|table|theorem|lemma|definition|remark|example|proof|acknowledge?ments?|letter"
)
_MARGIN = re.compile(
    r"\ufeff?(?:\s*>(?!>> ))*\s*"
    r"(?P<marker>(?:#{1,6}|[-*+•](?: \[[ xX]\])?|\(?\d{1,3}(?:\.\d+)*[.)]|\(?[a-z]\)|\[\^\w+\]:)\s+"
    r"|\\item\b(?:\[[^\]]*\])?\s*)?"
)
_HEADING = re.compile(r"\\(?:(?:sub)*(?:section|paragraph)|chapter|(?:frame)?title)\b")
_LATEX = re.compile(r"\\[A-Za-z]{2,}[{\[]")
_LATEX_COMMENT = re.compile(r"\s*(?<![\\\d])(?<!\d )%.*")
_NEVER_PROSE = re.compile(
    r"%|\||\[[^\]]+\]:\s|.*\s\|\s"  # a comment, a link's definition, a row of a Markdown table
    r"|(?=.*(?<!\\)&).*\\\\\s*(?:\\\w+)?$"  # a row of a LaTeX table
    r"|\\(?:begin|end|documentclass|usepackage|(?:re)?newcommand|def|includegraphics|input|bibliography\w*)\b"
)
_STATEMENT = re.compile(
    r"[\w.\[\]]+\s*[-+*/:]?=\s*\S|[\w.]+\(.*\)[;:]?$|.*\{$|[})\]]+[;,]?$|\$ [a-z.]|>>> |//|/\*|#!|#include\b"
    r"|(?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP) .*\b(?:FROM|INTO|SET|TABLE)\b"
)
_OPERATOR = re.compile(
    r"[=!<>+*-]=|&&|\|\||::|\+\+|[-=]>|\s=\s|\w\([^)]*\)[;:]$|\s--?[a-z][\w-]*(?:\s|=|$)|^\.{0,2}/"
)
_KEYWORD = re.compile(
    r"(?:import|from \S+ import|return|def|class|elif|else:|try:|except|raise|assert|print|pass|const|var|"
    r"sudo|git|pip3?|python3?|npm|conda|docker|apt(?:-get)?|cd|ls|rm|cp|mv|mkdir|echo|grep|curl|wget|chmod)(?!\w)"
)
_RUN_OF_WORDS = re.compile(r"(?:\b[^\W\d_]+,? ){6}")


class SourceLine(NamedTuple):
    """The three parts make up the line. Only `prose`, which may be empty, is ever changed."""

    number: int
    margin: str
    prose: str
    rest: str
    opens_item: bool = False  # of a list; or it is a heading. Neither need be a sentence
    is_heading: bool = False

    @property
    def text(self) -> str:
        return self.margin + self.prose + self.rest


def classified(lines: Iterable[str]) -> Iterator[SourceLine]:
    closing, opened_on = "", 0  # the pattern that ends the verbatim block that is open
    is_latex = after_code = False
    before = ""  # the prose of the line above
    for number, text in enumerate(lines, 1):
        margin = _MARGIN.match(text)
        assert margin  # every part of it is optional
        body = text[margin.end() :].rstrip()
        is_latex = is_latex or bool(_LATEX.search(body))
        if closing:
            closing, body = "" if re.search(closing, text.lstrip("> \t")) else closing, ""
        elif closing := _closing_of(body, number):
            opened_on, body = number, ""
        elif body and not margin["marker"]:
            after_code = _is_code(body, margin[0], before, after_code)
            body = "" if after_code else body
        body = "" if _NEVER_PROSE.match(body) else _LATEX_COMMENT.sub("", body) if is_latex else body
        before = body if any(map(str.isalnum, body)) else ""
        is_heading = "#" in margin[0] or bool(_HEADING.match(before))
        rest = text[margin.end() + len(before) :]
        yield SourceLine(number, margin[0], before, rest, is_heading or bool(margin["marker"]), is_heading)
    if closing:
        message = (
            f"line {opened_on} opens a block of code or mathematics that never ends, so the rest was copied"
        )
        warnings.warn(message, GecWarning, stacklevel=2)


def _closing_of(body: str, number: int) -> str:
    """If the line opens a verbatim block and does not close it."""
    if fence := re.match(r"(`{3,})[^`]*$|(~{3,})[\w ]*$", body):
        return rf"^{fence[1] or fence[2]}[`~]*\s*$"
    if number == 1 and body in ("---", "+++"):  # front matter
        return r"^(?:---|\+\+\+|\.\.\.)\s*$"
    body = without_code(body)
    if opening := re.search(rf"(?<!%)(?<!% )\\begin\{{(?!(?:{PROSE_ENVIRONMENTS})\*?\}})([\w*]+)\}}", body):
        closing = re.escape(rf"\end{{{opening[1]}}}")
    elif opening := re.match(r"<(pre|script|style|table)\b", body):
        closing = f"</{opening[1]}>"
    elif opening := re.match(r"\$\$(?!\$)|\\\[|<!--", body):
        closing = re.escape({"$$": "$$", "\\[": "\\]", "<!--": "-->"}[opening[0]])
    else:
        return ""
    return "" if re.search(closing, body[opening.end() :]) else closing


def _is_code(body: str, margin: str, before: str, after_code: bool) -> bool:
    """Code that nothing fences off. `before` is the prose of the line above."""
    if len(before.split()) > 3 and not ends_sentence(before) and not before.endswith(":"):
        return False  # the sentence may go on
    bare = re.sub(r'"[^"]*"|\s#.*', "", without_code(body))
    if _RUN_OF_WORDS.search(bare) and not bare.endswith((";", "{")):
        return False
    if _STATEMENT.match(body):
        return True
    if ends_sentence(body):
        return False
    is_indented = len(margin.expandtabs(4)) >= 4 and (after_code or not (before or body[0].isupper()))
    is_terse = len(bare.split()) <= 4 or bool(re.search(r"[-_/.(:=+*]", bare))
    return is_indented or bool(_OPERATOR.search(bare)) or (is_terse and bool(_KEYWORD.match(bare)))
