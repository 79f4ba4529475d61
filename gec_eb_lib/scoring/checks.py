"""Outputs that cannot be scored, and outputs that can but are probably not what the user meant."""

import re
import warnings
from collections.abc import Sequence

from gec_eb_lib.errors import GecError, GecWarning
from gec_eb_lib.text.examples import Example

# Ten times the longest sentence of the public test sets. Aligning two sentences is quadratic.
MAX_TOKENS = 2_500
# A correction keeps most of its source; unrelated sentences share little but function words.
RELATED_OVERLAP = 0.4
# With the comma, question mark and full stop of the Arabic, Devanagari, Armenian and Ethiopic scripts.
_ATTACHED_MARK = re.compile(r"\w\w[,.!?]$|\w[,;!?] |\S[،؛؟۔।։።](?: |$)")


def check_sizes(outputs: Sequence[str], gold: Sequence[Example]) -> None:
    if isinstance(outputs, str):
        raise GecError("the outputs must be a list of sentences, not one string; `read_lines` reads a file")
    if len(outputs) != len(gold):
        raise GecError(f"there are {len(outputs)} outputs, but the gold has {len(gold)} sentences")
    if not gold:
        raise GecError("there are no sentences to score")
    for number, (output, example) in enumerate(zip(outputs, gold, strict=True), 1):
        if not example.references and not example.edits:
            raise GecError(f"sentence {number} has no reference to be scored against")
        n_tokens = max(len(text.split()) for text in (output, example.source, *example.references))
        if n_tokens > MAX_TOKENS:
            raise GecError(
                f"sentence {number} has {n_tokens:,} tokens in its output, source or reference, "
                f"and the limit for scoring is {MAX_TOKENS:,}; is there one sentence a line?"
            )


def warn_if_suspect(outputs: Sequence[str], gold: Sequence[Example]) -> None:
    pairs = [(example.source, output.strip()) for example, output in zip(gold, outputs, strict=True)]
    blank = [number for number, (source, output) in enumerate(pairs, 1) if source and not output]
    if blank:
        _warn(
            f"blank outputs: {len(blank)} of {len(pairs)}, the first on line {blank[0]}; "
            "each is scored as deleting its whole sentence"
        )
    changed = [(source, output) for source, output in pairs if output and output != source]
    n_unrelated = sum(_overlap(source, output) < RELATED_OVERLAP for source, output in changed)
    if n_unrelated > max(2, len(pairs) / 4):
        _warn(
            f"{n_unrelated} of {len(pairs)} outputs have little in common with their sources: "
            "they may be of another test set, out of order, or from a model that has not learnt to copy"
        )
    n_joined = sum(_is_untokenised(output) - _is_untokenised(source) for source, output in changed)
    if abs(n_joined) > len(pairs) / 3:
        theirs, ours = ("tokenised", "untokenised") if n_joined > 0 else ("untokenised", "tokenised")
        _warn(
            f"the outputs look {ours} but the gold is {theirs}, so spacing is charged as edits; "
            "name the gold's style with --tokenisation (in Python, `tokenisation=`)"
        )


def _overlap(source: str, output: str) -> float:
    """The share of the shorter one's words that the other has too, whatever their case and spacing."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (output, source))
    return len(ours & theirs) / min(len(ours), len(theirs)) if ours and theirs else 1.0


def _is_untokenised(sentence: str) -> bool:
    return _ATTACHED_MARK.search(sentence) is not None


def _warn(message: str) -> None:
    warnings.warn(message, GecWarning, stacklevel=4)
