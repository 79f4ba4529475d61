"""The layers of T5 and BART, listed for the fast path."""

from typing import Any

from torch import Tensor
from torch.nn import functional

from gec_eb_lib.models.backends.plain import PlainModel
from gec_eb_lib.models.layers import Attention, Dropout, FeedForward, Layer, Stack, fairseq_style_layer
from gec_eb_lib.models.stacked import StackedModel
from gec_eb_lib.models.vocabulary import Vocabulary
from gec_eb_lib.runtime.hardware import Hardware


class T5(StackedModel, PlainModel):
    beams = None

    def __init__(self, module: Any, vocabulary: Vocabulary, hardware: Hardware) -> None:
        super().__init__(module, vocabulary, hardware)
        self.encoder, self.decoder = self._stack(module.encoder), self._stack(module.decoder)

    def project(self, states: Tensor) -> Tensor:
        config = self.module.config
        is_scaled = getattr(config, "scale_decoder_outputs", False)  # mT5 never scales
        return self.module.lm_head(states * config.d_model**-0.5 if is_scaled else states)

    def dropout_at(self, rate: float) -> Dropout:
        return Dropout(rate, inner=rate, final=rate)

    @staticmethod
    def _stack(stack: Any) -> Stack:
        def attention(norm: Any, block: Any) -> Attention:
            return Attention(norm, block.q, block.k, block.v, block.o, block.n_heads, scale=1.0)

        def layer(parts: Any) -> Layer:
            dense, norm = parts[-1].DenseReluDense, parts[-1].layer_norm
            expand, gate = (dense.wi, None) if hasattr(dense, "wi") else (dense.wi_0, dense.wi_1)
            return Layer(
                attention(parts[0].layer_norm, parts[0].SelfAttention),
                attention(parts[1].layer_norm, parts[1].EncDecAttention) if len(parts) == 3 else None,
                FeedForward(norm, expand, dense.act, dense.wo, gate),
                pre_norm=True,
            )

        first = stack.block[0].layer[0].SelfAttention
        return Stack(
            embed=lambda tokens, positions: stack.embed_tokens(tokens),
            layers=[layer(block.layer) for block in stack.block],
            final_norm=stack.final_layer_norm,
            position_bias=lambda length: first.compute_bias(length, length)[0],
        )


class Bart(StackedModel, PlainModel):
    beams = None

    def __init__(self, module: Any, vocabulary: Vocabulary, hardware: Hardware) -> None:
        super().__init__(module, vocabulary, hardware)
        self.encoder, self.decoder = self._stack(module.model.encoder), self._stack(module.model.decoder)

    def project(self, states: Tensor) -> Tensor:
        return functional.linear(states, self.module.lm_head.weight, self.module.final_logits_bias[0])

    def dropout_at(self, rate: float) -> Dropout:
        return Dropout(rate, inner=rate if self.module.config.attention_dropout else 0.0)

    @staticmethod
    def _stack(stack: Any) -> Stack:
        def embed(tokens: Tensor, positions: Tensor) -> Tensor:
            table = stack.embed_positions
            placed = functional.embedding(positions + table.offset, table.weight)
            return stack.layernorm_embedding(stack.embed_tokens(tokens) + placed)

        return Stack(embed, [fairseq_style_layer(layer, pre_norm=False) for layer in stack.layers])


FAMILIES = {"t5": T5, "mt5": T5, "bart": Bart}
