"""Beam search from left to right, with a stack for each number of source words done."""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from typing import NamedTuple

from gec_eb_lib.difftag.smt.model import LANGUAGE, OPERATIONS, Features, Option, SmtModel
from gec_eb_lib.difftag.smt.ngrams import END
from gec_eb_lib.text.examples import tokens


class Output(NamedTuple):
    text: str
    features: Features
    score: float


class Arc(NamedTuple):
    origin: "Node"
    option: Option
    language: float  # log-probabilities
    operations: float
    gain: float


@dataclass(eq=False, slots=True)
class Node:
    """All translations of a prefix that leave both n-gram models in the same states."""

    score: float  # of the best
    arcs: list[Arc] = field(default_factory=list)


def translate(model: SmtModel, weights: Features, source: str, beam: int, n: int = 1) -> list[Output]:
    """The n best different outputs, best first."""
    return list(islice(_best_paths(_search(model, weights, tokens(source), beam)), n))


def _search(model: SmtModel, weights: Features, words: list[str], beam: int) -> Node:
    stacks: list[dict[tuple[int, int], Node]] = [{} for _ in range(len(words) + 2)]
    stacks[0][model.language.start, model.operations.start] = Node(0.0)
    of_language, of_operations = weights.get(LANGUAGE, 0.0), weights.get(OPERATIONS, 0.0)
    for start, stack in enumerate(stacks[:-1]):
        is_last = start == len(words)
        best = heapq.nlargest(beam, stack.items(), key=lambda item: item[1].score)
        for option in [Option(start + 1, (), (END,), (END,), {})] if is_last else model.options(words, start):
            fixed = sum(weights.get(name, 0.0) * value for name, value in option.features.items())
            for (before, done), origin in best:
                after, language = model.language.advance(before, option.word_ids)
                following, operations = model.operations.advance(done, option.operation_ids)
                gain = fixed + of_language * language + of_operations * operations
                state = (0, 0) if is_last else (after, following)
                if not (node := stacks[option.end].get(state)):
                    node = stacks[option.end][state] = Node(origin.score + gain)
                node.score = max(node.score, origin.score + gain)
                node.arcs.append(Arc(origin, option, language, operations, gain))
        stack.clear()
    return stacks[-1][0, 0]


def _best_paths(last: Node) -> Iterator[Output]:
    """A* from the end. A node's score is the exact best of what lies before it."""
    order = count()
    queue: list[tuple[float, int, Node, tuple[str, ...], tuple[Arc, ...]]] = [(-last.score, 0, last, (), ())]
    seen = set()
    while queue:
        cost, _, node, words, arcs = heapq.heappop(queue)
        if (node, words) in seen:  # the same words, cut into other phrases
            continue
        seen.add((node, words))
        if not node.arcs:
            yield Output(" ".join(words), _features(arcs), -cost)
        for arc in node.arcs:
            loss = node.score - (arc.origin.score + arc.gain)
            heapq.heappush(
                queue, (cost + loss, -next(order), arc.origin, arc.option.words + words, (arc, *arcs))
            )


def _features(arcs: tuple[Arc, ...]) -> Features:
    total: Counter[str] = Counter()
    for arc in arcs:
        total.update(arc.option.features | {LANGUAGE: arc.language, OPERATIONS: arc.operations})
    return dict(total)
