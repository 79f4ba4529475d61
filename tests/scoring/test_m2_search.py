"""Each of the three searches against the plain one, on seeded cases made to be full of ties."""

import random
from itertools import combinations

import pytest

from benchmarks import plain_m2
from gec_eb_lib.scoring.metrics.m2 import closure, dense, shortcut, sparse
from gec_eb_lib.scoring.metrics.m2 import sentence as m2
from gec_eb_lib.scoring.metrics.m2.lattice import build_lattice
from gec_eb_lib.scoring.metrics.m2.one_arc import measure_arc
from gec_eb_lib.scoring.metrics.m2.weights import gold_prices
from gec_eb_lib.text.examples import Edit


def random_gold(rng, source, output):
    """With alternatives, repeats, overlaps and edits that change nothing; sometimes out of order."""
    gold = []
    for _ in range(rng.randint(0, 5)):
        start = gold[-1].start if gold and rng.random() < 0.3 else rng.randint(0, len(source))
        end = min(len(source), start + rng.choice([0, 0, 1, 1, 2, 3]))
        pieces = [output[rng.randint(0, len(output)) :][: rng.choice([0, 1, 1, 2, 3])] for _ in range(8)]
        corrections = rng.sample([*pieces, source[start:end]], rng.choice([1, 1, 2]))
        gold.append(Edit(start, end, tuple(map(" ".join, corrections))))
    return gold if rng.random() < 0.2 else sorted(gold, key=lambda edit: (edit.start, edit.end))


def random_cases(seed, n_cases, longest=7):
    rng = random.Random(seed)
    for _ in range(n_cases):
        words = rng.choice(["ab", "abc", "abcA", "abcdefgh", "abcdefghijklmnop"])
        source = rng.choices(words, k=rng.randint(0, longest))
        edited = list(source)
        for _ in range(rng.randint(1, 3)):
            place = rng.randint(0, len(edited))
            edited[place : place + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 3))
        unrelated = rng.choices(words, k=rng.randint(0, longest + 2))
        looping = source[: rng.randint(0, 3)] + unrelated[:2] * (longest // 2 + 1)
        output = rng.choice([edited, edited, unrelated, looping])
        if output != source:
            annotators = [random_gold(rng, source, output) for _ in range(3)]
            yield source, output, annotators, rng.choice([0, 1, 2, 2, 2, 3, 5])


def numbered(arc, lattice):
    return tuple(row * lattice.width + column for row, column in arc)


@pytest.mark.parametrize("wide", [-1, m2.WIDE], ids=["all wide", "as shipped"])
@pytest.mark.parametrize("ignoring", [False, True])
def test_counts_equal_the_plain_ones(wide, ignoring, monkeypatch):
    monkeypatch.setattr(m2, "WIDE", wide)
    for case in random_cases(f"{wide}{ignoring}", 200):
        assert m2.sentence_rows(*case, ignoring) == plain_m2.sentence_rows(*case, ignoring), case


@pytest.mark.parametrize("search", [sparse, dense])
def test_ties_are_broken_as_the_plain_search_breaks_them(search):
    for source, output, annotators, max_unchanged in random_cases(1, 250):
        lattice = build_lattice(source, output)
        arcs, walks = plain_m2.all_arcs(source, output, max_unchanged)
        assert closure.census(closure.index_vertices(lattice), max_unchanged)[0] == len(arcs)
        paths = search.best_paths(lattice, [gold_prices(lattice, gold) for gold in annotators], max_unchanged)
        for gold, path in zip(annotators, paths, strict=True):
            weights = plain_m2.weigh(arcs, walks, output, gold)
            plain = plain_m2.cheapest_path(arcs, weights, (len(source), len(output)))
            assert path == [numbered(arc, lattice) for arc in plain if walks[arc].changes], (
                source,
                output,
                gold,
            )


def test_one_arc_is_measured_as_the_whole_closure_has_it():
    for source, output, _, max_unchanged in random_cases(2, 100):
        lattice = build_lattice(source, output)
        arcs, walks = plain_m2.all_arcs(source, output, max_unchanged + 1)
        for arc in combinations(sorted(set().union(*arcs)), 2):
            if arc[0][1] <= arc[1][1] and (arc not in walks or walks[arc].changes):
                expected = (walks[arc].length, arcs.count(arc)) if arc in walks else None
                assert measure_arc(lattice, numbered(arc, lattice), max_unchanged + 1) == expected


@pytest.mark.parametrize("n_cases", [150, pytest.param(3000, marks=pytest.mark.slow)])
def test_the_wide_searches_agree_with_the_sparse_one_on_longer_sentences(n_cases):
    n_proven = 0
    for source, output, annotators, max_unchanged in random_cases(3, n_cases, longest=20):
        lattice = build_lattice(source, output)
        prices = [gold_prices(lattice, gold) for gold in annotators]
        paths = list(sparse.best_paths(lattice, prices, max_unchanged))
        assert list(dense.best_paths(lattice, prices, max_unchanged)) == paths
        for gold, own, path in zip(annotators, prices, paths, strict=True):
            if (proven := shortcut.proven_path(lattice, gold, own, max_unchanged)) is not None:
                n_proven += 1
                assert m2.count_path(lattice, proven, gold, False) == m2.count_path(
                    lattice, path, gold, False
                )
    assert n_proven > n_cases
