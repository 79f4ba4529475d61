"""Weights laid out once for the processor's matrix kernels, while a model only decodes.

A search step multiplies few rows by every weight, and laying the weights out anew would be a third of it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from gec_eb_lib.models.model import Model
from gec_eb_lib.runtime.products import has_onednn, onednn_linear

TYPICAL_ROWS = 128


@contextmanager
def prepacked(models: Sequence[Model]) -> Iterator[None]:
    """Changes to the weights inside this block are not seen. It does nothing on a GPU, or inside another."""
    layers = []
    for model in filter(_can_prepack, models):
        for layer in model.module.modules():
            if isinstance(layer, nn.Linear) and "forward" not in vars(layer):
                dtype = model.hardware.dtype
                weight = torch.ops.mkldnn._reorder_linear_weight(
                    layer.weight.detach().to(dtype), TYPICAL_ROWS
                )
                bias = None if layer.bias is None else layer.bias.detach().to(dtype)
                layer.forward = partial(_multiply, weight, bias)  # type: ignore[method-assign]
                layers.append(layer)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def _can_prepack(model: Model) -> bool:
    return (
        model.hardware.device.type == "cpu"
        and has_onednn()
        and (model.hardware.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )


def _multiply(weight: Tensor, bias: Tensor | None, rows: Tensor) -> Tensor:
    return onednn_linear(rows.to(weight.dtype), weight, bias)
