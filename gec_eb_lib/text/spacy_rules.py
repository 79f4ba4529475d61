"""spaCy's attribute rules, matched once for each kind of token. They are a quarter of ERRANT's time."""

from typing import Any

KIND = ["LOWER", "TAG", "DEP"]
DECIDED_BY_KIND = {*KIND, "IS_SPACE"}


class RememberedRules:
    """Stands in for `AttributeRuler.match`, and gives the same matches."""

    def __init__(self, ruler: Any) -> None:
        from spacy.matcher import Matcher

        self.by_kind, self.in_context = Matcher(ruler.vocab), Matcher(ruler.vocab)
        self.numbers: dict[int, int] = {}
        self.known: dict[tuple[int, ...], list[int]] = {}
        for number, rule in enumerate(ruler.patterns):
            self.numbers[ruler.vocab.strings.add(str(number))] = number
            for pattern in rule["patterns"]:
                is_simple = len(pattern) == 1 and set(pattern[0]) <= DECIDED_BY_KIND
                (self.by_kind if is_simple else self.in_context).add(str(number), [pattern])

    def __call__(self, doc: Any) -> list[tuple[int, int, int, int]]:
        matches = self.in_context(doc, allow_missing=True)
        for i, kind in enumerate(map(tuple, doc.to_array(KIND).tolist())):
            if kind not in self.known:
                self.known[kind] = [key for key, _, _ in self.by_kind(doc[i : i + 1], allow_missing=True)]
            matches += [(key, i, i + 1) for key in self.known[kind]]
        return sorted({(self.numbers[key], key, start, end) for key, start, end in matches})
