"""What the tags so far mean, after each symbol. N outputs of T symbols, the start symbol first."""

from typing import NamedTuple

from torch import Tensor


class Spans(NamedTuple):
    is_tag: Tensor  # (N, T, 4), in the order of TAGS; the others are (N, T)
    in_del: Tensor
    in_ins: Tensor
    n_copied: Tensor  # source symbols, deleted ones included


def read_spans(prefixes: Tensor, tags: Tensor) -> Spans:
    is_tag = prefixes[..., None] == tags
    n_tags = is_tag.cumsum(1)
    in_del, in_ins = n_tags[..., 0] > n_tags[..., 1], n_tags[..., 2] > n_tags[..., 3]
    n_copied = (~is_tag.any(-1) & ~in_ins).cumsum(1) - 1  # the start symbol is no copy
    return Spans(is_tag, in_del, in_ins, n_copied)
