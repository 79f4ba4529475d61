"""M2, or MaxMatch (Dahlmeier and Ng 2012): the reading of an output that agrees most with each annotator."""

from collections.abc import Sequence

from gec_eb_lib.scoring import m2_sparse
from gec_eb_lib.scoring.counts import Row
from gec_eb_lib.scoring.m2_lattice import Arc, Lattice, build_lattice
from gec_eb_lib.scoring.m2_weights import gold_prices
from gec_eb_lib.text.examples import Edit


def sentence_rows(
    source: list[str],
    output: list[str],
    annotators: Sequence[Sequence[Edit]],
    max_unchanged_words: int = 2,
    ignore_whitespace_casing: bool = False,
) -> tuple[Row, ...]:
    """(tp, fp, fn) against each annotator."""
    if output == source:
        return tuple((0, 0, len(gold)) for gold in annotators)
    lattice = build_lattice(source, output)
    prices = [gold_prices(lattice, gold) for gold in annotators]
    paths = m2_sparse.best_paths(lattice, prices, max_unchanged_words)
    return tuple(
        _count(lattice, path, gold, ignore_whitespace_casing)
        for path, gold in zip(paths, annotators, strict=True)
    )


def _count(lattice: Lattice, path: list[Arc], gold: Sequence[Edit], ignore_whitespace_casing: bool) -> Row:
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
