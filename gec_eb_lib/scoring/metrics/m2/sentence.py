"""One sentence's counts, by whichever search suits its lattice."""

from collections.abc import Sequence

from gec_eb_lib.scoring.metrics.m2 import dense, shortcut, sparse
from gec_eb_lib.scoring.metrics.m2.lattice import Arc, Lattice, build_lattice
from gec_eb_lib.scoring.metrics.m2.weights import gold_prices
from gec_eb_lib.scoring.metrics.metric import Row
from gec_eb_lib.text.examples import Edit

# Listing arcs takes time in the square of the vertices that changes enter, the shortcut in the number of
# rows. They break even at about this ratio.
WIDE = 300


def sentence_rows(
    source: list[str],
    output: list[str],
    annotators: Sequence[Sequence[Edit]],
    max_unchanged_words: int = 2,
    ignore_whitespace_casing: bool = False,
) -> tuple[Row, ...]:
    """(tp, fp, fn) against each annotator."""
    # The official scorer drops an edit that ends past the sentence. One that ends before it starts is missed.
    annotators = [[edit for edit in gold if max(edit.start, edit.end) <= len(source)] for gold in annotators]
    if output == source:
        return tuple((0, 0, len(gold)) for gold in annotators)
    lattice = build_lattice(source, output)
    paths = _best_paths(lattice, annotators, max_unchanged_words, ignore_whitespace_casing)
    return tuple(
        count_path(lattice, path, gold, ignore_whitespace_casing)
        for path, gold in zip(paths, annotators, strict=True)
    )


def _best_paths(
    lattice: Lattice, annotators: Sequence[Sequence[Edit]], max_unchanged: int, ignoring: bool
) -> list[list[Arc]]:
    prices = [gold_prices(lattice, gold) for gold in annotators]
    n_changed = sum(
        (diagonal & ~match | deletion | insertion).bit_count()
        for (diagonal, deletion, insertion), match in zip(lattice.either, lattice.matches, strict=True)
    )
    if n_changed**2 <= WIDE * len(lattice.either):
        return list(sparse.best_paths(lattice, prices, max_unchanged))
    # The shortcut shows that paths make equally many proposals, but not that equally many are ignored.
    if not ignoring:
        proven = [
            shortcut.proven_path(lattice, *each, max_unchanged)
            for each in zip(annotators, prices, strict=True)
        ]
        if None not in proven:
            return [path for path in proven if path is not None]
    return list(dense.best_paths(lattice, prices, max_unchanged))


def count_path(
    lattice: Lattice, path: list[Arc], gold: Sequence[Edit], ignore_whitespace_casing: bool
) -> Row:
    correct = proposed = first_open = 0
    for tail, head in path:
        (start, first), (end, last) = divmod(tail, lattice.width), divmod(head, lattice.width)
        words = lattice.output[first:last]
        if ignore_whitespace_casing and "".join(words).lower() == "".join(lattice.source[start:end]).lower():
            continue
        proposed += 1
        # The gold edits are used up in file order, and one proposal is credited for each that it makes.
        for index in range(first_open, len(gold)):
            edit = gold[index]
            if edit.start == start and edit.end == end and " ".join(words) in edit.corrections:
                correct, first_open = correct + 1, index + 1
    return correct, proposed - correct, len(gold) - correct
