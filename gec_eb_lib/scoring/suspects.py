"""Outputs that can be scored, but are probably not what the user meant. Each warning names its cause."""

import re
import warnings
from collections.abc import Iterator, Sequence

from gec_eb_lib.errors import GecWarning
from gec_eb_lib.text.tokenisation import is_unsegmented

# A correction keeps most of its source; unrelated sentences share little but function words.
RELATED_OVERLAP, SAME_OVERLAP = 0.4, 0.7
SHIFTS = (1, -1, 2, -2, 3, -3)
MIN_SHIFTED = 3  # lines
# With the comma, question mark and full stop of the Arabic, Devanagari, Armenian and Ethiopic scripts.
_ATTACHED_MARK = re.compile(r"\w\w[,.!?]$|\w[,;!?] |\S[،؛؟۔।։።](?: |$)")
# What tools leave in their output, and how to be rid of it.
LEFT_OVERS = {
    "a prefix of fairseq-generate": (r"^[HDST]-\d+(?=\s)", "sort by that number, and keep the last column"),
    "a column of scores or numbers": (
        r"^-?\d[\d.e-]*(?=\t)|^-\d+\.\d{3,}(?= )|(?<=\t)-?\d[\d.e-]*$",
        "keep the sentence alone",
    ),
    "subword marks": (r"@@(?= |$)|▁|Ġ|(?<= )##(?=\w)", "join the subwords into words"),
    "special tokens": (
        r"</?s>|<(?:pad|unk|bos|eos|mask|extra_id_\d+)>|<\|\w+\|>|\[(?:PAD|CLS|SEP|UNK)\]",
        "decode without them",
    ),
    "escaped characters": (
        r"&(?:apos|quot|amp|lt|gt|#\d+);|@-@|-[LR][RSC]B-",
        "undo the tokeniser's escaping",
    ),
}
_PROMPT = re.compile(r"[^\W\d][\w ]{0,60}:(?= )")

Pairs = Sequence[tuple[str, str]]  # (source, output)


def warn_if_suspect(sources: Sequence[str], outputs: Sequence[str]) -> None:
    pairs = list(zip(sources, map(str.strip, outputs), strict=True))
    causes = [*_left_overs(pairs), *_prompt(pairs), *_spacing(pairs), *_lower_case(pairs)]
    # Any of those also makes outputs look unrelated.
    for message in (*_blanks(pairs), *(causes or _shift(pairs) or _unrelated(pairs))):
        warnings.warn(message, GecWarning, stacklevel=3)


def _changed(pairs: Pairs) -> Iterator[tuple[int, str, str]]:
    """With each one's line number."""
    return ((n, source, output) for n, (source, output) in enumerate(pairs, 1) if output and output != source)


def _blanks(pairs: Pairs) -> Iterator[str]:
    if blank := [number for number, (source, output) in enumerate(pairs, 1) if source and not output]:
        yield (
            f"blank outputs: {len(blank)} of {len(pairs)}, the first on line {blank[0]}; "
            "each is scored as deleting its whole sentence"
        )


def _left_overs(pairs: Pairs) -> Iterator[str]:
    for cause, (pattern, advice) in LEFT_OVERS.items():
        search = re.compile(pattern).search
        found = [
            (n, m[0]) for n, source, output in _changed(pairs) if (m := search(output)) and not search(source)
        ]
        if len(found) > len(pairs) / 50:  # published systems write an <unk> now and then
            yield (
                f"{len(found)} of {len(pairs)} outputs have {cause}, such as {found[0][1]!r} on line "
                f"{found[0][0]}. These are scored as edits: {advice}"
            )


def _prompt(pairs: Pairs) -> Iterator[str]:
    found = [
        m[0] for _, source, output in _changed(pairs) if (m := _PROMPT.match(output)) and ":" not in source
    ]
    if found and found.count(found[0]) > max(1, len(pairs) / 10):
        yield (
            f"{found.count(found[0])} of {len(pairs)} outputs start with the prefix {found[0]!r}, "
            "which is scored as an edit: take it off"
        )


def _spacing(pairs: Pairs) -> Iterator[str]:
    n_unsegmented = sum(is_unsegmented(output) for _, _, output in _changed(pairs))
    n_joined = sum(_is_untokenised(output) - _is_untokenised(source) for _, source, output in _changed(pairs))
    if n_unsegmented > len(pairs) / 3:
        yield (
            "the outputs have no word segmentation but the gold has, so each is scored as one word; segment "
            "them as the gold is, or score characters with --tokenisation char (in Python, `tokenisation=`)"
        )
    elif abs(n_joined) > len(pairs) / 3:
        theirs, ours = ("tokenised", "untokenised") if n_joined > 0 else ("untokenised", "tokenised")
        yield (
            f"the outputs look {ours} but the gold is {theirs}, so spacing is charged as edits; "
            "name the gold's style with --tokenisation (in Python, `tokenisation=`)"
        )


def _lower_case(pairs: Pairs) -> Iterator[str]:
    n_lowered = sum(output.islower() and not source.islower() for _, source, output in _changed(pairs))
    if n_lowered > max(1, len(pairs) / 2):
        yield (
            f"{n_lowered} of {len(pairs)} outputs are all in lower case, unlike their sources; "
            "each lost capital is scored as an edit"
        )


def _shift(pairs: Pairs) -> list[str]:
    """The first run of outputs that belong to a source nearby, and not to their own."""
    strangers = [n - 1 for n, source, output in _changed(pairs) if not _are_related(source, output)]

    def moved_by(shift: int) -> list[int]:
        inside = (i for i in strangers if 0 <= i + shift < len(pairs))
        return [i for i in inside if _are_related(pairs[i + shift][0], pairs[i][1], SAME_OVERLAP)]

    shift = max(SHIFTS, key=lambda shift: len(moved_by(shift)))
    moved = moved_by(shift)
    # One or two may match by chance, but not several close together.
    starts = [i for i, later in zip(moved, moved[MIN_SHIFTED - 1 :], strict=False) if later - i <= 10]
    if not starts:
        return []
    first = starts[0] + min(shift, 0)  # extra lines come before the first that they shift
    return [
        f"from line {first + 1} on, {len(moved)} outputs are shifted by {abs(shift)} line(s) against their "
        f"sources: look there for a line that is {'missing' if shift > 0 else 'one too many'}"
    ]


def _unrelated(pairs: Pairs) -> list[str]:
    n_unrelated = sum(not _are_related(source, output) for _, source, output in _changed(pairs))
    message = (
        f"{n_unrelated} of {len(pairs)} outputs have little in common with their sources: "
        "they may be of another test set, out of order, or from a model that has not learnt to copy"
    )
    return [message] if n_unrelated > max(2, len(pairs) / 4) else []


def _are_related(source: str, output: str, share: float = RELATED_OVERLAP) -> bool:
    """By the share of the shorter one's words that the other has too, whatever their case and spacing."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (output, source))
    return len(ours & theirs) >= share * min(len(ours), len(theirs))


def _is_untokenised(sentence: str) -> bool:
    return _ATTACHED_MARK.search(sentence) is not None
