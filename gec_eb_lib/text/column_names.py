"""What a column's English name says that it holds."""

import re

SOURCE, REFERENCE, SYSTEM, DOCUMENT = "source", "reference", "system", "document"

# Words that mark the sentence with errors, in the order in which they are trusted.
_ERRONEOUS = (
    *("source", "src", "incorrect", "erroneous", "ungrammatical", "uncorrected", "wrong", "bad"),
    *("learner", "student", "before"),
)
# These may as well be the clean sentence, beside one with synthetic errors. They need a named reference.
_GIVEN = ("original", "orig", "initial", "input", "raw", "draft", "sentence", "text")
_CORRECTED = (
    *("target", "tgt", "trg", "reference", "ref", "correction", "corrected", "correct", "cor", "gold"),
    *("grammatical", "after", "teacher", "fixed", "edited", "revised", "good"),
)
_MADE_BY_A_SYSTEM = ("output", "hypothesis", "hyp", "prediction", "predicted", "system", "model")
_DOCUMENT = ("document", "doc", "essay")
# A name has no other words, so that neither a sentence nor "Sentence to correct" is taken for one.
_NEUTRAL = (
    "sentence",
    "text",
    "version",
    "form",
    "the",
    "of",
    "by",
    "s",
    "english",
    "annotator",
    "human",
    "a",
    "b",
)


def role_of(name: str) -> str | None:
    words = _words(name)
    if words and words[0] in _DOCUMENT and set(words[1:]) <= {"id", "name", "number", "no", "text"}:
        return DOCUMENT
    if not words or not set(words) <= {*_ERRONEOUS, *_GIVEN, *_CORRECTED, *_MADE_BY_A_SYSTEM, *_NEUTRAL}:
        return None
    if set(words) & set(_MADE_BY_A_SYSTEM):
        return None if "input" in words else SYSTEM
    if words[0] in ("before", "after") or words[-1] in ("before", "after"):  # as in "before correction"
        return SOURCE if "before" in words else REFERENCE
    if set(words) & set(_CORRECTED):
        return None if set(words) & set(_ERRONEOUS) else REFERENCE
    return SOURCE if set(words) & {*_ERRONEOUS, *_GIVEN} else None


def source_rank(name: str) -> int | None:
    """Of several columns that could be the source, the lowest is."""
    order = (*_ERRONEOUS, *_GIVEN)
    return (
        min(order.index(word) for word in _words(name) if word in order) if role_of(name) == SOURCE else None
    )


def tells_direction(name: str) -> bool:
    """Whether this name is enough, beside one that says nothing."""
    return role_of(name) == REFERENCE or (
        role_of(name) == SOURCE and bool(set(_words(name)) & set(_ERRONEOUS))
    )


def _words(name: str) -> list[str]:
    """`Reference 2`, `references` and `referenceText` all have the word `reference`."""
    if len(name) > 80 or name.rstrip().endswith((".", "!")):
        return []
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    parts = (re.fullmatch(r"(.+?)s?(sentence|text|(?<=doc)id)?s?", word) for word in words)
    return [part for match in parts if match for part in match.groups() if part]
