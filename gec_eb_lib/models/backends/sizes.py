"""The shapes of models that are trained from scratch. `base` and `big` are those of Vaswani et al. 2017."""

from typing import NamedTuple


class Shape(NamedTuple):
    n_layers: int  # in the encoder, and again in the decoder
    width: int
    n_heads: int
    hidden_width: int


SHAPES = {
    "tiny": Shape(2, 64, 2, 128),
    "small": Shape(3, 256, 4, 1024),
    "base": Shape(6, 512, 8, 2048),
    "big": Shape(6, 1024, 16, 4096),
}
