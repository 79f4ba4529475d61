"""The trained parameters' gradient as one vector, so that a sum, a norm or a cosine is one operation."""

import torch
from torch import Tensor

from gec_eb_lib.models.model import Model


class Gradient:
    def __init__(self, model: Model) -> None:
        self.parameters = list(model.trained_parameters().values())
        sizes = [parameter.numel() for parameter in self.parameters]
        self.vector = torch.zeros(sum(sizes), device=model.hardware.device)
        self.views = [
            part.view_as(p) for part, p in zip(self.vector.split(sizes), self.parameters, strict=True)
        ]

    def attach(self) -> None:
        """Makes this the parameters' `.grad`, which backward passes add to and optimisers read."""
        for parameter, view in zip(self.parameters, self.views, strict=True):
            parameter.grad = view

    def add(self, loss: Tensor, retain_graph: bool = False) -> None:
        self.attach()
        loss.backward(retain_graph=retain_graph)


def dot(first: Tensor, second: Tensor) -> Tensor:
    """In blocks: a float32 sum over a whole model loses digits, and BLAS takes at most 2^31 numbers."""
    block = 1 << (28 if first.is_cuda else 20)
    return torch.stack([a @ b for a, b in zip(first.split(block), second.split(block), strict=True)]).sum()


def cosine(unit: Tensor, vector: Tensor) -> Tensor:
    """`unit` has length 1. A block of `vector` is still in the cache for its second product."""
    block = 1 << (28 if unit.is_cuda else 18)
    products = [
        p for u, v in zip(unit.split(block), vector.split(block), strict=True) for p in (u @ v, v @ v)
    ]
    along, squared = torch.stack(products).view(-1, 2).sum(0)
    return along / (squared.sqrt() + 1e-10)
