"""Two faster ways to fairseq's own numbers. B sentences, S source tokens, H hidden units, L layers.

On a CPU, its encoder and its attention each spend most of a backward pass on a whole (S, B, H)
gradient for every single step.
"""

from typing import Any

import torch
from torch import Tensor, nn

SHUT = 1e4  # added to a gate's input, it makes the sigmoid exactly 0 or 1


def run_padded(lstm: nn.LSTM, inputs: Tensor, is_pad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """(S, B, E) -> the (S, B, H) outputs, and the (L, B, H) last hiddens and cells, as if it were packed.

    One more input marks the pads. It shuts the input gate and opens the forget gate, so a cell passes
    through them unchanged, and the fused kernel can take the whole grid. H counts both directions.
    """
    size, n_directions = lstm.hidden_size, 1 + lstm.bidirectional
    of_pad = inputs.new_tensor([-SHUT, SHUT, 0, 0]).repeat_interleave(size)[:, None]
    start, last = inputs.new_zeros(n_directions, inputs.shape[1], size), (~is_pad).sum(0) - 1
    hiddens, cells = [], []
    for layer in range(lstm.num_layers):
        weights = []
        for of_input, *others in lstm.all_weights[layer * n_directions : (layer + 1) * n_directions]:
            weights += [torch.cat([of_input, of_pad], dim=1), *others]  # type: ignore[list-item]
        marked = torch.cat(
            [nn.functional.dropout(inputs, lstm.dropout * bool(layer)), is_pad[..., None]], dim=-1
        )
        inputs, _, cell = torch.lstm(
            marked, (start, start), weights, True, 1, 0.0, torch.is_grad_enabled(), lstm.bidirectional, False
        )
        hiddens.append(torch.cat([inputs[last, torch.arange(len(last)), :size], inputs[0, :, size:]], dim=1))
        cells.append(torch.cat(cell.unbind(), dim=1))
    return inputs, torch.stack(hiddens), torch.stack(cells)


class ReusedFactor:
    """`rows @ matrix` at step after step, with the gradient of `matrix` worked out once for all steps."""

    def __init__(self, matrix: Tensor) -> None:
        self.steps: list[tuple[Tensor, Tensor]] = []  # rows, and the gradient of their product
        self.matrix = _Collect.apply(matrix, self.steps)

    def __call__(self, rows: Tensor) -> Tensor:
        return _Multiply.apply(rows, self.matrix, self.steps)


class _Multiply(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, matrix: Tensor, steps: list) -> Tensor:
        ctx.save_for_backward(rows, matrix)
        ctx.steps = steps
        return rows @ matrix

    @staticmethod
    def backward(ctx: Any, of_product: Tensor) -> tuple[Tensor, None, None]:  # type: ignore[override]
        rows, matrix = ctx.saved_tensors
        ctx.steps.append((rows, of_product))
        return of_product @ matrix.mT, None, None


class _Collect(torch.autograd.Function):
    """Autograd reaches it only after every product that used its output."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, steps: list) -> Tensor:
        ctx.steps = steps
        return matrix.view_as(matrix)

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        rows, of_products = (torch.cat(each, dim=1) for each in zip(*ctx.steps, strict=True))
        ctx.steps.clear()
        return rows.mT @ of_products, None
