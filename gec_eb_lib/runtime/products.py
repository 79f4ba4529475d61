"""Float32 products with a model's weights through oneDNN, while it trains on an AMD processor.

torch gives them to MKL, which runs at about half of oneDNN's speed there. N rows, I inputs, O outputs.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

MIN_WORK = 1 << 24  # N * I * O. Below it, building a kernel for each new shape costs more than it saves.


def has_onednn() -> bool:
    """These are the kernels of torch's own compiler, which not every build or processor has."""
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def onednn_linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """(..., I), (O, I) -> (..., O), with no gradient."""
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        rows, weight = rows.contiguous(), weight.contiguous()
        # Rows serve the weight's gradient alone, so those of a frozen weight are not kept.
        context.save_for_backward(rows if context.needs_input_grad[1] else None, weight)
        return onednn_linear(rows, weight, bias)

    @staticmethod
    def backward(context: Any, of_output: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = context.saved_tensors
        flat = of_output.reshape(-1, len(weight))  # (N, O)
        needs_rows, needs_weight, needs_bias = context.needs_input_grad
        return (
            onednn_linear(of_output, weight.T) if needs_rows else None,
            onednn_linear(flat.T, rows.reshape(len(flat), -1).T) if needs_weight else None,
            flat.sum(0) if needs_bias else None,
        )


class OneDnnProducts(TorchFunctionMode):
    """Takes over each large `functional.linear` in its block, in whichever library's layer it is called."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.linear and not kwargs:
            rows, weight = args[:2]
            if rows.dtype == weight.dtype == torch.float32 and rows.numel() * len(weight) >= MIN_WORK:
                return _Linear.apply(rows, weight, args[2] if len(args) > 2 else None)
        return function(*args, **(kwargs or {}))
