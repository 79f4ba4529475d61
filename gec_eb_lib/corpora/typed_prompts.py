"""Finds a model's prompt typed into the sources. Deleting it would count as a right edit each time."""

from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

from gec_eb_lib.errors import GecError
from gec_eb_lib.text.examples import Example, tokens

N_EXAMINED = 200  # of a file's first pairs
MIN_PAIRS, MIN_SHARE = 5, 0.9
MAX_WORDS = 20  # of an instruction that ends in a colon


def refuse_typed_prompt(examples: Sequence[Example], file: object) -> None:
    pairs = [(tokens(e.source), tokens(e.target)) for e in examples if e.references and e.target]
    if len({" ".join(source) for source, _ in pairs}) < MIN_PAIRS:
        return
    backwards = [(source[::-1], target[::-1]) for source, target in pairs]
    if words := _shared_start(pairs) or _instruction(pairs):
        where, key = "starts with", f'prefix = "{_as_typed(words)}"'
    elif words := _shared_start(backwards)[::-1]:
        where, key = "ends with", f'template = "{{source}} {_as_typed(words)}"'
    else:
        return
    raise GecError(
        f"{examples[0].where or file}: nearly every source {where} text such as {_as_typed(words)!r}, "
        "which its correction lacks, so deleting that would be scored as a right edit. Take it out. "
        f"If it is the model's prompt, write {key} under [model]"
    )


def _shared_start(pairs: Sequence[tuple[list[str], list[str]]]) -> list[str]:
    """The words that nearly all sources open with, if their targets do not."""
    lacking = [source for source, target in pairs if source and source[0].lower() != target[0].lower()]
    for first, n in Counter(source[0] for source in lacking).most_common(1):
        # The same word replaced in each sentence is a set of exercises, and leaves the length as it was.
        n_longer = sum(len(source) > len(target) for source, target in pairs)
        if n >= MIN_SHARE * len(pairs) and 2 * n_longer > len(pairs):
            return list(commonprefix([source for source in lacking if source[0] == first]))  # type: ignore
    return []


def _instruction(pairs: Sequence[tuple[list[str], list[str]]]) -> list[str]:
    """The first of many that are worded differently, but all end in a colon."""
    found = []
    for source, target in pairs:
        ends = [i for i, word in enumerate(source[:MAX_WORDS]) if ":" in word]
        if ends and "".join(source).count(":") > "".join(target).count(":"):
            found.append(source[: ends[0] + 1])
    return found[0] if len(found) >= MIN_SHARE * len(pairs) else []


def _as_typed(words: Sequence[str]) -> str:
    text = " ".join(words).replace(" :", ":")
    return text[: text.index(":") + 1] if ":" in text else text
