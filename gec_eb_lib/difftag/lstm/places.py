"""Where in its source a tagged output has got to. N outputs of T symbols, the start symbol first."""

import torch
from torch import Tensor

from gec_eb_lib.difftag.lstm.symbols import Symbols
from gec_eb_lib.difftag.spans import read_spans

REACH = 8  # symbols. Beyond it all places cost the same, so attention can still go anywhere.


def places(prefixes: Tensor) -> Tensor:
    """(N, T) -> (N, T): after each symbol, the position of the source symbol that the next one stands for.

    That is the first not yet copied. A replacement goes through the deleted symbols once more, since it
    mostly spells them again.
    """
    is_tag, in_del, in_ins, n_copied = read_spans(prefixes, prefixes.new_tensor(Symbols.tags))
    edit_start = n_copied.where(~(in_del | is_tag[..., 1] | in_ins), 0).cummax(1).values
    steps = torch.arange(prefixes.shape[1], device=prefixes.device)
    n_inserted = steps - steps.where(is_tag[..., 2], 0).cummax(1).values
    return n_copied.minimum(edit_start + n_inserted).where(in_ins, n_copied)


def distances(place: Tensor, n_source: int) -> Tensor:
    """(...) -> (..., S), to each source symbol."""
    return (torch.arange(n_source, device=place.device) - place[..., None]).abs().clamp(max=REACH)
