"""Grows a tree of prefixes for each sentence, a token at a time. R prefixes in a step, V symbols."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from gec_eb_lib.models.model import Model
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.search.grid_tree import GridTree
from gec_eb_lib.search.sparse_tree import SparseTree

TREES: dict[str, type] = {"cpu": SparseTree, "cuda": GridTree}


class Stepper:
    """What a search sees of one model, or of an ensemble, which averages its members' probabilities."""

    def __init__(self, models: Sequence[Model], sources: Sequence[Ids], max_steps: int) -> None:
        self.trees = [
            (model.beams or TREES[model.hardware.device.type])(model, sources, max_steps) for model in models
        ]

    def extend(self, sentences: Tensor, parents: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Adds `tokens[r]` to the prefix in slot `parents[r]` of `sentences[r]`; the first parent is 0.

        `sentences` ascends, and one that is left out is finished for good. Returns the next token's
        (R, V) log-probabilities, and the new prefixes' slots.
        """
        log_probs, slots = zip(*(tree.extend(sentences, parents, tokens) for tree in self.trees), strict=True)
        if len(log_probs) == 1:
            return log_probs[0], slots[0]
        return torch.stack(log_probs).logsumexp(0) - math.log(len(log_probs)), slots[0]
