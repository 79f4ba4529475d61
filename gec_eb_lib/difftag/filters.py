"""The appendix's filters for training pairs. Dev and test sets never pass through here."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from gec_eb_lib.settings import DiffTag
from gec_eb_lib.text.examples import Example, tokens

KEPT = "kept"
# The appendix names "haha", "lol" and "yay" as examples, and no emoticon. The rest of both lists is ours.
INFORMAL = re.compile(r"(?:a?(?:ha){2,}h?|(?:he){2,}h?|lo+l+z?|ya+y+|omg|lmao|rofl|btw|w{3,})", re.IGNORECASE)
# A tokeniser may have put spaces inside an emoticon. ": (" and ": P" are also ordinary text.
EMOTICON = re.compile(
    r"(?<!\S)(?:[:;=] ?-? ?\)+|[:;=] ?- ?[(DPp]|[:;=][(DPpO/]|[xX]D+|<3|orz"
    r"|\^ ?[_o.-]? ?\^;?|[T;>*@-] ?_+ ?[T;<*@-])(?!\S)|\( ?[\^>][_o.-]?[\^<];? ?\)"
)
FINAL_MARKS = (".", "?", "!", '"', "'")  # the Treebank's closing quotation mark is two apostrophes

Rule = Callable[[Example], bool]
LANG8_RULES: dict[str, Rule] = {
    "emoticon": lambda pair: bool(EMOTICON.search(pair.target)),
    "informal word": lambda pair: any(map(INFORMAL.fullmatch, tokens(pair.target))),
    "not ASCII": lambda pair: not pair.target.isascii(),
    "no capital first": lambda pair: not pair.target[:1].isupper(),
    "parenthesis last": lambda pair: pair.target.endswith((")", "-RRB-")),
    "no final mark": lambda pair: not pair.target.endswith(FINAL_MARKS),
}


def rules_for(corpus: str, settings: DiffTag) -> dict[str, Rule]:
    """By name, in order. The rule on duplicates remembers what it sees, so these serve one pass."""
    seen: set[bytes] = set()

    def is_duplicate(pair: Example) -> bool:
        digest = hashlib.blake2b(f"{pair.source}\n{pair.target}".encode(), digest_size=12).digest()
        was_seen = digest in seen
        seen.add(digest)
        return was_seen

    rules: dict[str, Rule] = {"duplicate": is_duplicate, **LANG8_RULES} if corpus in settings.lang8 else {}
    if settings.max_source_words:
        rules["long source"] = lambda pair: len(tokens(pair.source)) > settings.max_source_words
    if settings.max_target_words:
        rules["long target"] = lambda pair: len(tokens(pair.target)) > settings.max_target_words
    return rules


def filtered(pairs: Iterable[Example], rules: dict[str, Rule], counts: Counter[str]) -> Iterator[Example]:
    """Counts each pair under the first rule that removes it, or under KEPT."""
    for pair in pairs:
        reason = next((name for name, removes in rules.items() if removes(pair)), KEPT)
        counts[reason] += 1
        if reason == KEPT:
            yield pair


@dataclass(frozen=True)
class Filters:
    """What training keeps under a profile's [difftag]."""

    settings: DiffTag

    def kept(self, corpus: str, examples: Iterable[Example]) -> Iterable[Example]:
        return self.with_domains(corpus, filtered(examples, rules_for(corpus, self.settings), Counter()))

    def key(self, digests: dict[str, str]) -> dict[str, Any]:
        lang8 = tuple(digest for name, digest in digests.items() if name in self.settings.lang8)
        limits = {name: getattr(self.settings, name) for name in ("max_source_words", "max_target_words")}
        return {"lang8": lang8, **limits}

    @staticmethod
    def with_domains(corpus: str, examples: Iterable[Example]) -> Iterator[Example]:
        """Where a corpus names no domains, it is one itself: fce.train and fce.dev are both "fce"."""
        return (e if e.domain else replace(e, domain=corpus.partition(".")[0]) for e in examples)
