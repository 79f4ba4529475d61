"""The one interface that methods, training and search see: encode, decode, save.

`backends/plain.py` and `backends/causal.py` fill it with a model's own forward pass, and `stacked.py` with a
faster one.
B sentences, K decoder inputs for each, S source tokens, N nodes (distinct prefixes), V symbols.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gec_eb_lib.models.packing import Packed, pack, to_grid
from gec_eb_lib.models.vocabulary import Ids, Vocabulary
from gec_eb_lib.runtime.hardware import Hardware


@dataclass(frozen=True)
class Memory:
    """The encoded sources. Each kind of model adds what its decoder reads."""

    mask: Tensor  # (B, ..., S): which source tokens attention may see


class Model(ABC):
    n_positions: int
    # When more hypotheses end in one step than the beam has room for, transformers keeps the best of
    # all, and fairseq those that ended first.
    keeps_best_finished = True
    # What a beam search steps through it with. A `StackedModel` needs none, and can be searched faster.
    beams: type | None = None
    batch_scale = 1  # how many times as many sentences it can decode at once

    def __init__(self, module: nn.Module, vocabulary: Vocabulary, hardware: Hardware) -> None:
        self.module = module.to(hardware.device).eval()
        self.vocabulary, self.hardware = vocabulary, hardware
        self.dropout_rate = 0.0
        # A dense gradient for the few rows that a batch uses costs a CPU as much as a layer does.
        for table in module.modules():
            if isinstance(table, nn.Embedding):
                table.sparse = hardware.device.type == "cpu"

    @abstractmethod
    def encode(self, sources: Sequence[Ids]) -> Memory: ...

    @abstractmethod
    def decode(self, memory: Memory, inputs: Packed) -> Tensor:
        """The (N, V) logits of the token after each node."""

    @property
    @abstractmethod
    def n_symbols(self) -> int: ...

    @property
    def max_length(self) -> int:
        """Of a source or an output, in subwords."""
        return self.n_positions - self.vocabulary.prompt_length

    def length_of(self, source: Ids) -> int:
        """Without its prompt."""
        return max(len(source) - self.vocabulary.prompt_length, 0)

    @property
    def embeddings(self) -> Tensor:
        """(V, D): the decoder's input table."""
        return self.module.get_parameter("decoder.embed_tokens.weight")

    def trained_parameters(self) -> dict[str, nn.Parameter]:
        return {name: each for name, each in self.module.named_parameters() if each.requires_grad}

    def merge_adapters(self) -> None:  # noqa: B027
        """Folds any into the weights, so that `save` writes a whole model. It can then only be saved."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Writes the back end's own format, with the vocabulary and the prompt."""

    @contextmanager
    def dropping(self, rate: float) -> Iterator[None]:
        before, self.dropout_rate = self.dropout_rate, rate
        try:
            yield
        finally:
            self.dropout_rate = before

    def decoder_inputs(self, sequences: Sequence[Sequence[Ids]], mask_pads: bool = True) -> Packed:
        """Shifts right and packs B lists of K sequences; those of one sentence are equally long."""
        grid = to_grid([sequence for row in sequences for sequence in row])
        shifted = np.where(grid >= 0, np.roll(grid, 1, axis=-1), -1)
        shifted[:, 0] = self.vocabulary.start
        masked_pad = self.vocabulary.pad if mask_pads else None
        return pack(shifted.reshape(len(sequences), -1, grid.shape[-1]), self.hardware, masked_pad)

    def additive(self, is_visible: Tensor) -> Tensor:
        return torch.zeros_like(is_visible, dtype=self.hardware.dtype).masked_fill_(~is_visible, -torch.inf)
