"""Eq. 1 for several decoder inputs at once. B sentences, K inputs for each, T tokens, N nodes, V symbols.

Whatever the decoder reads, the labels are the gold target.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gec_eb_lib.models.model import Memory, Model
from gec_eb_lib.models.packing import Packed, to_grid
from gec_eb_lib.models.vocabulary import Ids

CPU_CHUNK = 1 << 19  # logits at a time: few enough to stay in the processor's cache


def weighted_loss(
    model: Model,
    memory: Memory,
    targets: Sequence[Ids],
    inputs: Sequence[Sequence[Ids]],
    weights: Sequence[float] | Sequence[Sequence[float]],
    smoothing: Sequence[float],
    mask_pads: bool = True,
    token_weights: Sequence[Sequence[float]] | None = None,
) -> Tensor:
    """The sum over sentences b and inputs k of weights[k] * l(x_b, inputs[b][k], targets[b]).

    `weights` is (K,) or (B, K). Inputs that share a prefix share its nodes, and such a node counts with
    the sum of their weights. `token_weights` has a further factor for each token of each target.
    """
    packed = model.decoder_inputs(inputs, mask_pads)
    # Label smoothing moves a share of each weight from the label to the uniform distribution.
    shares = (np.array(weights)[..., None] * [[1 - s, s] for s in smoothing]).astype(np.float32)
    of_cells = packed.is_token[..., None] * model.hardware.put(shares)[..., None, :]  # (B, K, T, 2)
    if token_weights is not None:
        factors = np.zeros((len(targets), of_cells.shape[2]), np.float32)  # (B, T)
        for row, target, own in zip(factors, targets, token_weights, strict=True):
            row[: len(target)] = own
        of_cells = of_cells * model.hardware.put(factors)[:, None, :, None]
    of_nodes = of_cells.new_zeros(len(packed.tokens), 2)
    of_nodes.index_add_(0, packed.layout.node_at.flatten(), of_cells.flatten(0, 2))
    on_uniform = of_nodes[:, 1] if any(smoothing) else None
    labels = _labels(model, packed, targets)
    return CrossEntropy.apply(model.decode(memory, packed), labels, of_nodes[:, 0], on_uniform)


@torch.no_grad()
def token_log_probs(
    model: Model,
    sources: Sequence[Ids],
    targets: Sequence[Ids],
    inputs: Sequence[Ids],
    mask_pads: bool = True,
) -> list[list[float]]:
    """log P(y_t | d_<t, x) of each target token, with dropout off."""
    with model.dropping(0.0):
        packed = model.decoder_inputs([[sequence] for sequence in inputs], mask_pads)
        log_probs = model.decode(model.encode(sources), packed).log_softmax(-1, dtype=torch.float32)
    of_labels = log_probs.gather(1, _labels(model, packed, targets)[:, None]).squeeze(1).cpu()
    return [part.tolist() for part in of_labels.split([len(target) for target in targets])]


def _labels(model: Model, packed: Packed, targets: Sequence[Ids]) -> Tensor:
    grid = model.hardware.put(to_grid(targets))[:, None].expand_as(packed.is_token)
    return packed.layout.gather(grid.flatten())


class CrossEntropy(torch.autograd.Function):
    """-sum_n (on_label_n * log p_n[label_n] + on_uniform_n * mean_v log p_n[v]).

    Autograd would keep three float32 copies of the (N, V) logits and pass over each twice. This makes
    the gradient, (on_label + on_uniform) * p - on_label * onehot - on_uniform / V, in the same pass.
    """

    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, labels: Tensor, on_label: Tensor, on_uniform: Tensor | None
    ) -> Tensor:
        n_nodes, n_symbols = logits.shape
        gradient, losses = torch.empty_like(logits), []
        n_rows = n_nodes if logits.is_cuda else max(CPU_CHUNK // n_symbols, 1)
        for start in range(0, n_nodes, n_rows):
            rows = slice(start, start + n_rows)
            log_probs = logits[rows].log_softmax(-1, dtype=torch.float32)
            label, weight = labels[rows, None], on_label[rows, None]
            loss = -weight * log_probs.gather(1, label)
            if on_uniform is None:
                slope = log_probs.exp_().mul_(weight)
            else:
                uniform = on_uniform[rows, None]
                loss -= uniform * log_probs.mean(-1, keepdim=True)
                slope = log_probs.exp_().mul_(weight + uniform).sub_(uniform / n_symbols)
            gradient[rows] = slope.scatter_add_(1, label, -weight)
            losses.append(loss)
        ctx.save_for_backward(gradient)
        return torch.cat(losses).sum()

    @staticmethod
    def backward(ctx: Any, of_loss: Tensor) -> tuple[Tensor, None, None, None]:  # type: ignore[override]
        return ctx.saved_tensors[0] * of_loss, None, None, None
