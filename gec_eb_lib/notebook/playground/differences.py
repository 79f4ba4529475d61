"""The sentences on which two systems differ, by the type of the edits that only one of them makes."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, replace

from gec_eb_lib.correcting.correction import operation
from gec_eb_lib.notebook import views
from gec_eb_lib.scoring.metrics.errant.edits import extract_edits
from gec_eb_lib.text.edits import word_edits
from gec_eb_lib.text.examples import Edit, Example, tokens

ALL = "all types"


@dataclass(frozen=True)
class Difference:
    index: int
    outputs: tuple[str, str]
    own_edits: tuple[list[Edit], list[Edit]]  # those that the other system does not make


def by_type(
    examples: Sequence[Example], first: Sequence[str], second: Sequence[str], use_errant: bool
) -> dict[str, list[Difference]]:
    """ALL, and then the commonest type first. A sentence is under every type that it has."""
    rows = [
        (i, e.source, (a, b))
        for i, (e, a, b) in enumerate(zip(examples, first, second, strict=True))
        if a != b
    ]
    edits = _typed_edits([(source, output) for _, source, outputs in rows for output in outputs], use_errant)
    groups: dict[str, list[Difference]] = {ALL: []}
    for index, source, outputs in rows:
        a, b = (edits[source, output] for output in outputs)
        own = _not_among(a, b), _not_among(b, a)
        for kind in dict.fromkeys([ALL, *(edit.kind for side in own for edit in side)]):
            groups.setdefault(kind, []).append(Difference(index, outputs, own))
    return dict(sorted(groups.items(), key=lambda group: (group[0] != ALL, -len(group[1]), group[0])))


def difference_view(difference: Difference, example: Example, labels: tuple[str, str]) -> str:
    texts = dict(zip(labels, difference.outputs, strict=True))
    rows = ({"Reference": example.target} if example.references else {}) | texts
    words = tokens(example.source)
    lines = [f"<b>Sentence {difference.index}</b>"]
    for label, edits in zip(labels, difference.own_edits, strict=True):
        told = (f"{e.kind} [{' '.join(words[e.start : e.end])} → {e.corrections[0]}]" for e in edits)
        lines += [html.escape(f"Only {label}: {', '.join(told)}")] if edits else []
    table = views.edits({name: (example.source, text) for name, text in rows.items()})
    return f"<p>{'<br>'.join(lines)}</p>{table.markup}"


def _typed_edits(pairs: list[tuple[str, str]], use_errant: bool) -> dict[tuple[str, str], Sequence[Edit]]:
    if not use_errant:
        return {pair: [replace(edit, kind=operation(edit)) for edit in word_edits(*pair)] for pair in pairs}
    keys = {pair: (tuple(tokens(pair[0])), tuple(tokens(pair[1]))) for pair in pairs}
    found = extract_edits([pair] for pair in keys.values())
    return {pair: found[key] for pair, key in keys.items()}


def _not_among(edits: Sequence[Edit], others: Sequence[Edit]) -> list[Edit]:
    """The same edit may get another type in another context, so types are not compared."""
    made = {replace(edit, kind="") for edit in others}
    return [edit for edit in edits if replace(edit, kind="") not in made]
