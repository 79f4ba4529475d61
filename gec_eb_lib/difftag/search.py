"""The tag bias, and decoding under constraints. B sentences, R live beams, V symbols."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import torch
from torch import Tensor

from gec_eb_lib.difftag.spans import read_spans
from gec_eb_lib.difftag.vocabulary import TagVocabulary
from gec_eb_lib.models.model import Model
from gec_eb_lib.models.packing import to_grid
from gec_eb_lib.search.decoding import decode


@dataclass(frozen=True)
class Search:
    beam: int
    bias: float = 0.0  # added to each tag's log-probability, after the softmax
    constrained: bool = True
    margin: float = 0.0  # 0 keeps all beams
    # The last two need constraints.
    pool_copies: bool = False
    never_inserted: tuple[int, ...] = ()


def decode_tags(
    model: Model, sources: Sequence[str], search: Search, label: str
) -> list[list[tuple[str, float]]]:
    """Each source's (tagged output, total with the bias), best first."""
    return decode(model, sources, search.beam, label=label, guide=partial(TagGuide, model, search))


class TagGuide:
    def __init__(self, model: Model, search: Search, sources: Sequence[str]) -> None:
        self.vocabulary, self.search = cast(TagVocabulary, model.vocabulary), search
        opening, put = self.vocabulary.opening, model.hardware.put
        spellings = [self.vocabulary.spelling_to_copy(source) for source in sources]
        copies = [self.vocabulary.enclose([i for word in words for i in word]) for words in spellings]
        starts = [
            [0] * len(opening) + [int(k == 0) for word in words for k in range(len(word))] + [1]
            for words in spellings
        ]
        self.limits: Sequence[int] = [min(2 * len(copy) + 16, model.max_length) for copy in copies]
        # A replacement that has been opened gets the bias three more times, and may catch up by that much.
        self.margin = search.margin + 3 * max(search.bias, 0) if search.margin else math.inf
        self.copies, self.starts = put(to_grid(copies)), put(to_grid(starts)) == 1  # (B, longest)
        # (B,): how many symbols an output may have beside its source's
        self.room = self.copies.new_tensor(self.limits) - (self.copies >= 0).sum(1)
        self.tags = self.copies.new_tensor(self.vocabulary.tags)

    def steer(self, log_probs: Tensor, sentences: Tensor, prefixes: Tensor) -> None:
        if self.search.constrained:
            self._constrain(log_probs, sentences, prefixes)
        log_probs[:, self.tags] += self.search.bias

    def _constrain(self, log_probs: Tensor, sentences: Tensor, prefixes: Tensor) -> None:
        """Leaves only what `make_tags` could write next, and only if the source still fits after it."""
        is_tag, in_del, in_ins, n_copied = (each[:, -1] for each in read_spans(prefixes, self.tags))
        room = self.room[sentences] - (prefixes.shape[1] - 1 - n_copied)
        following, at_word = self.copies[sentences, n_copied], self.starts[sentences, n_copied]
        is_used_up = following == self.vocabulary.end

        opened_del, closed_del, opened_ins, closed_ins = is_tag.unbind(1)
        between = ~in_del & ~in_ins & at_word & ~closed_ins
        allowed = torch.stack(
            [
                between & ~closed_del & ~is_used_up & (room >= 2),  # <del>
                in_del & at_word & ~opened_del,  # </del>
                between & (room >= 3),  # <ins>
                in_ins & ~opened_ins,  # </ins>
                ~in_ins & ~(in_del & is_used_up),  # the next source symbol, or the end
            ],
            dim=1,
        )
        symbols = torch.cat([self.tags.expand(len(following), -1), following[:, None]], dim=1)  # (R, 5)
        kept = log_probs.gather(1, symbols)
        if self.search.pool_copies:  # as in repair, where any plain symbol becomes the source's next
            kept[:, 4] = log_probs.index_fill(1, self.tags, -torch.inf).logsumexp(1)
        kept.masked_fill_(~allowed, -torch.inf)

        log_probs.masked_fill_(~(in_ins & (room >= 2))[:, None], -torch.inf)  # inside <ins>, any word
        log_probs[
            :, [self.vocabulary.end, *self.vocabulary.opening, *self.search.never_inserted]
        ] = -torch.inf
        log_probs.scatter_reduce_(1, symbols[:, 4:], kept[:, 4:], "amax")
        log_probs[:, self.tags] = kept[:, :4]
