"""Other beam searches over the same T5 weights, each with our beam, length limit and stopping rule."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from gec_eb_lib.models.model import Model
from gec_eb_lib.models.packing import to_grid
from gec_eb_lib.models.vocabulary import Ids
from gec_eb_lib.search.beam import length_limit

BEAM = 5
Lists = list[list[Ids]]  # each source's outputs, best first


def _limit(model: Model, sources: Sequence[Ids]) -> int:
    return max(length_limit(model, source) for source in sources)


def _ended(model: Model, ids: Sequence[int]) -> Ids:
    ids = [*ids, model.vocabulary.end]
    return tuple(ids[: ids.index(model.vocabulary.end) + 1])


class CTranslate2:
    def __init__(self, model: Model, folder: Path, scratch: Path) -> None:
        import ctranslate2

        ctranslate2.converters.TransformersConverter(str(folder)).convert(str(scratch), force=True)
        self.translator = ctranslate2.Translator(
            str(scratch), compute_type="float32", intra_threads=torch.get_num_threads()
        )
        self.model = model

    def __call__(self, sources: Sequence[Ids], n_best: int) -> Lists:
        vocabulary: Any = self.model.vocabulary
        results = self.translator.translate_batch(
            [vocabulary.pieces(source) for source in sources],
            beam_size=BEAM,
            num_hypotheses=n_best,
            max_decoding_length=_limit(self.model, sources),
        )
        to_ids = vocabulary.tokenizer.convert_tokens_to_ids
        return [[_ended(self.model, to_ids(pieces)) for pieces in result.hypotheses] for result in results]


def transformers_generate(model: Model, sources: Sequence[Ids], early_stopping: bool = True) -> Lists:
    """Without `early_stopping`, its default, it goes on while a live beam is ahead of a finished one."""
    grid = torch.from_numpy(to_grid(sources))
    rows = model.module.generate(
        grid.clamp(min=0),
        attention_mask=(grid >= 0).long(),
        num_beams=BEAM,
        num_return_sequences=BEAM,
        early_stopping=early_stopping,
        max_length=1 + _limit(model, sources),  # with the start symbol
    )
    return [[_ended(model, ids[1:]) for ids in row] for row in rows.unflatten(0, (-1, BEAM)).tolist()]


def fairseq_generate(model: Model, sources: Sequence[Ids]) -> Lists:
    """fairseq has no T5, so its generator drives transformers' cached decoder."""
    from fairseq.data import Dictionary
    from fairseq.models import FairseqEncoder, FairseqEncoderDecoderModel, FairseqIncrementalDecoder
    from fairseq.sequence_generator import SequenceGenerator

    t5: Any = model.module
    dictionary = Dictionary()
    dictionary.symbols = list(range(t5.config.vocab_size))
    dictionary.pad_index, dictionary.eos_index = model.vocabulary.pad, model.vocabulary.end

    class Encoder(FairseqEncoder):
        def forward(self, src_tokens: Tensor, src_lengths: Tensor) -> tuple[Tensor, Tensor]:
            mask = (src_tokens != model.vocabulary.pad).long()
            return t5.encoder(src_tokens, mask).last_hidden_state, mask

        def reorder_encoder_out(self, encoded: tuple[Tensor, Tensor], order: Tensor) -> tuple[Tensor, Tensor]:
            return encoded[0][order], encoded[1][order]

    class Decoder(FairseqIncrementalDecoder):
        def forward(self, tokens: Tensor, encoder_out: tuple[Tensor, Tensor], incremental_state: dict) -> Any:
            step = t5(
                encoder_outputs=encoder_out[:1],
                attention_mask=encoder_out[1],
                decoder_input_ids=tokens[:, -1:],
                past_key_values=incremental_state.get("cache"),
                use_cache=True,
            )
            incremental_state["cache"] = step.past_key_values
            return step.logits, None

        def reorder_incremental_state(self, state: dict, order: Tensor) -> None:
            state["cache"].reorder_cache(order)

    wrapped = FairseqEncoderDecoderModel(Encoder(dictionary), Decoder(dictionary))
    generator = SequenceGenerator([wrapped], dictionary, BEAM, max_len_b=_limit(model, sources) - 1)
    grid = torch.from_numpy(to_grid(sources))
    sample = {"net_input": {"src_tokens": grid.clamp(min=0), "src_lengths": (grid >= 0).sum(1)}}
    found = generator.generate([], sample, bos_token=model.vocabulary.start)
    return [[tuple(hypothesis["tokens"].tolist()) for hypothesis in row] for row in found]
